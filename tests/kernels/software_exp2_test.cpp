#include <gtest/gtest.h>

#include <Eigen/Cholesky>
#include <nlohmann/json.hpp>

#include "kernels/parts/softmax_constants.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace b200sim::test {
namespace {

/// The cubic through (0, 1) with the smallest relative error against 2^f on [0, 1], by Lawson's method: least squares,
/// again and again, with each point's weight multiplied by its last error.
Eigen::Vector3d fit_cubic() {
  constexpr int kPoints = 100;
  std::vector<double> weights(kPoints + 1, 1);
  Eigen::Vector3d fit = Eigen::Vector3d::Zero();
  for (int round = 0; round < 200; ++round) {
    Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
    Eigen::Vector3d right = Eigen::Vector3d::Zero();
    for (int i = 1; i <= kPoints; ++i) {
      const double f = static_cast<double>(i) / kPoints;
      const Eigen::Vector3d powers = Eigen::Vector3d(f, f * f, f * f * f) / std::exp2(f);
      const double target = 1 - std::exp2(-f);
      if (round > 0) weights[i] *= std::abs(powers.dot(fit) - target) * 1e4;  // the factor keeps them near 1
      normal += weights[i] * powers * powers.transpose();
      right += weights[i] * target * powers;
    }
    fit = normal.llt().solve(right);
  }
  return fit;
}

TEST(SoftwareExp2, CoefficientsAreTheMinimaxFit) {
  const Eigen::Vector3d fit = fit_cubic();
  EXPECT_NEAR(b200attn::kExp2C1, fit[0], 2e-6);
  EXPECT_NEAR(b200attn::kExp2C2, fit[1], 2e-6);
  EXPECT_NEAR(b200attn::kExp2C3, fit[2], 2e-6);
}

TEST(SoftwareExp2, IsAccurateOverItsWholeRange) {
  const ProcessResult run =
      run_process({tool("b200sim"), "run", "--no-check", "--", test_program("software_exp2_sweep")});
  ASSERT_EQ(run.status, 0) << run.err;
  const auto sweep = nlohmann::json::parse(run.out);
  EXPECT_NEAR(sweep["relative_error"].get<double>(), 8.6e-5, 0.1e-5);
  EXPECT_EQ(sweep["wrong_underflows"], 0);
  EXPECT_EQ(sweep["nan_hidden"], 0);
}

}  // namespace
}  // namespace b200sim::test
