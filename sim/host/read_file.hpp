#pragma once

#include <optional>
#include <string>

namespace b200sim::host {

/// Nothing unless the path names a regular file that can be read.
std::optional<std::string> read_file(const std::string& path);

}  // namespace b200sim::host
