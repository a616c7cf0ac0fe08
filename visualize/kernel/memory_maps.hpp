// What lies where in shared and tensor memory.
#pragma once

#include "visualize/kernel/activity.hpp"

namespace b200sim::visualize {

/// The buffers by address, then each kind of MMA operand with its atoms and its descriptor.
Canvas smem_map_figure(const Activity& activity, std::string title);

/// A lane for each buffer: being filled, full and waiting, being read.
std::vector<Lane> buffer_lanes(const Activity& activity);

/// Columns of tensor memory against time.
Canvas tmem_history_figure(const Activity& activity, Range window, std::string title);

}  // namespace b200sim::visualize
