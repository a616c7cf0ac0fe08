// A phase of an mbarrier ends when its arrivals are all in and its expected bytes have all landed.
// For sm_90a and sm_100a.
#pragma once

#include "kernels/ptx/warp.cuh"

namespace b200attn {

using Mbarrier = uint64_t;

namespace mbarrier {

__device__ __forceinline__ void init(Mbarrier& barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(&barrier)), "r"(arrivals) : "memory");
}

template <int Count>
__device__ __forceinline__ void init(Mbarrier (&barriers)[Count], int arrivals) {
#pragma unroll
  for (int i = 0; i < Count; ++i) init(barriers[i], arrivals);
}

__device__ __forceinline__ void arrive(Mbarrier& barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(&barrier)) : "memory");
}

/// One arrival for the whole warp, after what every lane did before.
__device__ __forceinline__ void arrive_as_warp(Mbarrier& barrier) {
  __syncwarp();
  if (elect_one()) arrive(barrier);
}

/// Arrives, and keeps the phase open until TMA has delivered `bytes`.
__device__ __forceinline__ void arrive_expecting(Mbarrier& barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)), "r"(bytes)
               : "memory");
}

/// Waits for the end of the phase with this parity (0 or 1). The first phase has parity 0; on a fresh barrier, a wait
/// for parity 1 passes at once.
__device__ __forceinline__ void wait(Mbarrier& barrier, uint32_t parity) {
  asm volatile(
      "{\n"
      ".reg .pred done;\n"
      "retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra retry;\n"
      "}" ::"r"(shared_address(&barrier)),
      "r"(parity)
      : "memory");
}

}  // namespace mbarrier
}  // namespace b200attn
