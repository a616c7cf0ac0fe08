#include "sim/host/read_file.hpp"

#include <sys/stat.h>

#include <fstream>
#include <sstream>

namespace b200sim::host {

std::optional<std::string> read_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const std::ifstream file(path, std::ios::binary);
  if (!file) return std::nullopt;
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

}  // namespace b200sim::host
