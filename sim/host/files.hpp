#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace b200sim::host {

/// Nothing unless the path names a regular file that can be read.
std::optional<std::string> read_file(const std::string& path);
/// Replaces what the file held. Returns the reason, if it could not.
std::error_code write_file(const std::string& path, std::string_view bytes);

}  // namespace b200sim::host
