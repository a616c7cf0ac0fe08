// One attention problem to try kernels on.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "b200attn/b200attn.hpp"

namespace b200attn::harness {

struct Case {
  int64_t batch = 1, heads = 1, kv_heads = 1, q_len = 1, kv_len = 1;
  b200attn_causal causal = B200ATTN_NOT_CAUSAL;
  int64_t head_dim = kHeadDim;
  b200attn_dtype dtype = B200ATTN_BF16;
  float scale = usual_scale();
  std::string mask = "none";
  b200attn_dtype mask_dtype = B200ATTN_FP32;
  bool lse = false;  ///< whether the kernel also writes the log-sum-exp
  std::string layout = "bhld";
  std::string input = "normal";
  uint64_t seed = 0;

  float usual_scale() const { return static_cast<float>(1 / std::sqrt(static_cast<double>(head_dim))); }
  /// Only a mask of biases differs from head to head.
  int64_t mask_heads() const { return mask == "bias" ? heads : 1; }

  int64_t visible_keys(int64_t query) const {
    if (causal == B200ATTN_NOT_CAUSAL) return kv_len;
    const int64_t last = causal == B200ATTN_CAUSAL_TOP_LEFT ? query : query + kv_len - q_len;
    return std::clamp<int64_t>(last + 1, 0, kv_len);
  }
};

/// A value of an option, and its line of help.
struct Choice {
  std::string name;
  std::string help;
};

/// The bits of the case's dtype, as contiguous [batch, head, length, head_dim].
using HostTensor = std::vector<uint16_t>;

inline float from_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// Rounds a finite value to nearest, ties to even.
inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float from_bits(b200attn_dtype dtype, uint16_t bits);
/// What is finite but too large for FP16 becomes its largest value.
uint16_t to_bits(b200attn_dtype dtype, float value);

}  // namespace b200attn::harness
