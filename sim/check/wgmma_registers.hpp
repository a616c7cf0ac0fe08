#pragma once

#include <memory>

#include "sim/machine/observer.hpp"

namespace b200sim::check {

/// Finds reads of a wgmma's accumulator before a `wgmma.wait_group` has covered it. Null for a kernel with no wgmma.
std::unique_ptr<machine::Observer> make_wgmma_register_check(const machine::Launch& launch);

}  // namespace b200sim::check
