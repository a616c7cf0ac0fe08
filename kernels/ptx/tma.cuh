// TMA copies of one box of a tensor map from make_tensor_map. For sm_90a and sm_100a.
#pragma once

#include <cuda.h>

#include "kernels/ptx/mbarrier.cuh"

namespace b200attn::tma {

/// Credits the box's bytes to `barrier` once they have landed.
__device__ __forceinline__ void load(uint32_t destination, const CUtensorMap& map, int column, int row, int head,
                                     int batch, Mbarrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], [%6];"
      :
      : "r"(destination), "l"(&map), "r"(column), "r"(row), "r"(head), "r"(batch), "r"(shared_address(&barrier))
      : "memory");
}

__device__ __forceinline__ void store(const CUtensorMap& map, int column, int row, int head, int batch,
                                      uint32_t source) {
  asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];"
               :
               : "l"(&map), "r"(column), "r"(row), "r"(head), "r"(batch), "r"(source)
               : "memory");
}

/// Closes this thread's group of stores.
__device__ __forceinline__ void commit_stores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }

/// Waits until all but the newest `Pending` groups have read their source, which may then be reused.
template <int Pending = 0>
__device__ __forceinline__ void wait_stores_read() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

/// Waits until every group has reached global memory.
__device__ __forceinline__ void wait_stores_done() { asm volatile("cp.async.bulk.wait_group 0;" ::: "memory"); }

__device__ __forceinline__ void prefetch_map(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Orders this thread's ordinary accesses to shared memory with those of TMA and the tensor core.
__device__ __forceinline__ void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

}  // namespace b200attn::tma
