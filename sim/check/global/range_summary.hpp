#pragma once

#include <span>

#include "sim/check/global/access_log.hpp"
#include "sim/machine/global_ranges.hpp"

namespace b200sim::check {

/// Merges each instruction's accesses, from all of a launch's clusters, into as few strided ranges as it can.
machine::GlobalRanges summarise(std::span<const AccessLog> logs);

}  // namespace b200sim::check
