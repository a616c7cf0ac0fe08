// A kernel as ptxas would leave it, roughly: folded, fused, expanded, and scheduled one basic block at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/machine/kernel.hpp"
#include "sim/timing/recipe.hpp"

namespace b200sim::timing {

inline constexpr uint32_t kNone = UINT32_MAX;

/// What an instruction waits for. Numbers below Kernel::slot_count are registers as they were when the block began;
/// the rest are results within the block.
using Value = uint32_t;

struct Instruction {
  Cost cost;
  Ordering ordering = Ordering::free;
  uint8_t input_delay = 0;
  bool has_events = false;  ///< it is the one that does the work of its op, which may be recorded
  uint32_t op = 0;          ///< in Kernel::ops
  Value result = 0;
  std::vector<Value> inputs;
};

struct Block {
  struct Output {
    machine::Slot slot;
    Value value;
  };
  uint32_t first_op = 0;
  uint32_t end_op = 0;
  std::vector<Instruction> instructions;
  std::vector<Output> outputs;  ///< the registers that it changes and later blocks read
  uint32_t jump_clocks = 0;     ///< if the warp does not go on to the next block
  bool relinquishes_permit = false;
};

struct Program {
  std::vector<Block> blocks;
  /// For each op, the block that counts as run when it is, or kNone. That op is the block's first ordered one, if
  /// any: it comes before the block's events, and lanes that arrive apart have often met by then.
  std::vector<uint32_t> block_entered_at;
  uint32_t value_count = 0;
};

Program compile(const machine::Kernel& kernel, const DeviceTable& table);

}  // namespace b200sim::timing
