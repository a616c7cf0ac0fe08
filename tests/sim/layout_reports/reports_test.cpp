// Each mistake in mistakes.cu against its whole report, in expected/, and its fixed twin against silence.
#include <gtest/gtest.h>

#include <sstream>

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace b200sim::test {
namespace {

ProcessResult run_mistake(const std::string& name, const std::string& variant) {
  return run_process({tool("b200sim"), "run", "--", test_program("layout_mistakes"), name, variant});
}

/// The layout findings, without what moves with the source, the compiler or the schedule.
std::string normalised(const std::string& report) {
  std::string text;
  std::istringstream lines(report);
  bool is_layout = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("error") || line.starts_with("warning"))
      is_layout = line.find("[layout/") != std::string::npos;
    if (!is_layout || line.starts_with("b200sim:")) continue;
    const size_t margin = line.find_first_not_of(" 0123456789");
    line.erase(0, margin < line.size() && line[margin] == '|' ? margin : line.find_first_not_of(' '));
    if (line.starts_with(":::")) {
      std::getline(lines, line);
    } else if (!line.empty() && line != "|" && !line.starts_with("= ptx") && !line.starts_with("= by") &&
               !line.starts_with("-->")) {
      text += line + '\n';
    }
  }
  return text;
}

class Mistake : public testing::TestWithParam<std::string> {};

TEST_P(Mistake, GetsItsReport) {
  const ProcessResult broken = run_mistake(GetParam(), "broken");
  EXPECT_EQ(normalised(broken.err), read_file(source_path("tests/sim/layout_reports/expected/" + GetParam() + ".txt")));
  // The copy and the MMA agree about a misaligned tile, so that one is a warning.
  const bool is_harmless = GetParam() == "misaligned";
  EXPECT_EQ(broken.status, is_harmless ? 0 : 1);
  EXPECT_EQ(broken.out, is_harmless ? "the product is right\n" : "the product is wrong\n");
}

TEST_P(Mistake, IsSilentOnceFixed) {
  const ProcessResult fixed = run_mistake(GetParam(), "fixed");
  EXPECT_EQ(fixed.status, 0);
  EXPECT_EQ(fixed.err, "");
  EXPECT_EQ(fixed.out, "the product is right\n");
}

INSTANTIATE_TEST_SUITE_P(Layout, Mistake,
                         testing::Values("sbo", "unshifted_sbo", "lbo", "swapped", "descriptor_swizzle", "map_swizzle",
                                         "box", "major", "misaligned", "step", "next_slice", "stale_step",
                                         "out_of_step", "stored_lbo", "tmem_step"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace b200sim::test
