#pragma once

#include <optional>

#include "visualize/draw/canvas.hpp"
#include "visualize/system/reports.hpp"

namespace b200sim::visualize {

/// Wanted beside fetched. Nothing for a finding that is not about an operand in shared memory. Throws Error for facts
/// that contradict each other.
std::optional<Canvas> finding_figure(const ReportedFinding& finding);

}  // namespace b200sim::visualize
