// The lint for swizzled tiles that do not begin where their pattern does. TMA and the MMA both swizzle by absolute
// address, so such a tile goes wrong only if threads swizzle it by row number.
#pragma once

#include <optional>

#include "sim/check/operands/current_operand.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check::operands {

/// A warning for a store whose data threads seem to have swizzled by row number, and otherwise for --strict only.
std::optional<machine::Finding> lint_alignment(const machine::ClusterView& view, const Provenance& memory,
                                               const machine::BulkCopy& copy);

/// The same for the first step of an operand that threads stored.
std::optional<machine::Finding> lint_alignment(const machine::ClusterView& view, const machine::Mma& mma,
                                               const CurrentOperand& current);

/// A warning for a load that seems to swizzle a copied tile by row number. `memory` is that of its first lane's
/// address.
std::optional<machine::Finding> lint_alignment(const machine::ClusterView& view, const Provenance& memory,
                                               const machine::MemoryAccess& load);

}  // namespace b200sim::check::operands
