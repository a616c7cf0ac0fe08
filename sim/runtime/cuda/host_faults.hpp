#pragma once

namespace b200sim::runtime {

/// Shows each segmentation fault to the simulator's host guard. The faults that are not its own go on to the handler
/// that was there before.
void catch_host_faults();

}  // namespace b200sim::runtime
