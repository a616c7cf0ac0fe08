// The judge itself.
#include "kernels/harness/reference.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

namespace b200attn::harness {
namespace {

using testing::HasSubstr;

double raw_score(const Inputs& inputs, int64_t q_row, int64_t k_row) {
  double score = 0;
  for (int d = 0; d < kHeadDim; ++d) {
    score += double{from_bf16(inputs.q[q_row * kHeadDim + d])} * from_bf16(inputs.k[k_row * kHeadDim + d]);
  }
  return score;
}

/// The definition, element by element, for a bottom-right mask.
HostTensor plain_attention(const Case& test, const Inputs& inputs) {
  HostTensor output(inputs.q.size());
  for (int64_t row = 0; row < test.batch * test.heads * test.q_len; ++row) {
    const int64_t batch = row / test.q_len / test.heads;
    const int64_t kv_head = row / test.q_len % test.heads * test.kv_heads / test.heads;
    std::vector<double> sums(kHeadDim);
    double total = 0;
    for (int64_t key = 0; key <= row % test.q_len + test.kv_len - test.q_len; ++key) {
      const int64_t kv_row = (batch * test.kv_heads + kv_head) * test.kv_len + key;
      const double weight = std::exp(raw_score(inputs, row, kv_row) * test.scale);
      total += weight;
      for (int d = 0; d < kHeadDim; ++d) sums[d] += weight * from_bf16(inputs.v[kv_row * kHeadDim + d]);
    }
    for (int d = 0; d < kHeadDim && total > 0; ++d) output[row * kHeadDim + d] = to_bf16(sums[d] / total);
  }
  return output;
}

class Judge : public testing::Test {
 protected:
  void scale_row(int64_t row, float factor) {
    for (int64_t i = row * kHeadDim; i < (row + 1) * kHeadDim; ++i) output[i] = to_bf16(from_bf16(output[i]) * factor);
  }

  Case test = {
      .batch = 2, .heads = 4, .kv_heads = 2, .q_len = 40, .kv_len = 37, .causal = B200ATTN_CAUSAL_BOTTOM_RIGHT};
  Inputs inputs = make_inputs(test);
  Reference reference{test, inputs};
  HostTensor output = plain_attention(test, inputs);
};

TEST_F(Judge, AgreesWithTheDefinition) {
  const Accuracy accuracy = reference.judge(output);
  EXPECT_EQ(accuracy.problem, "");
  EXPECT_THAT(accuracy.rel_l2, testing::DoubleNear(1.5e-3, 0.4e-3)) << "the rounding of the output alone";
}

TEST_F(Judge, FailsOnOneBadRowThatTheOverallErrorHides) {
  scale_row(5 * 40 + 30, 1.02f);
  const Accuracy accuracy = reference.judge(output);
  EXPECT_LT(accuracy.rel_l2, kMaxRelativeError);
  EXPECT_THAT(accuracy.problem, HasSubstr("batch 1, head 1, row 30"));
}

TEST_F(Judge, FailsOnASmallErrorEverywhere) {
  for (int row = 0; row < 320; ++row) scale_row(row, 1.005f);
  const Accuracy accuracy = reference.judge(output);
  EXPECT_LT(accuracy.worst_row, kMaxRowError);
  EXPECT_NE(accuracy.problem, "");
}

TEST_F(Judge, WantsExactZerosWhereNoKeyIsVisible) {
  output[0] = to_bf16(1e-20f);
  EXPECT_THAT(reference.judge(output).problem, HasSubstr("row 0"));
}

TEST_F(Judge, FindsNanEvenOutsideItsSample) {
  const Reference sampled(test, inputs, 1);
  EXPECT_EQ(sampled.rows_per_head(), 4);
  EXPECT_EQ(sampled.judge(output).problem, "");
  output[2 * kHeadDim + 7] = 0xffff;
  EXPECT_THAT(sampled.judge(output).problem, HasSubstr("batch 0, head 0, row 2, column 7"));
}

TEST(Lse, IsJudgedAgainstTheLogOfTheVisibleKeysWhenScoresAreEqual) {
  const Case test = {.batch = 3, .kv_len = 30, .mask = "right", .input = "equal"};
  const Reference reference(test, make_inputs(test));
  EXPECT_EQ(reference.judge_lse({std::log(10.0f), 0, -INFINITY}), "");
  EXPECT_THAT(reference.judge_lse({std::log(10.1f), 0, -INFINITY}), HasSubstr("batch 0"));
  EXPECT_THAT(reference.judge_lse({std::log(10.0f), NAN, -INFINITY}), HasSubstr("batch 1"));
  EXPECT_THAT(reference.judge_lse({std::log(10.0f), 0, 0}), HasSubstr("batch 2"));
}

TEST(Inputs, NormalOnesAreUnitNormalAndFollowTheSeed) {
  const Inputs inputs = make_inputs({.q_len = 500});
  const auto add_square = [](double sum, uint16_t bits) { return sum + std::pow(from_bf16(bits), 2); };
  EXPECT_NEAR(std::accumulate(inputs.q.begin(), inputs.q.end(), 0.0, add_square) / inputs.q.size(), 1, 0.03);
  EXPECT_EQ(inputs.q, make_inputs({.q_len = 500}).q);
  EXPECT_NE(inputs.q, make_inputs({.q_len = 500, .seed = 1}).q);
}

TEST(Inputs, VeryNegativeScoresAreBelowMinus1e5) {
  const Inputs inputs = make_inputs({.kv_len = 200, .input = "very-negative"});
  for (int key = 0; key < 200; ++key) EXPECT_LT(raw_score(inputs, 0, key), -1e5);
}

}  // namespace
}  // namespace b200attn::harness
