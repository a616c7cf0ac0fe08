#pragma once

#include "sim/machine/cluster.hpp"

namespace b200sim::machine {

/// Who waits for what, in a cluster where nothing can run.
Finding describe_deadlock(const Cluster& cluster);

}  // namespace b200sim::machine
