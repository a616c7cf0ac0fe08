#include "kernels/harness/case.hpp"

#include <Eigen/Core>

namespace b200attn::harness {

float from_bits(b200attn_dtype dtype, uint16_t bits) {
  return dtype == B200ATTN_FP16 ? static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits)) : from_bf16(bits);
}

uint16_t to_bits(b200attn_dtype dtype, float value) {
  constexpr float kLargestFp16 = 65504;
  if (dtype != B200ATTN_FP16) return to_bf16(value);
  const float fitting = std::isinf(value) ? value : std::clamp(value, -kLargestFp16, kLargestFp16);
  return Eigen::numext::bit_cast<uint16_t>(Eigen::half(fitting));
}

}  // namespace b200attn::harness
