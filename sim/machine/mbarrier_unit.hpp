// The state machine of an mbarrier, for threads and for the engines that complete on one.
#pragma once

#include "sim/machine/cluster.hpp"

namespace b200sim::machine {

inline constexpr int32_t kMaxMbarrierCount = (1 << 20) - 1;

/// Faults unless the address is a place for an mbarrier.
void check_mbarrier_address(Cluster& cluster, const Site& site, SharedAddress address);
/// Faults unless there is an initialised mbarrier there.
MbarrierState& mbarrier_at(Cluster& cluster, const Site& site, SharedAddress address);

/// Applies the update, ends the phase if that is due, and wakes those who waited. Fills in and returns `before`.
MbarrierState update_mbarrier(Cluster& cluster, MbarrierUpdate update);

}  // namespace b200sim::machine
