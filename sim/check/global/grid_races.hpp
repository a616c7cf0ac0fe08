// Races between the clusters of one launch. They are judged when it is over, from the clusters' logs, so the verdict
// does not depend on how the host's threads ran.
#pragma once

#include <mutex>
#include <vector>

#include "sim/check/global/access_log.hpp"
#include "sim/machine/launch.hpp"

namespace b200sim::check {

class GridRaces {
 public:
  /// Logs that come to more than this are given up.
  explicit GridRaces(uint64_t most_mebibytes = 1024) : most_bytes_(most_mebibytes << 20) {}

  GridOrder& order() { return order_; }
  /// Any thread may call this.
  void add(AccessLog log);
  /// Adds the findings, and the ranges that the launch touched.
  void finish(const machine::Launch& launch, bool strict, machine::LaunchResult& result);

 private:
  uint64_t most_bytes_;
  GridOrder order_;
  std::mutex mutex_;
  std::vector<AccessLog> logs_;
  uint64_t memory_used_ = 0;
};

}  // namespace b200sim::check
