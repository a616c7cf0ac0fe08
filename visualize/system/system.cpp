#include "visualize/system/system.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "sim/host/files.hpp"
#include "sim/host/process.hpp"

namespace b200sim::visualize {

std::string read_text(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  if (std::filesystem::is_directory(path)) throw Error(fmt::format("cannot read {}: it is a folder", path));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_text(const std::string& path, std::string_view text) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) throw Error(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
  error = host::write_file(path, text);
  if (error) throw Error(fmt::format("cannot write {}: {}", path, error.message()));
}

bool file_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string own_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

std::string run_program(const std::vector<std::string>& command) {
  host::ProcessResult result;
  try {
    result = host::run_process(command);
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT) throw MissingTool(fmt::format("`{}` is not installed", command[0]));
    throw Error(error.what());
  }
  if (result.status != 0)
    throw Error(fmt::format("`{}` failed:\n{}{}", fmt::join(command, " "), result.out, result.err));
  return result.out;
}

}  // namespace b200sim::visualize
