// The arithmetic that the library's kernels share. Every `scale` here includes log2(e).
#pragma once

#include "kernels/library/launch.hpp"
#include "kernels/ptx/math.cuh"
#include "kernels/ptx/warp.cuh"

namespace b200attn {

/// What a row subtracts from its scores: P = exp2((score - shift) * scale - offset).
///
/// Usually the shift is 0 and the offset is a scaled reference score, which makes one FMA. But rounding a huge offset
/// could move the exponents by hundreds, so a huge reference becomes the shift instead.
struct Baseline {
  float shift, offset;

  __device__ __forceinline__ static Baseline at(float reference, float scale) {
    constexpr float kLargestOffset = 0x1p20f;
    const float scaled = __fmul_rn(reference, scale);
    const bool huge = fabsf(scaled) > kLargestOffset;
    return {huge ? reference : 0, huge ? 0 : scaled};
  }

  /// What sums made against this baseline must be multiplied by to stand against `next`.
  __device__ __forceinline__ float factor_to(Baseline next, float scale) const {
    return hardware_exp2(fmaf(shift - next.shift, scale, offset - next.offset));
  }

  /// Of a row whose P adds up to `sum`, in natural units.
  __device__ __forceinline__ float log_sum_exp(float sum, float scale) const {
    return sum == 0 ? -kInfinity : fmaf(shift, scale, offset + __log2f(sum)) * (1 / kLog2E);
  }
};

/// What turns a row of O into the result. A row that saw no key gets zeros.
__device__ __forceinline__ float normalizer(float sum) { return sum == 0 ? 0 : hardware_reciprocal(sum); }

// In the fragments of wgmma and mma.sync, four neighbouring lanes share a row.
__device__ __forceinline__ float max_over_row(float value) {
  value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, 1));
  return fmaxf(value, __shfl_xor_sync(kAllLanes, value, 2));
}
__device__ __forceinline__ float sum_over_row(float value) {
  value += __shfl_xor_sync(kAllLanes, value, 1);
  return value + __shfl_xor_sync(kAllLanes, value, 2);
}

/// Where the log-sum-exp goes, if the caller wants it.
class LseOutput {
 public:
  explicit LseOutput(const Problem& problem) : data_(problem.lse), heads_(problem.q.heads), rows_(problem.q.rows) {}

  __device__ __forceinline__ bool wanted() const { return data_ != nullptr; }

  /// Drops rows past the end of Q.
  __device__ __forceinline__ void store(int batch, int head, int row, float value) const {
    if (row < rows_) data_[static_cast<int64_t>(batch * heads_ + head) * rows_ + row] = value;
  }

 private:
  float* data_;
  int heads_, rows_;
};

}  // namespace b200attn
