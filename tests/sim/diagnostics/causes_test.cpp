// Whole runs of programs/causes.cu: which finding leads, where it starts, and when the user gets to see it.
#include <algorithm>
#include <csignal>

#include "tests/sim/runtime/simulated_run.hpp"

namespace b200sim::test {
namespace {

SimulatedRun run_cause(const std::string& name, const std::string& twin, const Words& options = {}) {
  return simulate({test_program("cause_cases"), name, twin, "1"}, options);
}

Words codes_of(const SimulatedRun& run) {
  Words codes;
  for (const nlohmann::json& finding : run.report["findings"]) codes.push_back(finding["code"]);
  return codes;
}

TEST(Causes, AreTheSameAtEverySeed) {
  const std::vector<std::pair<std::string, Words>> cases{
      {"turn_restarts_with_each_item", {"stale-phase"}},
      {"arrival_without_waiting", {"barrier-id-shared"}},
      {"every_warp_allocates", {"many-allocators"}},
      {"two_counters_never_cleared", {"unwritten-shared", "unwritten-shared"}}};
  for (const auto& [name, codes] : cases) {
    for (const char* seed : {"0", "1", "2", "3"}) {
      const SimulatedRun broken = run_cause(name, "broken", {"--seed", seed});
      EXPECT_EQ(codes_of(broken), codes) << name << " at seed " << seed;
      EXPECT_EQ(broken.status, 1);
      EXPECT_EQ(run_cause(name, "fixed", {"--strict", "--seed", seed}).err, "") << name << " at seed " << seed;
    }
  }
}

TEST(Causes, AllFindingsShowsTheSymptomToo) {
  EXPECT_THAT(codes_of(run_cause("every_warp_allocates", "broken", {"--all-findings"})), testing::Contains("leak"));
}

TEST(Causes, AKernelThatIsOneCallIsReportedInItsRole) {
  const SimulatedRun run = run_cause("kernel_is_one_call", "broken");
  const nlohmann::json& location = run.report["findings"].at(0)["locations"].at(0);
  EXPECT_EQ(location["frames"].at(location["leading_frame"].get<size_t>())["function"], "consume");
  EXPECT_THAT(run.err, testing::ContainsRegex("the racing line\n *\\| *\\^+ reads it"));
}

TEST(Causes, ANoteNamesTheLineInTheRoleToo) {
  const std::string source = read_file(source_path("tests/sim/diagnostics/programs/causes.cu"));
  const auto line = 1 + std::count(source.begin(), source.begin() + source.find("// the stale wait"), '\n');
  EXPECT_THAT(run_cause("kernel_is_one_call", "broken").err,
              HasSubstr("last waited on it at causes.cu:" + std::to_string(line)));
}

TEST(Causes, ALongLaunchReportsAsItGoesAndSaysWhereItWasInterrupted) {
  const ScratchFolder folder;
  const char* script = R"(
    env --default-signal=INT "$0" run --max-instructions 0 --json "$2.json" -- "$1" race_before_an_endless_loop broken 1 2>"$2" &
    for try in $(seq 600); do grep -q data-race "$2" && echo early && break; sleep 0.1; done
    kill -INT $!
    wait $!)";
  const ProcessResult run =
      run_process({"sh", "-c", script, tool("b200sim"), test_program("cause_cases"), folder.path("err")});
  const std::string err = read_file(folder.path("err"));
  EXPECT_EQ(run.out, "early\n");
  EXPECT_EQ(run.status, 128 + SIGINT);
  EXPECT_THAT(err, testing::ContainsRegex("interrupted: where the warps .*the endless line"));
  EXPECT_EQ(err.find("error["), err.rfind("error["));
  const nlohmann::json report = nlohmann::json::parse(read_file(folder.path("err.json")));
  EXPECT_EQ(report["findings"].size(), 1);
  EXPECT_EQ(report["launches"].at(0)["outcome"], "interrupted");
}

}  // namespace
}  // namespace b200sim::test
