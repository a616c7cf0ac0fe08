// Which lines of a chain of inlined calls a report shows.
#pragma once

#include <string>

#include "sim/diagnostics/finding.hpp"

namespace b200sim::diagnostics {

/// "attention.cu:120", or "PTX line 800".
std::string short_position(const Location& location);

}  // namespace b200sim::diagnostics
