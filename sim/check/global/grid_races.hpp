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
  GridOrder& order() { return order_; }
  /// Any thread may call this.
  void add(AccessLog log);
  /// Adds the findings, and the ranges that the launch touched.
  void finish(const machine::Launch& launch, bool strict, machine::LaunchResult& result);

 private:
  GridOrder order_;
  std::mutex mutex_;
  std::vector<AccessLog> logs_;
  uint64_t memory_used_ = 0;
};

}  // namespace b200sim::check
