#include "tests/support/paths.hpp"

#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "sim/host/files.hpp"

namespace b200sim::test {

std::string source_path(const std::string& relative) { return B200SIM_SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return B200SIM_BUILD_DIR "/" + relative; }

std::string read_file(const std::string& path) {
  if (auto content = host::read_file(path)) return std::move(*content);
  throw std::runtime_error("cannot read " + path);
}

std::string ScratchFolder::write(const std::string& name, const std::string& content) const {
  const std::filesystem::path file = path(name);
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace b200sim::test
