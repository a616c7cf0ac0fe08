#pragma once

#include <deque>

#include "sim/ptx/module.hpp"

namespace b200sim::ptx {

/// A copy of the kernel with each direct call replaced by the callee's body, and a `ret` at its end. Calls that are
/// indirect, recursive or to a function without a body stay. `positions` keeps the source positions that this makes.
Function inline_calls(const Module& module, const Function& kernel, std::deque<SourcePosition>& positions);

}  // namespace b200sim::ptx
