// Attention in float64, and the verdict on a kernel's output.
#pragma once

#include "kernels/harness/inputs.hpp"

namespace b200attn::harness {

/// These two are for BF16, whose rounding of P and of the output gives a correct kernel about 2.3e-3.
inline constexpr double kMaxRelativeError = 4e-3;
/// One wrong row among thousands would vanish in the overall figure.
inline constexpr double kMaxRowError = 1e-2;

/// FP16 rounds eight times as finely, and then the FP32 scores of the hard inputs count too.
inline double error_share(const Case& test) { return test.dtype == B200ATTN_FP16 ? 0.25 : 1; }

struct Accuracy {
  double rel_l2 = 0;     ///< |output - reference| / |reference|
  double worst_row = 0;  ///< the largest such ratio for a single row
  std::string problem;   ///< empty when the output passes
};

class Reference {
 public:
  /// Covers every row unless that would take more than `max_score_count` scores; then a sample of each head's rows.
  Reference(const Case& test, const Inputs& inputs, int64_t max_score_count = int64_t{1} << 26);

  int64_t rows_per_head() const { return rows_per_head_; }
  /// Rows outside the sample are still checked for NaN and infinity.
  Accuracy judge(const HostTensor& output) const;
  /// What is wrong with the log-sum-exp of [batch, head, row]; empty if nothing is.
  std::string judge_lse(const std::vector<float>& lse) const;

 private:
  /// Which query the `sample`th reference row of a head is for. `head` counts across batches.
  int64_t query_of(int64_t head, int64_t sample) const;
  void compute(const Inputs& inputs, int64_t head, int64_t first_sample, int64_t samples);
  std::string describe_row(int64_t row) const;

  Case test_;
  int64_t rows_per_head_;
  std::vector<double> rows_;
  std::vector<double> lse_;
};

}  // namespace b200attn::harness
