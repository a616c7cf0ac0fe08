// From a few clusters to the whole launch.
#pragma once

#include <map>
#include <vector>

#include "sim/machine/launch.hpp"
#include "sim/timing/replay.hpp"

namespace b200sim::timing {

/// The clusters that the estimate will rest on, in rising order.
std::vector<uint64_t> clusters_to_record(const machine::Launch& launch);

/// Whether the others may be left out: the launch is large, and its CTAs cannot depend on each other.
bool may_sample(const machine::Launch& launch);

struct Estimate {
  double seconds = 0;
  double clock_ghz = 0;
  uint32_t resident = 1;  ///< CTAs on one SM at once
  uint64_t waves = 1;
  /// The busy share of each unit of the busiest SM, then of "l2" and "hbm".
  std::vector<std::pair<std::string_view, double>> utilisation;

  const Recording* recording = nullptr;  ///< the cluster that `timeline` is about
  Timeline timeline;
};

Estimate estimate(const machine::Launch& launch, const Program& program, const DeviceTable& table,
                  const std::map<uint64_t, Recording>& recordings);

}  // namespace b200sim::timing
