// Holds the chapters' profiles, and what their prose says of them, to the timing model.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "tests/guide/chapter_text.hpp"
#include "tests/kernels/support/run_b200attn.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/timing_tools.hpp"

namespace b200sim::test {
namespace {

using Json = nlohmann::json;

class Profiles {
 public:
  explicit Profiles(const std::string& arguments) {
    const AttentionRun run = simulate_b200attn("--timing --no-check", "bench --seq 4096 " + arguments);
    EXPECT_EQ(run.process.status, 0) << run.process.err;
    // Each stage is verified at a small shape first, so its last launch is the benchmark.
    for (const Json& launch : run.simulation["launches"])
      timings_[std::stoi(launch["kernel"].get<std::string>().substr(std::string("stage").size()))] = launch["timing"];
    for (const Json& result : run.report["results"]) tflops_[result["kernel"]] = result["tflops"];
  }

  double busy(int stage, const char* unit) const { return 100 * timings_.at(stage)["utilisation"][unit].get<double>(); }
  double speedup(int from, int to) const { return seconds(from) / seconds(to); }

  /// In percent, of the role that `warp` has. Warp -1 is the MMA warp, and -2 the load warp.
  double waits(int stage, int warp, const std::string& what) const {
    const Json& roles = timings_.at(stage)["roles"];
    if (warp < 0) warp += mma_warp(stage) + 1;
    const auto role = std::ranges::find_if(roles, [&](const Json& each) { return each["warps"].back() >= warp; });
    return waits_of(*role)[what];
  }

  std::string table(int stage) const {
    std::string text = " Share of the time |\n|---|---|\n| Busy |";
    for (const char* unit : {"tensor", "issue", "mufu", "fma", "tma"})
      text += fmt::format(" `{}` {:.0f}%,", unit, busy(stage, unit));
    text.pop_back();
    for (const Json& role : timings_.at(stage)["roles"]) {
      if (role["warps"].front() > mma_warp(stage)) continue;
      std::multimap<double, std::string, std::greater<>> longest;
      for (const auto& [what, percent] : waits_of(role)) longest.emplace(percent, what);
      text += fmt::format(" |\n| {} for |", subject(stage, role["warps"].front(), role["warps"].back()));
      for (const auto& [percent, what] : longest) {
        if (percent >= 3)
          text += fmt::format(" {0}{1}{0} {2:.0f}%,", what.starts_with("the ") ? "" : "`", what, percent);
      }
      text.pop_back();
    }
    return text + " |";
  }

  /// For a stage that has no published figure to stand beside.
  std::string effect(int stage) const {
    return fmt::format(
        " Stage {} | Stage {} |\n|---|--:|--:|\n| TFLOP/s | {:.0f} | {:.0f} |\n| Tensor core busy | {:.0f}% | {:.0f}% "
        "|",
        stage - 1, stage, tflops_.at(stage - 1), tflops_.at(stage), busy(stage - 1, "tensor"), busy(stage, "tensor"));
  }

 private:
  /// The last that has work. From stage 21, two idle warps follow it.
  int mma_warp(int stage) const { return std::min(timings_.at(stage)["roles"].back()["warps"].back().get<int>(), 13); }

  double seconds(int stage) const { return timings_.at(stage)["estimated_seconds"]; }

  /// The elements of an array of barriers count as one, and so do waits at several lines.
  static std::map<std::string, double> waits_of(const Json& role) {
    std::map<std::string, double> percents;
    for (const Json& wait : role["waits"]) {
      const std::string what = wait["for"];
      percents[what.substr(0, what.find('['))] += 100 * wait["share"].get<double>();
    }
    return percents;
  }

  std::string subject(int stage, int first, int last) const {
    if (stage < 4)
      return first == last ? fmt::format("Warp {} waits", first) : fmt::format("Warps {} to {} wait", first, last);
    if (first != last) return first == 0 ? "The softmax warps wait" : "The correction warps wait";
    return last == mma_warp(stage) ? "The MMA warp waits" : "The load warp waits";
  }

