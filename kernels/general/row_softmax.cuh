// The online softmax of one row in the general kernel, with all 128 scores of a tile in registers.
#pragma once

#include <cfloat>

#include "kernels/parts/software_exp2.cuh"
#include "kernels/parts/tile.cuh"
#include "kernels/ptx/tmem.cuh"

namespace b200attn::general {

using Scores = float[kTileColumns];

__device__ __forceinline__ void load_scores(uint32_t s, Scores& scores) {
#pragma unroll
  for (int column = 0; column < kTileColumns; column += 32) tmem::load<32>(s + column, scores + column);
}

/// Keeps the first `visible` scores. Only tiles on the causal diagonal or at the end of K pay for it.
__device__ __forceinline__ void mask_scores(Scores& scores, int visible) {
  if (!__any_sync(kAllLanes, visible < kTileColumns)) return;
#pragma unroll
  for (int i = 0; i < kTileColumns; ++i) scores[i] = i < visible ? scores[i] : -kInfinity;
}

__device__ __forceinline__ float max_score(const Scores& scores) {
  float largest[4] = {scores[0], scores[1], scores[2], scores[3]};
#pragma unroll
  for (int i = 4; i < kTileColumns; ++i) largest[i / 2 % 4] = fmaxf(largest[i / 2 % 4], scores[i]);
  return fmaxf(fmaxf(largest[0], largest[1]), fmaxf(largest[2], largest[3]));
}

/// P = exp2((score - shift) * scale - offset). Usually the shift is 0, and the offset is the scaled reference score:
/// one FMA. But rounding a huge offset could move the exponents by hundreds, so a huge reference becomes the shift.
class RowSoftmax {
 public:
  /// `scale` includes log2(e).
  __device__ explicit RowSoftmax(float scale) : scale_(scale) {}

  /// Moves the reference up to `tile_max` if that is far enough. Returns the factor that the old O needs.
  __device__ float rebase(float tile_max) {
    const bool moves = fmaf(tile_max - shift_, scale_, -offset_) >= kRebaseThreshold;  // false if all are masked
    const float scaled = tile_max * scale_;
    const bool huge = fabsf(scaled) > kLargestOffset;
    const float shift = huge ? tile_max : 0;
    const float offset = huge ? 0 : scaled;
    const float factor = moves ? hardware_exp2(fmaf(shift_ - shift, scale_, offset_ - offset)) : 1;
    shift_ = moves ? shift : shift_;
    offset_ = moves ? offset : offset_;
    sums_ = f32x2::multiply(sums_, f32x2::both(factor));
    return factor;
  }

  __device__ void apply_shift(Scores& scores) const {
    if (!__any_sync(kAllLanes, shift_ != 0)) return;
#pragma unroll
    for (float& score : scores) score -= shift_;
  }

  /// Writes columns [First, End) of P from shifted scores, high to low.
  template <int First, int End>
  __device__ void write_probabilities(const Scores& scores, uint32_t p) {
#pragma unroll
    for (int column = End - 16; column >= First; column -= 16) {
      // Left alone, ptxas does all the FMA work first and the MUFU work after it. Two chunks at a time overlap them.
      const float next_chunks_offset = not_before(sums_.x, offset_);
      uint32_t packed[8];
#pragma unroll
      for (int i = 0; i < 16; i += 2) {
        const float2 x =
            f32x2::fma({scores[column + i], scores[column + i + 1]}, f32x2::both(scale_), f32x2::both(-offset_));
        const float2 pair = i < 12 ? float2{hardware_exp2(x.x), hardware_exp2(x.y)} : software_exp2(x);
        sums_ = f32x2::add(sums_, pair);
        packed[i / 2] = pack_bf16(pair.x, pair.y);
      }
      tmem::store(p + column / 2, packed);
      offset_ = next_chunks_offset;
    }
  }

  /// What O must be multiplied by at the end. A row that saw no key gets zeros.
  __device__ float normalizer() const {
    const float sum = sums_.x + sums_.y;
    return sum == 0 ? 0 : hardware_reciprocal(sum);
  }

 private:
  static constexpr float kLargestOffset = 0x1p20f;

  float scale_;
  float shift_ = 0;
  float offset_ = -FLT_MAX;  // finite, so that a masked score gives -inf and not NaN
  float2 sums_ = {0, 0};
};

}  // namespace b200attn::general
