// Findings as text for people.
#pragma once

#include <string>
#include <vector>

#include "sim/diagnostics/finding.hpp"
#include "sim/diagnostics/palette.hpp"

namespace b200sim::diagnostics {

/// The report, ending with a blank line. It reads the source files that the finding names.
std::string render(const Finding& finding, const Palette& palette);

/// What is not a finding, in the same form: why a run stopped, or where its warps were. `tag` is as in "error".
std::string render_message(const std::string& tag, const std::string& message, const std::vector<Location>& locations,
                           const std::string& advice, const Palette& palette);

}  // namespace b200sim::diagnostics
