#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "sim/machine/launch.hpp"

namespace b200sim::machine {

struct ClusterResult {
  LaunchResult::Outcome outcome = LaunchResult::Outcome::finished;
  std::string refusal;
  FindingList findings;
  std::string output;
  uint64_t instructions = 0;

  bool has_failed() const { return outcome != LaunchResult::Outcome::finished; }
};

/// Merges the clusters' results in launch order, whichever threads bring them and whenever.
class LaunchLog {
 public:
  LaunchLog(const RunOptions& options, LaunchResult& result) : options_(options), result_(result) {}

  /// With `ends_at_failure`, the clusters after the first that fails are left out, as if they had never started:
  /// how far independent clusters had got by then depends on the host's threads.
  void begin(uint64_t clusters, bool ends_at_failure);
  /// `position` is the cluster's place in the launch's queue.
  void add(uint64_t position, ClusterResult result);
  /// Merges what has been held back for the sake of clusters that never started.
  void end();

  bool has_failed() const { return first_failure_ != kNoFailure; }
  bool has_failed_before(uint64_t position) const { return first_failure_ < position; }
  void publish(const Finding& finding);

 private:
  static constexpr uint64_t kNoFailure = UINT64_MAX;

  void merge_first();

  const RunOptions& options_;
  LaunchResult& result_;
  uint64_t clusters_ = 0;
  bool ends_at_failure_ = true;
  std::atomic<uint64_t> first_failure_ = kNoFailure;

  std::mutex mutex_;
  std::map<uint64_t, ClusterResult> held_;
  uint64_t added_ = 0;
  uint64_t merged_ = 0;
};

}  // namespace b200sim::machine
