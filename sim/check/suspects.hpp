#pragma once

#include <memory>

#include "sim/machine/observer.hpp"

namespace b200sim::check {

/// Notices what is legal in itself but often the cause of a later error: a parity that repeats, an allocation by
/// several warps. The symptom depends on the schedule and these do not, so they make the better headline.
std::unique_ptr<machine::Observer> make_suspect_check();

}  // namespace b200sim::check
