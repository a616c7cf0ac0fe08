// The estimates for the ladder, against what the article measured. The clock was fitted to the odd stages.
#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "kernels/ladder/published.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/timing_tools.hpp"

namespace b200sim::test {
namespace {

TEST(Ladder, EstimatesFollowThePublishedFigures) {
  namespace published = b200attn::published;
  if (!std::filesystem::exists(tool("b200attn"))) GTEST_SKIP() << "b200attn is not built";
  if (!has_timing_tools()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  const ScratchFolder folder;
  const ProcessResult run =
      run_process({tool("b200sim"), "run", "--timing", "--no-check", "--", tool("b200attn"), "bench", "--kernel",
                   "1-18", "--seq", "4096", "--json", folder.path("bench.json")});
  ASSERT_EQ(run.status, 0) << run.err;
  const nlohmann::json results = nlohmann::json::parse(read_file(folder.path("bench.json")))["results"];
  ASSERT_EQ(results.size(), 18);
  const auto estimated = [&](int stage) {
    return 100 * results[stage - 1]["tflops"].get<double>() / published::kShapes[0].fa4_tflops;
  };
  const auto wanted = [](int stage) { return published::kPercentOfFa4[stage - 1][0]; };

  const std::string page = read_file(source_path("docs/timing.md"));
  double error = 0;
  for (int stage = 2; stage <= 18; ++stage) {
    const std::string row = "\n| " + std::to_string(stage) + " | ";
    EXPECT_NEAR(std::stod(page.substr(page.find(row) + row.size())), estimated(stage), 0.25)
        << "docs/timing.md:" << row;
    if (stage % 2 == 0) error += std::abs(estimated(stage) - wanted(stage)) / 9;
    if (wanted(stage) - wanted(stage - 1) >= 2) {
      EXPECT_GT(estimated(stage), estimated(stage - 1)) << "stage " << stage;
    }
  }
  EXPECT_LT(error, 2.5);
}

}  // namespace
}  // namespace b200sim::test
