// Online softmax over wgmma fragments, with no search for the maximum in the common case.
//
// Softmax may subtract any reference from a row's scores; the maximum only serves to prevent overflow. So a row keeps
// the reference it has and exponentiates the next tile on trust. The tile's sum, which is needed anyway, shows whether
// that went well. If not, the scores are still in their registers: the warp finds the true maxima and does it again.
#pragma once

#include <cfloat>

#include "kernels/hopper/wgmma.cuh"
#include "kernels/ptx/math.cuh"
#include "kernels/ptx/warp.cuh"

namespace b200attn::hopper {

inline constexpr int kRowsPerLane = 2;

__device__ constexpr int row_of(int element) { return element / 2 % kRowsPerLane; }

/// The state of a lane's two rows. Four neighbouring lanes share a row.
///
/// P = exp2((score - shift) * scale - offset). Usually the shift is 0 and the offset is the scaled reference: one FMA.
/// But rounding a huge offset could move the exponents by hundreds, so a huge reference becomes the shift instead.
class Softmax {
 public:
  /// Takes in a row's first tile. `scale` includes log2(e).
  __device__ __forceinline__ Softmax(float scale, wgmma::Accumulator& s, wgmma::Operand& p) : scale_(scale) {
#pragma unroll
    for (int row = 0; row < kRowsPerLane; ++row) raise_reference(s, row);
    apply_shifts(s);
    exponentiate(s, p, 0, wgmma::kPairs);
    add_tile_sums();
  }

  /// Writes these pairs of P. A tile goes through here in order from pair 0, and then through finish_tile.
  __device__ __forceinline__ void exponentiate(const wgmma::Accumulator& s, wgmma::Operand& p, int first_pair,
                                               int end_pair) {
#pragma unroll
    for (int pair = first_pair; pair < end_pair; ++pair) {
      const int row = pair % kRowsPerLane;
      const float low = hardware_exp2(fmaf(s[2 * pair], scale_, -offset_[row]));
      const float high = hardware_exp2(fmaf(s[2 * pair + 1], scale_, -offset_[row]));
      tile_sum_[row] = pair < kRowsPerLane ? low + high : tile_sum_[row] + (low + high);
      p[pair] = pack_bf16(low, high);
    }
  }

  /// No multiplication may be using P or O.
  __device__ __forceinline__ void finish_tile(wgmma::Accumulator& s, wgmma::Operand& p, wgmma::Accumulator& o) {
    const bool trusted = tile_sum_[0] + tile_sum_[1] <= sum_limit_;  // false for NaN, which could hide the other row
    if (!__all_sync(kAllLanes, trusted)) [[unlikely]] {
      const float factor[kRowsPerLane] = {raise_reference(s, 0), raise_reference(s, 1)};
#pragma unroll
      for (int row = 0; row < kRowsPerLane; ++row) sum_[row] *= factor[row];
#pragma unroll
      for (int i = 0; i < wgmma::kElements; ++i) o[i] *= factor[row_of(i)];
      apply_shifts(s);
      exponentiate(s, p, 0, wgmma::kPairs);
    }
    add_tile_sums();
  }

  /// What turns this row of O into the result; 0 for a row that saw no key.
  __device__ __forceinline__ float normalizer(int row) const {
    float sum = sum_[row];
    sum += __shfl_xor_sync(kAllLanes, sum, 1);
    sum += __shfl_xor_sync(kAllLanes, sum, 2);
    return sum == 0 ? 0 : hardware_reciprocal(sum);
  }

 private:
  /// BF16 has the range of a float, so a large P costs no precision: the limit only leaves O room for V.
  static constexpr float kLargestTileSum = 0x1p60f;
  static constexpr float kLargestOffset = 0x1p20f;

  __device__ __forceinline__ static float row_maximum(const wgmma::Accumulator& s, int row) {
    float low = s[2 * row];
    float high = s[2 * row + 1];
#pragma unroll
    for (int pair = row + kRowsPerLane; pair < wgmma::kPairs; pair += kRowsPerLane) {
      low = fmaxf(low, s[2 * pair]);
      high = fmaxf(high, s[2 * pair + 1]);
    }
    float maximum = fmaxf(low, high);
    maximum = fmaxf(maximum, __shfl_xor_sync(kAllLanes, maximum, 1));
    return fmaxf(maximum, __shfl_xor_sync(kAllLanes, maximum, 2));
  }

  __device__ __forceinline__ float shift(int row) const {
    return fabsf(reference_[row] * scale_) > kLargestOffset ? reference_[row] : 0;
  }

  /// Returns the factor that the row's earlier tiles need.
  __device__ __forceinline__ float raise_reference(const wgmma::Accumulator& s, int row) {
    const float old_shift = shift(row);
    const float old_offset = offset_[row];
    reference_[row] = fmaxf(reference_[row], row_maximum(s, row));
    offset_[row] = __fmul_rn(reference_[row] - shift(row), scale_);
    return hardware_exp2(fmaf(old_shift - shift(row), scale_, old_offset - offset_[row]));
  }

  /// The common case knows no shift, so a warp that has one trusts no sum.
  __device__ __forceinline__ void apply_shifts(wgmma::Accumulator& s) {
    const float shifts[kRowsPerLane] = {shift(0), shift(1)};
    sum_limit_ = kLargestTileSum;
    if (__any_sync(kAllLanes, shifts[0] != 0 || shifts[1] != 0)) [[unlikely]] {
      sum_limit_ = -1;
#pragma unroll
      for (int i = 0; i < wgmma::kElements; ++i) s[i] -= shifts[row_of(i)];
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

/// Hides the columns from `visible` on in the lane's first row, and from `visible_below` on in its second.
__device__ __forceinline__ void mask(wgmma::Accumulator& s, int visible, int visible_below) {
  const int lane_column = 2 * (lane_index() % 4);
  const int limit[kRowsPerLane] = {visible - lane_column, visible_below - lane_column};
#pragma unroll
  for (int i = 0; i < wgmma::kElements; ++i) {
    if (8 * (i / 4) + i % 2 >= limit[row_of(i)]) s[i] = -kInfinity;
  }
}

}  // namespace b200attn::hopper
