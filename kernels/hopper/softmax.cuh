// Online softmax over wgmma fragments, with no search for the maximum in the common case.
//
// Softmax may subtract any reference from a row's scores; the maximum only serves to prevent overflow. So a row keeps
// the reference it has and exponentiates the next tile on trust. The tile's sum, which is needed anyway, shows whether
// that went well. If not, the scores are still in their registers: the warp finds the true maxima and does it again.
#pragma once

#include <cfloat>

#include "kernels/family/masks.cuh"
#include "kernels/family/softmax.cuh"
#include "kernels/hopper/wgmma.cuh"

namespace b200attn::hopper {

inline constexpr int kRowsPerLane = 2;
inline constexpr int kTileKeys = TileBiases::kKeys;
inline constexpr int kScorePairs = kTileKeys / 4;  ///< in one lane

using Scores = wgmma::Accumulator<kTileKeys>;
using Probabilities = wgmma::Operand<kTileKeys>;

__device__ constexpr int row_of(int element) { return element / 2 % kRowsPerLane; }

/// The state of a lane's two rows. Four neighbouring lanes share a row.
template <typename Form>
class Softmax {
 public:
  /// Takes in a row's first tile. `scale` includes log2(e).
  __device__ __forceinline__ Softmax(float scale, Scores& s, Probabilities& p) : scale_(scale) {
#pragma unroll
    for (int row = 0; row < kRowsPerLane; ++row) raise_reference(s, row);
    apply_shifts(s);
    exponentiate(s, p, 0, kScorePairs);
    add_tile_sums();
  }

  /// Writes these pairs of P. A tile goes through here in order from pair 0, and then through finish_tile.
  __device__ __forceinline__ void exponentiate(const Scores& s, Probabilities& p, int first_pair, int end_pair) {
#pragma unroll
    for (int pair = first_pair; pair < end_pair; ++pair) {
      const int row = pair % kRowsPerLane;
      const float low = hardware_exp2(fmaf(s[2 * pair], scale_, -offset_[row]));
      const float high = hardware_exp2(fmaf(s[2 * pair + 1], scale_, -offset_[row]));
      tile_sum_[row] = pair < kRowsPerLane ? low + high : tile_sum_[row] + (low + high);
      p[pair] = Form::pack(low, high);
    }
  }

  /// No multiplication may be using P or O.
  __device__ __forceinline__ void finish_tile(Scores& s, Probabilities& p, wgmma::Accumulator<Form::kHeadDim>& o) {
    const bool trusted = tile_sum_[0] + tile_sum_[1] <= sum_limit_;  // false for NaN, which could hide the other row
    if (!__all_sync(kAllLanes, trusted)) [[unlikely]] {
      const float factor[kRowsPerLane] = {raise_reference(s, 0), raise_reference(s, 1)};
#pragma unroll
      for (int row = 0; row < kRowsPerLane; ++row) sum_[row] *= factor[row];
#pragma unroll
      for (int i = 0; i < Form::kHeadDim / 2; ++i) o[i] *= factor[row_of(i)];
      apply_shifts(s);
      exponentiate(s, p, 0, kScorePairs);
    }
    add_tile_sums();
  }

  /// Over all the row's keys so far. The whole warp must call this.
  __device__ __forceinline__ float sum(int row) const { return sum_over_row(sum_[row]); }

  __device__ __forceinline__ float log_sum_exp(int row, float sum) const {
    return Baseline{shift(row), offset_[row]}.log_sum_exp(sum, scale_);
  }

 private:
  static constexpr float kLargestTileSum = Form::kLargestProbability;

  __device__ __forceinline__ static float row_maximum(const Scores& s, int row) {
    float low = s[2 * row];
    float high = s[2 * row + 1];
#pragma unroll
    for (int pair = row + kRowsPerLane; pair < kScorePairs; pair += kRowsPerLane) {
      low = fmaxf(low, s[2 * pair]);
      high = fmaxf(high, s[2 * pair + 1]);
    }
    return max_over_row(fmaxf(low, high));
  }

  /// Worked out when needed, to spare the common case a register.
  __device__ __forceinline__ float shift(int row) const { return Baseline::at(reference_[row], scale_).shift; }

  /// Returns the factor that the row's earlier tiles need.
  __device__ __forceinline__ float raise_reference(const Scores& s, int row) {
    const Baseline old = {shift(row), offset_[row]};
    reference_[row] = fmaxf(reference_[row], row_maximum(s, row));
    const Baseline next = Baseline::at(reference_[row], scale_);
    offset_[row] = next.offset;
    return old.factor_to(next, scale_);
  }

  /// The common case knows no shift, so a warp that has one trusts no sum.
  __device__ __forceinline__ void apply_shifts(Scores& s) {
    const float shifts[kRowsPerLane] = {shift(0), shift(1)};
    sum_limit_ = kLargestTileSum;
    if (__any_sync(kAllLanes, shifts[0] != 0 || shifts[1] != 0)) [[unlikely]] {
      sum_limit_ = -1;
#pragma unroll
      for (int i = 0; i < 2 * kScorePairs; ++i) s[i] -= shifts[row_of(i)];
    }
  }

  __device__ __forceinline__ void add_tile_sums() {
#pragma unroll
    for (int row = 0; row < kRowsPerLane; ++row) sum_[row] += tile_sum_[row];
  }

  float scale_;
  float sum_limit_ = kLargestTileSum;
  float reference_[kRowsPerLane] = {-FLT_MAX, -FLT_MAX};  ///< finite, so that a masked score gives -inf and not NaN
  float offset_[kRowsPerLane] = {};
  float sum_[kRowsPerLane] = {};  ///< over this lane's columns
  float tile_sum_[kRowsPerLane] = {};
};

__device__ __forceinline__ void add_biases(Scores& s, const TileBiases& biases) {
#pragma unroll
  for (int column = 0; column < kScorePairs; ++column) {  // of the lane's: two in each group of eight
    const float bias = biases.of(8 * (column / 2) + column % 2, 2 * (lane_index() % 4));
#pragma unroll
    for (int row = 0; row < kRowsPerLane; ++row) {
      float& score = s[4 * (column / 2) + 2 * row + column % 2];
      score = KeyMask::apply(score, bias);
    }
  }
}

/// Hides the columns from `visible` on in the lane's first row, and from `visible_below` on in its second.
__device__ __forceinline__ void mask(Scores& s, int visible, int visible_below) {
  const int lane_column = 2 * (lane_index() % 4);
  const int limit[kRowsPerLane] = {visible - lane_column, visible_below - lane_column};
#pragma unroll
  for (int i = 0; i < 2 * kScorePairs; ++i) {
    if (8 * (i / 4) + i % 2 >= limit[row_of(i)]) s[i] = -kInfinity;
  }
}

}  // namespace b200attn::hopper
