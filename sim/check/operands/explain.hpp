// Puts a fault into words, and looks for the one change to the descriptor that would fix it. Nothing here decides
// whether there is an error: an Explanation has no level.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/check/operands/invariants.hpp"
#include "sim/diagnostics/code.hpp"

namespace b200sim::check::operands {

using diagnostics::Code;
using diagnostics::Level;

struct Explanation {
  Code code = Code::wrong_strides;
  std::string message;
  std::optional<MmaOperand> wanted;  ///< the operand as it should have been
  std::vector<std::string> notes;
  std::vector<std::string> advice;
};

Explanation explain(const CurrentOperand& current, const Violation& violation);

/// For a copied operand that is no matrix: the change that would make it one, or the reason that none could.
std::optional<Explanation> explain_shape(const CurrentOperand& current);

/// Names the fields in which `wanted` differs from the operand, and the values that they need.
Explanation wrong_fields(const CurrentOperand& current, const MmaOperand& wanted);

/// "operand A {what_it_does}, and no MMA ever reads K 16-31 of its tile", with the step that would lead there.
Explanation part_left_out(const CurrentOperand& current, const MmaOperand& part, Code code,
                          std::string_view what_it_does, std::string_view omission = "no MMA ever reads");
Explanation repeated_k(const CurrentOperand& current, const MmaOperand& next);

/// The first K of the previous step's tile, if nothing has read that.
std::optional<MmaOperand> unread_beginning(const CurrentOperand& current);
Explanation started_late(const CurrentOperand& current, const MmaOperand& beginning);

/// For an operand that threads stored, and that has `address` twice, or in common with an earlier step.
Explanation overlap_within_mma(const CurrentOperand& current, uint32_t address);
Explanation overlap_between_mmas(const CurrentOperand& current, uint32_t address);

/// For an A in tensor memory.
Explanation with_tmem_step_advice(const CurrentOperand& current, Code code, std::string message);

}  // namespace b200sim::check::operands
