// Blackwell's packed arithmetic: two FP32 operations for one issue slot.
#pragma once

#include <cstdint>

namespace b200attn::f32x2 {

__device__ __forceinline__ float2 both(float value) { return {value, value}; }

// The instructions take a pair as one 64-bit register. These two moves cost nothing in machine code.
__device__ __forceinline__ uint64_t join(float2 pair) {
  uint64_t joined;
  asm("mov.b64 %0, {%1, %2};" : "=l"(joined) : "f"(pair.x), "f"(pair.y));
  return joined;
}

__device__ __forceinline__ float2 split(uint64_t joined) {
  float2 pair;
  asm("mov.b64 {%0, %1}, %2;" : "=f"(pair.x), "=f"(pair.y) : "l"(joined));
  return pair;
}

__device__ __forceinline__ float2 add(float2 a, float2 b) {
  uint64_t result;
  asm("add.rn.f32x2 %0, %1, %2;" : "=l"(result) : "l"(join(a)), "l"(join(b)));
  return split(result);
}

__device__ __forceinline__ float2 add_rounding_down(float2 a, float2 b) {
  uint64_t result;
  asm("add.rm.f32x2 %0, %1, %2;" : "=l"(result) : "l"(join(a)), "l"(join(b)));
  return split(result);
}

__device__ __forceinline__ float2 subtract(float2 a, float2 b) {
  uint64_t result;
  asm("sub.rn.f32x2 %0, %1, %2;" : "=l"(result) : "l"(join(a)), "l"(join(b)));
  return split(result);
}

__device__ __forceinline__ float2 multiply(float2 a, float2 b) {
  uint64_t result;
  asm("mul.rn.f32x2 %0, %1, %2;" : "=l"(result) : "l"(join(a)), "l"(join(b)));
  return split(result);
}

__device__ __forceinline__ float2 fma(float2 a, float2 b, float2 c) {
  uint64_t result;
  asm("fma.rn.f32x2 %0, %1, %2, %3;" : "=l"(result) : "l"(join(a)), "l"(join(b)), "l"(join(c)));
  return split(result);
}

}  // namespace b200attn::f32x2
