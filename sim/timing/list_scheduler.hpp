#pragma once

#include <vector>

#include "sim/timing/program.hpp"

namespace b200sim::timing {

/// Reorders a block's instructions to hide their latencies, as a compiler would for a warp that runs alone.
std::vector<Instruction> schedule(std::vector<Instruction> instructions, uint32_t first_result, uint32_t value_count);

}  // namespace b200sim::timing
