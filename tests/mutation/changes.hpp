// The ways in which one instruction can be spoilt.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/ptx/module.hpp"

namespace b200sim::mutation {

/// Registers that a change may use. The first two keep their value from one step of a product to the next.
inline constexpr std::string_view kScratchRegisters =
    ".reg .b64 %first64, %new64, %field64; .reg .b32 %first32, %new32;";

struct Change {
  std::string name;
  std::string text;          ///< PTX that takes the instruction's place
  bool needs_steps = false;  ///< changes nothing unless the line was unrolled into several MMAs
};

/// `is_first_step` is false for an MMA that follows another of the same source line.
std::vector<Change> changes_of(const ptx::Instruction& instruction, bool is_first_step);

}  // namespace b200sim::mutation
