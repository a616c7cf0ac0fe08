// One attention problem to try kernels on.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "b200attn/b200attn.hpp"

namespace b200attn::harness {

struct Case {
  int64_t batch = 1, heads = 1, kv_heads = 1, q_len = 1, kv_len = 1;
  b200attn_causal causal = B200ATTN_NOT_CAUSAL;
  float scale = b200attn_default_params(1, 1, 1, 1, 1).scale;
  std::string layout = "bhld";
  std::string input = "normal";
  uint64_t seed = 0;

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

/// BF16 bits, as contiguous [batch, head, length, 128].
using HostTensor = std::vector<uint16_t>;

inline float from_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// Rounds a finite value to nearest, ties to even.
inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

}  // namespace b200attn::harness
