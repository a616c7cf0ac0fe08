#pragma once

#include <optional>

#include "sim/machine/launch.hpp"

namespace b200sim::machine {

/// The first reason for which the card would refuse this launch.
std::optional<Finding> find_launch_problem(const Launch& launch);

}  // namespace b200sim::machine
