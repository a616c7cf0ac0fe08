// Scalar arithmetic that CUDA C++ has no exact spelling for. For sm_90a and sm_100a.
#pragma once

#include <cstdint>
#include <numbers>

namespace b200attn {

inline constexpr float kLog2E = std::numbers::log2e_v<float>;
inline constexpr float kInfinity = __builtin_huge_valf();

/// One MUFU.EX2 and nothing around it: results below 2^-126 become 0.
__device__ __forceinline__ float hardware_exp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

__device__ __forceinline__ float hardware_reciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

/// Unlike fmaxf, which would hide a NaN by returning the other operand.
__device__ __forceinline__ float max_keeping_nan(float a, float b) {
  float larger;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(a), "f"(b));
  return larger;
}

/// `value`, but not until the finite `earlier` has been computed: one FMA that keeps ptxas from moving work ahead.
__device__ __forceinline__ float not_before(float earlier, float value) { return fmaf(0, earlier, value); }

/// Rounds two floats to BF16; `low` is the one that comes first in memory.
__device__ __forceinline__ uint32_t pack_bf16(float low, float high) {
  uint32_t packed;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low));
  return packed;
}

}  // namespace b200attn
