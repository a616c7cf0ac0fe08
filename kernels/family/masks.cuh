// Which keys a query sees: the causal rule, and the caller's mask on keys.
#pragma once

#include <algorithm>

#include "kernels/library/launch.hpp"
#include "kernels/ptx/math.cuh"
#include "kernels/ptx/tma.cuh"

namespace b200attn {

/// Also ends every row at the last key, so a call that is not causal has one too.
class CausalMask {
 public:
  explicit CausalMask(const Problem& problem)
      : kv_len_(problem.k.rows), keys_of_first_query_(problem.causal ? problem.causal_offset + 1 : kv_len_) {}

  /// A query sees the first this many keys.
  __host__ __device__ __forceinline__ int visible_keys(int query) const {
    return max(min(query, kv_len_ - keys_of_first_query_) + keys_of_first_query_,
               0);  // in this order, nothing overflows
  }

 private:
  int kv_len_, keys_of_first_query_;
};

/// Reads the caller's mask as biases: what to add to a key's raw scores, or -inf to hide the key.
class KeyMask {
 public:
  explicit KeyMask(const Problem& problem)
      : mask_(problem.key_mask),
        last_key_(problem.k.rows - 1),
        inverse_scale_(1 / problem.scale),
        lowest_bias_(-0x1p126f / std::max(problem.scale * kLog2E, 1.0f)) {}

  __device__ __forceinline__ bool exists() const { return mask_.data != nullptr; }

  /// `key_of(i)` gives the key for `biases[i]`. Keys past the end repeat the last.
  template <int Count, typename KeyOf>
  __device__ __forceinline__ void load(float (&biases)[Count], int batch, int head, const KeyOf& key_of) const {
    const int64_t start = batch * mask_.batch_stride + head * mask_.head_stride;
    const auto load_all = [&](auto zero, const auto& widen) {
      const auto* values = static_cast<const decltype(zero)*>(mask_.data) + start;
#pragma unroll
      for (int i = 0; i < Count; ++i) biases[i] = widen(__ldg(values + min(key_of(i), last_key_)));
    };
    if (mask_.dtype == B200ATTN_BOOL) {
      load_all(uint8_t{}, [](uint8_t visible) { return visible ? 0 : -kInfinity; });
    } else if (mask_.dtype == B200ATTN_FP32) {
      load_all(float{}, [](float value) { return value; });
    } else {
      load_all(uint16_t{}, [&](uint16_t bits) {
        return mask_.dtype == B200ATTN_FP16 ? widen_fp16(bits) : __uint_as_float(uint32_t{bits} << 16);
      });
    }
    // A finite bias must stay finite: models mask with the lowest float, and a row of nothing else is a plain average.
#pragma unroll
    for (float& bias : biases) bias = hides(bias) ? bias : max_keeping_nan(bias * inverse_scale_, lowest_bias_);
  }

  __device__ __forceinline__ static bool hides(float bias) { return bias == -kInfinity; }

  /// Not a plain sum, because a hidden key may hold NaN.
  __device__ __forceinline__ static float apply(float score, float bias) { return hides(bias) ? bias : score + bias; }

 private:
  __device__ __forceinline__ static float widen_fp16(uint16_t bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }

  MaskTensor mask_;
  int last_key_;
  float inverse_scale_, lowest_bias_;
};

/// The biases of a tile of 128 keys, spread over the lanes of a warp.
class TileBiases {
 public:
  static constexpr int kKeys = 128;

  TileBiases() = default;
  __device__ __forceinline__ TileBiases(const KeyMask& mask, int batch, int head, int tile) {
    mask.load(biases_, batch, head, [&](int i) { return tile * kKeys + i * kWarpSize + lane_index(); });
  }

  /// False for most tiles of a padding mask, which then cost nothing more.
  __device__ __forceinline__ bool any() const {
    return __any_sync(kAllLanes, biases_[0] != 0 || biases_[1] != 0 || biases_[2] != 0 || biases_[3] != 0);
  }

  /// The bias of key `first + offset`. `first` is a constant, and the sum lies in the same group of 32 keys.
  __device__ __forceinline__ float of(int first, int offset = 0) const {
    return __shfl_sync(kAllLanes, biases_[first / kWarpSize], first % kWarpSize + offset);
  }

  /// Zeroes the hidden keys' rows in a tile of V, because a probability of 0 times NaN is still NaN. The tile is
  /// stored as boxes of 128-byte rows, and the swizzle only permutes the chunks within such a row.
  template <int Boxes>
  __device__ __forceinline__ void zero_hidden_rows(uint32_t tile) const {
    constexpr int kRowBytes = 128;
#pragma unroll
    for (int i = 0; i < kKeys / kWarpSize; ++i) {
      if (!KeyMask::hides(biases_[i])) continue;
      const uint32_t row = tile + (i * kWarpSize + lane_index()) * kRowBytes;
#pragma unroll 1
      for (int chunk = 0; chunk < 8 * Boxes; ++chunk) {
        const int rotated = (chunk + lane_index()) % 8;  // so that neighbouring lanes use different banks
        store_shared(row + chunk / 8 * kKeys * kRowBytes + 16 * rotated, 0, 0, 0, 0);
      }
    }
    tma::fence_async_proxy();
  }

 private:
  float biases_[kKeys / kWarpSize] = {};
};

}  // namespace b200attn
