#pragma once

#include <string>
#include <string_view>

namespace b200sim::runtime {

/// These throw Stop. An append is one system call, so that processes do not mix their text.
void write_file(const std::string& path, std::string_view text);
void append_to_file(const std::string& path, std::string_view text);

}  // namespace b200sim::runtime
