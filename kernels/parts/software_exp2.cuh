#pragma once

#include "kernels/parts/softmax_constants.hpp"
#include "kernels/ptx/f32x2.cuh"
#include "kernels/ptx/math.cuh"

namespace b200attn {

/// 2^x for two values below 128, without the special function unit: a cubic gives 2^fraction, and the integer part
/// is added to its exponent field. The relative error is under 1e-4, a fortieth of what rounding to BF16 may add.
__device__ __forceinline__ float2 software_exp2(float2 x) {
  using f32x2::both;
  // At -127 the exponent field reaches 0, and the result is exactly 0. Any lower, it would wrap.
  x = {max_keeping_nan(x.x, -127), max_keeping_nan(x.y, -127)};

  // Floats near 1.5 * 2^23 are one apart, so this sum holds floor(x) in its low bits.
  constexpr float kIntegerMagic = 0x1.8p23f;
  const float2 shifted = f32x2::add_rounding_down(x, both(kIntegerMagic));
  const float2 fraction = f32x2::subtract(x, f32x2::subtract(shifted, both(kIntegerMagic)));

  float2 cubic = f32x2::fma(fraction, both(kExp2C3), both(kExp2C2));
  cubic = f32x2::fma(fraction, cubic, both(kExp2C1));
  cubic = f32x2::fma(fraction, cubic, both(1));

  const auto raise_exponent = [](float value, float low_bits) {
    return __uint_as_float(__float_as_uint(value) + (__float_as_uint(low_bits) << 23));
  };
  return {raise_exponent(cubic.x, shifted.x), raise_exponent(cubic.y, shifted.y)};
}

}  // namespace b200attn
