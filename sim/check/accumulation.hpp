#pragma once

#include <memory>

#include "sim/machine/observer.hpp"

namespace b200sim::check {

/// Finds tcgen05 products that are added twice, or thrown away. Null for a kernel that has no tensor memory.
std::unique_ptr<machine::Observer> make_accumulation_check(const machine::Launch& launch);

}  // namespace b200sim::check
