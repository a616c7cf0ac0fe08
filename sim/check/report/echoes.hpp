#pragma once

#include <vector>

#include "sim/machine/finding.hpp"

namespace b200sim::check {

/// The layout check and the synchronisation checks work apart, and a warning may come before the error that explains
/// it. This takes out of a launch's findings those that only repeat another's cause.
void drop_echoes(std::vector<machine::Finding>& findings);

}  // namespace b200sim::check
