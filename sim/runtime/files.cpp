#include "sim/runtime/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {
namespace {

void put(const std::string& path, std::string_view text, int mode) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | mode, 0666);
  int error = file < 0 ? errno : 0;
  while (error == 0 && !text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written >= 0) text.remove_prefix(written);
    if (written < 0 && errno != EINTR) error = errno;
  }
  if (file >= 0) close(file);
  if (error != 0) throw Stop{kExitBadInput, "cannot write " + path + ": " + std::strerror(error)};
}

}  // namespace

void write_file(const std::string& path, std::string_view text) { put(path, text, O_TRUNC); }
void append_to_file(const std::string& path, std::string_view text) { put(path, text, O_APPEND); }

}  // namespace b200sim::runtime
