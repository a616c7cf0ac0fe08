// Warps, shared addresses, named barriers and register budgets. For sm_90a and sm_100a.
#pragma once

#include <cstdint>

namespace b200attn {

inline constexpr int kWarpSize = 32;
inline constexpr uint32_t kAllLanes = 0xffffffff;

/// The shuffle tells the compiler that the value is the same in all lanes, so it can live in a uniform register.
__device__ __forceinline__ uint32_t warp_uniform(uint32_t value) { return __shfl_sync(kAllLanes, value, 0); }
__device__ __forceinline__ int warp_index() { return warp_uniform(threadIdx.x / kWarpSize); }
__device__ __forceinline__ int lane_index() { return threadIdx.x % kWarpSize; }

/// True in one lane of a converged warp, the same lane every time.
__device__ __forceinline__ bool elect_one() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

__device__ __forceinline__ void store_shared(uint32_t address, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(address), "r"(a), "r"(b), "r"(c), "r"(d) : "memory");
}

/// Barrier 0 is __syncthreads'.
__device__ __forceinline__ void named_barrier_sync(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}
__device__ __forceinline__ void named_barrier_arrive(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

/// setmaxnreg: all four warps of a warpgroup run the same one. Growing blocks until others have shrunk enough.
template <int Registers>
__device__ __forceinline__ void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}
template <int Registers>
__device__ __forceinline__ void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

}  // namespace b200attn
