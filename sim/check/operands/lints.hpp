// Guesses about what the author meant. A kernel that keeps the invariants may do any of these on purpose, so they give
// warnings and never errors.
#pragma once

#include <optional>

#include "sim/check/operands/explain.hpp"

namespace b200sim::check::operands {

struct Lint {
  Explanation explanation;
  std::optional<UnreadPart> if_never_read;
};

/// The operand passes over part of its tile, or uses stores twice.
std::optional<Lint> lint_steps(const CurrentOperand& current);

/// Maps of integers are the usual way to move any type, so only the two 16-bit floats are held to each other.
bool types_differ(const MmaOperand& operand, const TensorCopy& copy);

}  // namespace b200sim::check::operands
