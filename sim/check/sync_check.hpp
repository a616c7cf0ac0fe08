#pragma once

#include <memory>

#include "sim/check/checker.hpp"

namespace b200sim::check {

/// Watches for races, misused barriers, misused tensor memory and reads of what nothing wrote.
/// Null for a kernel that has none of these to get wrong.
std::unique_ptr<machine::Observer> make_sync_check(const machine::Launch& launch, const Options& options);

}  // namespace b200sim::check
