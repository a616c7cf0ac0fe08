// Times stage 18 in the simulator beside the same tiled attention written directly in Eigen.
#include <fmt/core.h>
#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "tests/benchmarks/eigen_attention.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace b200sim::test {
namespace {

struct SpeedOptions {
  int heads = 4;
  int length = 4096;
  int rounds = 5;
  int jobs = static_cast<int>(std::thread::hardware_concurrency());
};

/// The launch alone. The program verifies its output, so a fast wrong answer does not count.
double time_simulator(const SpeedOptions& options, const std::string& checks) {
  const ScratchFolder folder;
  const ProcessResult result = run_process({tool("b200sim"),
                                            "run",
                                            checks,
                                            "--jobs",
                                            std::to_string(options.jobs),
                                            "--json",
                                            folder.path("run.json"),
                                            "--",
                                            tool("b200attn"),
                                            "verify",
                                            "--kernel",
                                            "18",
                                            "--batch",
                                            "1",
                                            "--heads",
                                            std::to_string(options.heads),
                                            "--seq",
                                            std::to_string(options.length),
                                            "--seq-kv",
                                            std::to_string(options.length)});
  if (result.status != 0) throw std::runtime_error("the simulated run failed:\n" + result.out + result.err);
  return nlohmann::json::parse(read_file(folder.path("run.json"))).at("launches").at(0).at("host_seconds");
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void compare(const SpeedOptions& options) {
  std::vector<double> eigen;
  std::vector<double> unchecked;
  std::vector<double> checked;
  for (int round = 0; round < options.rounds; ++round) {
    eigen.push_back(time_eigen_attention(options.heads, options.length, options.jobs));
    unchecked.push_back(time_simulator(options, "--no-check"));
    checked.push_back(time_simulator(options, "--strict"));
  }
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  fmt::print("Measured on this CPU: {} heads, length {}, {} threads, medians of {} alternating rounds\n\n",
             options.heads, options.length, options.jobs, options.rounds);
  fmt::print("Eigen FP32              {:7.3f} s\n", median(eigen));
  fmt::print("stage 18, unchecked     {:7.3f} s  {:.2f} x\n", median(unchecked), median(unchecked) / median(eigen));
  fmt::print("stage 18, all checks    {:7.3f} s  {:.2f} x\n", median(checked), median(checked) / median(eigen));
  fmt::print("\nPeak memory of the simulated program: {} MiB\n", usage.ru_maxrss / 1024);
}

}  // namespace
}  // namespace b200sim::test

int main(int argc, char** argv) {
  b200sim::test::SpeedOptions options;
  CLI::App app{"Times stage 18 in the simulator beside the same attention in Eigen"};
  app.option_defaults()->always_capture_default();
  app.add_option("--heads", options.heads, "Heads")->check(CLI::PositiveNumber);
  app.add_option("--seq", options.length, "Length of Q and KV, a multiple of 256")->check(CLI::PositiveNumber);
  app.add_option("--rounds", options.rounds, "Times to run each")->check(CLI::PositiveNumber);
  app.add_option("--jobs", options.jobs, "Host threads")->check(CLI::PositiveNumber);
  try {
    app.parse(argc, argv);
    if (options.length % 256 != 0) throw CLI::ValidationError("--seq", "must be a multiple of 256");
    b200sim::test::compare(options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
