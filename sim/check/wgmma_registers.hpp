#pragma once

#include <memory>

#include "sim/check/checker.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check {

/// Finds reads of a wgmma's accumulator and writes to its A before a `wgmma.wait_group` has covered it, and writes to
/// either with no `wgmma.fence` before it. Null for a kernel with no wgmma.
std::unique_ptr<machine::Observer> make_wgmma_register_check(const machine::Launch& launch, const Options& options);

}  // namespace b200sim::check
