// The tensor core, and the hand-offs that order its work between threads.
#pragma once

#include "kernels/ptx/descriptors.cuh"
#include "kernels/ptx/mbarrier.cuh"

namespace b200attn::tcgen05 {

/// D = A * B, plus the old D if `accumulate`. One thread issues it, and it runs in the background.
__device__ __forceinline__ void mma(uint32_t d_tmem, SharedDescriptor a, SharedDescriptor b, uint32_t instruction,
                                    bool accumulate) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, p; }"
               :
               : "r"(d_tmem), "l"(a.bits()), "l"(b.bits()), "r"(instruction), "r"(static_cast<int>(accumulate))
               : "memory");
}

/// The same with A in tensor memory, two values to a column.
__device__ __forceinline__ void mma(uint32_t d_tmem, uint32_t a_tmem, SharedDescriptor b, uint32_t instruction,
                                    bool accumulate) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], [%1], %2, %3, p; }"
               :
               : "r"(d_tmem), "r"(a_tmem), "l"(b.bits()), "r"(instruction), "r"(static_cast<int>(accumulate))
               : "memory");
}

/// One arrival, once every MMA that this thread has ever issued has finished.
__device__ __forceinline__ void commit(Mbarrier& barrier) {
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];"
               :
               : "r"(shared_address(&barrier))
               : "memory");
}

// A barrier orders tcgen05 instructions only if these fences stand on either side of it. They wait for nothing.
__device__ __forceinline__ void fence_before_sync() { asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory"); }
__device__ __forceinline__ void fence_after_sync() { asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory"); }

/// mbarrier::wait, for a thread that goes on to tcgen05 instructions.
__device__ __forceinline__ void wait(Mbarrier& barrier, uint32_t parity) {
  mbarrier::wait(barrier, parity);
  fence_after_sync();
}

/// One arrival for a warp that has waited for its tensor memory loads and stores.
__device__ __forceinline__ void arrive_as_warp(Mbarrier& barrier) {
  fence_before_sync();
  mbarrier::arrive_as_warp(barrier);
}

__device__ __forceinline__ void sync_cta() {
  fence_before_sync();
  __syncthreads();
  fence_after_sync();
}

}  // namespace b200attn::tcgen05
