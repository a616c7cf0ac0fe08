// Checks that the four warps of a warpgroup run the same `setmaxnreg`s.
#pragma once

#include <memory>

#include "sim/check/checker.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check {

/// Null for a kernel that has none.
std::unique_ptr<machine::Observer> make_register_count_check(const machine::Launch& launch, const Options& options);

}  // namespace b200sim::check
