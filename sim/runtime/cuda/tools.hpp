#pragma once

#include <memory>
#include <vector>

#include "sim/machine/observer.hpp"
#include "sim/runtime/settings.hpp"

namespace b200sim::runtime {

/// What watches the launches of a run with these settings.
std::vector<std::unique_ptr<machine::Tool>> make_tools(const Settings& settings);

}  // namespace b200sim::runtime
