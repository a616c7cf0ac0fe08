#pragma once

#include <string>

#include "sim/host/temporary_folder.hpp"

namespace b200sim::test {

std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
inline std::string tool(const std::string& name) { return build_path("bin/" + name); }
inline std::string test_program(const std::string& name) { return build_path("tests/programs/" + name); }

std::string read_file(const std::string& path);

struct ScratchFolder : host::TemporaryFolder {
  /// Returns the new file's path.
  std::string write(const std::string& name, const std::string& content) const;
};

}  // namespace b200sim::test
