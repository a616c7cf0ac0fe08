#pragma once

#include <vector>

#include "sim/machine/finding.hpp"

namespace b200sim::runtime {

/// The host program's line that made the current CUDA call, then the line that called that function.
/// Empty unless the program has debug information and binutils' addr2line is installed.
std::vector<machine::Location> locate_host_call();

}  // namespace b200sim::runtime
