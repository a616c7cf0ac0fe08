// What the cases need beyond the kernels' own wrappers.
#pragma once

#include "kernels/ptx/tma.cuh"
#include "tests/sim/check/cases/case.hpp"

using namespace b200attn;

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")

__device__ __forceinline__ void init_for_cta(Mbarrier& barrier, int arrivals) {
  if (threadIdx.x == 0) mbarrier::init(barrier, arrivals);
  __syncthreads();
}

__device__ __forceinline__ void bulk_load(void* to, const void* from, int bytes, Mbarrier& barrier) {
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
          shared_address(to)),
      "l"(from), "r"(bytes), "r"(shared_address(&barrier)));
}

__device__ __forceinline__ void expect_and_load(void* to, const void* from, int bytes, Mbarrier& barrier) {
  mbarrier::arrive_expecting(barrier, bytes);
  bulk_load(to, from, bytes, barrier);
}

__device__ __forceinline__ void bulk_store(void* to, const void* from, int bytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(shared_address(from)), "r"(bytes));
}

__device__ __forceinline__ void cp_async_16(void* to, const void* from) {
  PTX("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}

/// Keeps the compiler from dropping or merging the shared accesses on either side.
__device__ __forceinline__ void keep(const void* shared) { PTX("" ::"r"(shared_address(shared))); }

/// Lets the other warps run first, in the default schedule, without ordering anything.
__device__ __forceinline__ void give_way(Mbarrier& unrelated, const uint32_t* global) {
  __shared__ alignas(16) uint32_t scrap[4];
  if (elect_one()) {
    mbarrier::init(unrelated, 1);
    expect_and_load(scrap, global + kGlobalWords - 4, sizeof scrap, unrelated);
    mbarrier::wait(unrelated, 0);
  }
  __syncwarp();
}
