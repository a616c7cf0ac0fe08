#pragma once

#include <string>

#include "sim/runtime/settings.hpp"

namespace b200sim::cli {

/// Lists what b200sim does not implement in a program, a library, a fatbin or a PTX file. Returns the exit status.
int scan_file(const std::string& path, const runtime::Settings& settings);

}  // namespace b200sim::cli
