// The steps at which a warp stood still, as the summary and the trace both tell them.
#pragma once

#include <string>

#include "sim/timing/replay.hpp"

namespace b200sim::timing {

/// "kv_full[2]", "wgmma group", "room in the TMA queue"
std::string wait_name(const Recording& recording, const Step& step);

/// The clocks for which the step held its warp up, beyond what it costs when there is nothing to wait for.
Clock clocks_waited(const Recording& recording, const DeviceTable& table, const Step& step, const StepTime& time);

}  // namespace b200sim::timing
