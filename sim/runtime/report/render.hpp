#pragma once

#include <string>

#include "sim/machine/finding.hpp"
#include "sim/runtime/report/terminal.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {

/// The report for people, ending with a blank line. It reads the source files that the finding names.
std::string render(const machine::Finding& finding, const Palette& palette);
std::string render(const Stop& stop, const Palette& palette);

/// Whether a file belongs to the CUDA Toolkit or the system, and so is left out of reports.
bool is_toolkit_header(const std::string& path);

}  // namespace b200sim::runtime
