// Puts times on recordings, by running their warps against the SM's units.
#pragma once

#include <span>
#include <vector>

#include "sim/timing/recording.hpp"
#include "sim/timing/sm.hpp"

namespace b200sim::timing {

struct StepTime {
  Clock issue = 0;
  Course course;  ///< of a wait, only `admitted`: when it ends
};

/// The times of one recording, laid out as it is.
struct Timeline {
  std::vector<std::vector<StepTime>> warps;
  std::vector<Clock> warp_ends;
  std::vector<Clock> signal_landings;
  std::vector<uint32_t> last_signals;  ///< for each phase
  Clock clocks = 0;
};

struct Replay {
  Clock clocks = 0;  ///< from the start of the first cluster until there is room for another after the last
  PerUnit busy{};
  Timeline first;
};

struct ReplayPlan {
  std::vector<const Recording*> clusters;  ///< that run in this order on one group of SMs
  uint32_t resident = 1;                   ///< how many fit at once
  Clock memory_latency = 0;
};

Replay replay(const Program& program, const DeviceTable& table, const ReplayPlan& plan);

}  // namespace b200sim::timing
