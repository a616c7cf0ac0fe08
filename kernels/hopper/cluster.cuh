// What the two CTAs of a cluster do to each other.
#pragma once

#include "kernels/ptx/tma.cuh"

namespace b200attn::cluster {

inline constexpr int kCtas = 2;
inline constexpr uint16_t kBothCtas = (1 << kCtas) - 1;

__device__ __forceinline__ int rank() { return blockIdx.x % kCtas; }
__device__ __forceinline__ int index() { return blockIdx.x / kCtas; }

__device__ __forceinline__ void sync() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

// These two release and acquire at the scope of the cluster, but for shared memory only. The unrestricted forms
// compile to a device-wide memory barrier and a flush of L1.

/// Arrives at the other CTA's copy of this barrier.
__device__ __forceinline__ void arrive_at_peer(Mbarrier& barrier) {
  asm volatile(
      "{\n"
      ".reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "fence.release.sync_restrict::shared::cta.cluster;\n"
      "mbarrier.arrive.relaxed.cluster.shared::cluster.b64 _, [remote];\n"
      "}" ::"r"(shared_address(&barrier)),
      "r"(rank() ^ 1)
      : "memory");
}

/// mbarrier::wait, for a barrier that the other CTA signals.
__device__ __forceinline__ void wait(Mbarrier& barrier, uint32_t parity) {
  asm volatile(
      "{\n"
      ".reg .pred done;\n"
      "retry: mbarrier.try_wait.parity.relaxed.cluster.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra retry;\n"
      "fence.acquire.sync_restrict::shared::cluster.cluster;\n"
      "}" ::"r"(shared_address(&barrier)),
      "r"(parity)
      : "memory");
}

/// tma::load into both CTAs, at the same offset in each, crediting each one's copy of the barrier.
__device__ __forceinline__ void multicast(uint32_t destination, const CUtensorMap& map, int column, int row, int head,
                                          int batch, Mbarrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%2, %3, %4, %5}], [%6], %7;"
      :
      : "r"(destination), "l"(&map), "r"(column), "r"(row), "r"(head), "r"(batch), "r"(shared_address(&barrier)),
        "h"(kBothCtas)
      : "memory");
}

}  // namespace b200attn::cluster
