#pragma once

#include <map>
#include <memory>

#include "sim/machine/observer.hpp"
#include "sim/timing/recording.hpp"

namespace b200sim::timing {

/// An observer that fills in the recording of each cluster that `recordings` has a key for, and ignores the rest.
/// Several may share the map, whose keys they leave alone.
std::unique_ptr<machine::Observer> make_recorder(const Program& program, const DeviceTable& table, bool for_trace,
                                                 std::map<uint64_t, Recording>& recordings);

}  // namespace b200sim::timing
