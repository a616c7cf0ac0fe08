#pragma once

#include <memory>

#include "sim/check/operands/lineage.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check {

/// Decides whether each MMA reads the tile that was laid down for it. docs/layout-check.md has the rules.
/// Null for a kernel with no such MMA, no ldmatrix and no bulk copy.
std::unique_ptr<machine::Observer> make_layout_check(const machine::Launch& launch, operands::Lineages& lineages);

}  // namespace b200sim::check
