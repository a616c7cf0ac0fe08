#include "sim/machine/launch.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <mutex>
#include <thread>

#include "sim/machine/cluster.hpp"
#include "sim/machine/launch_rules.hpp"

namespace b200sim::machine {
namespace {

/// At a few microseconds for the emptiest warp, this is hours.
constexpr uint64_t kMaxWarpsInGrid = 1ULL << 32;

uint32_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// Hands clusters to host threads, and merges what they produce in launch order, so that the result is as if one
/// thread had run them all and stopped at the first that failed.
class Dispatcher {
 public:
  Dispatcher(const Launch& launch, const std::optional<std::vector<uint64_t>>& sample, LaunchResult& result)
      : launch_(launch), sample_(sample), total_(sample ? sample->size() : launch.cluster_count()), result_(result) {}

  uint64_t total() const { return total_; }

  void work(Cluster& cluster) {
    // The program may have changed its rounding mode, or turned on flush-to-zero.
    std::fenv_t environment;
    std::fegetenv(&environment);
    std::fesetenv(FE_DFL_ENV);
    while (!stopped_) {
      const uint64_t position = next_++;
      if (position >= total_) break;
      merge(position, cluster.run(sample_ ? (*sample_)[position] : position));
    }
    std::fesetenv(&environment);
  }

 private:
  void merge(uint64_t position, Cluster::Outcome outcome) {
    const std::scoped_lock lock(mutex_);
    if (outcome.outcome != LaunchResult::Outcome::finished) stopped_ = true;
    waiting_[position] = std::move(outcome);
    while (result_.outcome == LaunchResult::Outcome::finished && waiting_.contains(merged_)) {
      Cluster::Outcome next = std::move(waiting_.extract(merged_++).mapped());
      for (const Finding& finding : next.findings) result_.findings.add(finding);
      result_.output += next.output;
      result_.warp_instructions += next.instructions;
      result_.outcome = next.outcome;
      result_.refusal = std::move(next.refusal);
    }
    if (launch_.options.progress) launch_.options.progress(static_cast<double>(merged_) / total_);
  }

  const Launch& launch_;
  const std::optional<std::vector<uint64_t>>& sample_;
  const uint64_t total_;
  LaunchResult& result_;
  std::atomic<uint64_t> next_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::map<uint64_t, Cluster::Outcome> waiting_;
  uint64_t merged_ = 0;
};

void run_clusters(const Launch& launch, std::span<Tool* const> tools, Dispatcher& dispatcher) {
  uint64_t jobs =
      std::min<uint64_t>(launch.options.jobs != 0 ? launch.options.jobs : usable_cores(), dispatcher.total());
  // The order of atomics shows in their results, so it must not depend on the host's threads.
  if (launch.kernel->has_global_atomics || jobs == 0) jobs = 1;

  std::deque<Cluster> clusters;
  for (uint64_t job = 0; job < jobs; ++job) {
    std::vector<std::unique_ptr<Observer>> observers;
    for (Tool* tool : tools) std::ranges::move(tool->make_observers(launch), std::back_inserter(observers));
    clusters.emplace_back(launch, std::move(observers));
  }
  std::vector<std::jthread> helpers;
  for (uint64_t job = 1; job < jobs; ++job) helpers.emplace_back([&, job] { dispatcher.work(clusters[job]); });
  dispatcher.work(clusters[0]);
}

}  // namespace

diagnostics::CudaError cuda_error(const LaunchResult& result) {
  const auto stop = std::ranges::find_if(result.findings, &Finding::stopped_kernel);
  return stop == result.findings.end() ? diagnostics::CudaError::launch_failure : info(stop->code).cuda_error;
}

LaunchResult run(const Launch& launch, std::span<Tool* const> tools) {
  LaunchResult result;
  if (std::optional<Finding> problem = find_launch_problem(launch)) {
    result.outcome = LaunchResult::Outcome::refused;
    result.findings.add(std::move(*problem));
    return result;
  }
  if (launch.grid.count() > kMaxWarpsInGrid / launch.warps_per_cta()) {
    result.outcome = LaunchResult::Outcome::unsupported;
    result.refusal = fmt::format("the grid {} of `{}` has more than {} warps, which would take days to simulate",
                                 to_string(launch.grid), launch.kernel->display_name, kMaxWarpsInGrid);
    return result;
  }

  const auto start = std::chrono::steady_clock::now();
  std::optional<std::vector<uint64_t>> sample;
  for (Tool* tool : tools) {
    if (auto chosen = tool->begin_launch(launch)) sample = std::move(chosen);
  }
  Dispatcher dispatcher(launch, sample, result);
  result.sampled = dispatcher.total() < launch.cluster_count();
  run_clusters(launch, tools, dispatcher);
  for (Tool* tool : tools) tool->end_launch(launch, result);
  result.host_seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

}  // namespace b200sim::machine
