// The explainer's search for a descriptor that would have read a whole tile.
#pragma once

#include <optional>
#include <span>

#include "sim/check/operands/located_operand.hpp"

namespace b200sim::check::operands {

/// With the copy's swizzle, and the strides at which the copies put the neighbours of the operand's first atom.
std::optional<MmaOperand> repair_strides(const Provenance& memory, const MmaOperand& operand);

/// With the other major and no other change.
std::optional<MmaOperand> repair_major(const Provenance& memory, const MmaOperand& operand);

/// Whether, with the other major, `later` would be the MMA after `earlier` along K. That tells a wrong major from
/// swapped strides, which look alike in any one MMA on a square tile.
bool steps_suit_other_major(const Provenance& memory, const MmaOperand& earlier, const MmaOperand& later);

/// Moved back to the edge of the tile that the operand begins inside.
std::optional<MmaOperand> repair_start(const Provenance& memory, const LocatedOperand& located);

/// For data that threads stored: the tightest strides, or swizzle, at which the operand, at each of `starts`, reads
/// only what threads stored, and nothing twice.
std::optional<MmaOperand> repair_stored_strides(const Provenance& memory, const MmaOperand& operand,
                                                std::span<const uint32_t> starts);

}  // namespace b200sim::check::operands
