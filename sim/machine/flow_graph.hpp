// A kernel's control flow and liveness, which the decoder works out once.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/machine/op.hpp"

namespace b200sim::machine {

/// The ops from `begin` to just before `end`, entered only at the first. A wait on an mbarrier starts a block, since
/// a warp that it parks resumes there.
struct BasicBlock {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::vector<uint32_t> successors;
  std::vector<uint32_t> predecessors;
  /// The slots whose values may still be read, in rising order. Constants and special registers are left out.
  std::vector<Slot> live_in;
  std::vector<Slot> live_out;
};

}  // namespace b200sim::machine
