#pragma once

#include <cstdint>
#include <vector>

#include "sim/machine/kernel.hpp"

namespace b200sim::timing {

/// The ops from `begin` up to `end`, entered only at the first.
struct FlowNode {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::vector<bool> live_out;  ///< for each slot
};

/// The kernel's basic blocks, in order. A wait on an mbarrier starts one.
std::vector<FlowNode> flow_graph(const machine::Kernel& kernel);

}  // namespace b200sim::timing