  std::map<int, Json> timings_;
  std::map<int, double> tflops_;
};

constexpr int kMma = -1;
constexpr int kLoad = -2;
constexpr int kFirstOwnStage = 19;

void expect_profiles(const std::string& chapter, const Profiles& profiles) {
  for (const std::string& stage : between(read_file(chapter_path(chapter)), "\n\n| Stage ", ",")) {
    expect_table(chapter, fmt::format("| Stage {}, estimated |", stage), profiles.table(std::stoi(stage)));
  }
}

TEST(Chapters, AgreeWithTheProfiler) {
  if (!has_timing_tools()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  const Profiles p("--kernel 1-14,18");
  for (const std::string& chapter : stage_chapters()) {
    if (std::stoi(chapter) < kFirstOwnStage) expect_profiles(chapter, p);
  }

  expect_claim("01-baseline", "spend over two thirds of their time waiting for `s_ready`", p.waits(1, 1, "s_ready"), 67,
               76);
  expect_claim("03-swizzle", "four times as busy as the tensor core", p.busy(2, "tma") / p.busy(2, "tensor"), 3.5, 4.5);
  expect_claim("03-swizzle", "takes about half as long", p.speedup(2, 3), 1.7, 2.2);
  expect_claim("04-warp-specialization", "Next to nothing", p.speedup(3, 4), 0.97, 1.05);
  expect_claim("05-two-q-tiles", "about half of the time for P", p.waits(4, kMma, "p_ready"), 44, 56);
  expect_claim("05-two-q-tiles", "about a quarter longer", 2 / p.speedup(4, 5), 1.18, 1.32);
  expect_claim("06-load-pipeline", "a third of the time for `kv_ready`", p.waits(5, kMma, "kv_ready"), 28, 39);
  expect_claim("06-load-pipeline", "three quarters of the time for `kv_free`", p.waits(5, kLoad, "kv_free"), 70, 82);
  expect_claim("07-compute-pipeline", "`kv_ready` has gone", p.waits(6, kMma, "kv_ready"), 0, 3);
  expect_claim("07-compute-pipeline", "two thirds of the time for P", p.waits(6, kMma, "p_ready"), 60, 72);
  expect_claim("07-compute-pipeline", "a third of *their* time for S", p.waits(6, 0, "s_ready"), 28, 39);
  expect_claim("08-hardware-exp2", "The busiest unit is `issue`", p.busy(7, "issue") - p.busy(7, "mufu"), 2, 100);
  expect_claim("09-software-exp2", "are equally busy", p.busy(8, "mufu") - p.busy(8, "tensor"), -2, 2);
  expect_claim("09-software-exp2", "idle four fifths of the time", p.busy(8, "fma"), 15, 25);
  expect_claim("10-register-caching", "still idle half of the time", p.busy(9, "tensor"), 45, 55);
  expect_claim("11-skip-rescale", "half of the time for `p_ready`", p.waits(10, kMma, "p_ready"), 45, 57);
  expect_claim("12-split-correction", "The model sees no gain", p.speedup(11, 12), 0.97, 1.01);
  expect_claim("13-early-pv", "gains about half as much", p.speedup(12, 13), 1.04, 1.07);
  expect_claim("14-persistent", "a tenth of its life", p.waits(13, kLoad, "bar 0"), 8, 13);
  expect_claim("15-last-steps", "busy for about 70% of the time", p.busy(14, "tensor"), 66, 74);
  expect_claim("15-last-steps", "the model gives about 75%", p.busy(18, "tensor"), 72, 78);
  expect_claim("15-last-steps", "`kv_ready`, which has come back", p.waits(18, kMma, "kv_ready"), 10, 100);
}

TEST(Chapters, BeyondTheArticleAgreeWithTheProfiler) {
  if (!has_timing_tools()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  const Profiles p("--kernel 18-23");
  for (const std::string& chapter : stage_chapters()) {
    const int stage = std::stoi(chapter);
    if (stage < kFirstOwnStage) continue;
    expect_profiles(chapter, p);
    expect_table(chapter, "| Estimated |", p.effect(stage));
    EXPECT_GT(p.speedup(stage - 1, stage), 1) << chapter;
  }

  expect_claim("19-fourth-slot", "waiting for `kv_ready` again", p.waits(18, kMma, "kv_ready"), 5, 100);
  expect_claim("19-fourth-slot", "The wait for `kv_ready` has gone", p.waits(19, kMma, "kv_ready"), 0, 3);
  expect_claim("20-tma-output", "wait for the store queue", p.waits(19, 0, "the store queue"), 3, 100);
  expect_claim("20-tma-output", "busy for half of its time", p.waits(19, kLoad, "kv_free"), 35, 60);
  expect_claim("21-short-tail", "about as long for `low_p_ready` as for `p_ready`",
               p.waits(20, kMma, "low_p_ready") / p.waits(20, kMma, "p_ready"), 0.7, 1.3);
  expect_claim("22-uniform-issue", "The gain is one or two percent", p.speedup(21, 22), 1.007, 1.025);
  expect_claim("23-no-drain", "gains under one percent", p.speedup(22, 23), 1, 1.01);
  expect_claim("23-no-drain", "about nine tenths of the time", p.busy(23, "tensor"), 87, 93);

  const Profiles short_items("--kernel 22,23 --seq-kv 512");
  expect_claim("23-no-drain", "the gain is several times as large",
               (short_items.speedup(22, 23) - 1) / (p.speedup(22, 23) - 1), 3, 20);
}

}  // namespace
}  // namespace b200sim::test
