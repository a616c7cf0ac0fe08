#include "sim/runtime/cuda/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <map>
#include <sstream>

#include "sim/diagnostics/frames.hpp"

namespace b200sim::runtime {
namespace {

const link_map* object_holding(const void* address) {
  Dl_info info{};
  void* object = nullptr;
  dladdr1(address, &info, &object, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(object);
}

/// A line "file:line" for the address, and one for each call that was inlined there, innermost first.
std::string ask_addr2line(const link_map& object, uintptr_t address) {
  const std::string file = *object.l_name != '\0' ? object.l_name : fmt::format("/proc/{}/exe", getpid());
  const std::string offset = fmt::format("{:#x}", address - object.l_addr);
  const char* command[] = {"addr2line", "--inlines", "--exe", file.c_str(), offset.c_str(), nullptr};
  char* no_environment[] = {nullptr};

  int output[2];
  if (pipe2(output, O_CLOEXEC) != 0) return {};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command[0], &actions, nullptr, const_cast<char**>(command), no_environment);
  posix_spawn_file_actions_destroy(&actions);
  close(output[1]);

  std::string text;
  char buffer[1024];
  for (ssize_t count = 0; (count = read(output[0], buffer, sizeof buffer)) > 0;) text.append(buffer, count);
  close(output[0]);
  if (error == 0) waitpid(child, nullptr, 0);
  return text;
}

std::vector<diagnostics::SourceFrame> users_lines_at(const link_map& object, uintptr_t address) {
  std::vector<diagnostics::SourceFrame> frames;
  std::istringstream lines(ask_addr2line(object, address));
  for (std::string line; std::getline(lines, line);) {
    const size_t colon = line.rfind(':');
    if (colon == std::string::npos) continue;
    const diagnostics::SourceFrame frame{line.substr(0, colon),
                                         static_cast<uint32_t>(std::strtoul(&line[colon + 1], nullptr, 10))};
    if (frame.line != 0 && !diagnostics::is_toolkit_header(frame.file) && access(frame.file.c_str(), R_OK) == 0)
      frames.push_back(frame);
  }
  return frames;
}

}  // namespace

std::vector<machine::Location> locate_host_call() {
  static auto& known = *new std::map<const void*, std::vector<diagnostics::SourceFrame>>;
  constexpr std::array kLabels{"in this call", "reached from here"};
  constexpr int kCallersToTry = 3;

  std::array<void*, 32> stack{};
  const int depth = backtrace(stack.data(), stack.size());
  const link_map* this_library = object_holding(reinterpret_cast<const void*>(&locate_host_call));
  std::vector<machine::Location> locations;
  for (int index = 0, tried = 0; index < depth && tried < kCallersToTry && locations.size() < kLabels.size(); ++index) {
    const link_map* object = object_holding(stack[index]);
    if (object == nullptr || object == this_library) continue;
    ++tried;
    const auto [entry, is_new] = known.try_emplace(stack[index]);
    // A return address lies just past its call.
    if (is_new) entry->second = users_lines_at(*object, reinterpret_cast<uintptr_t>(stack[index]) - 1);
    for (const diagnostics::SourceFrame& frame : entry->second) {
      if (locations.size() < kLabels.size()) locations.push_back({kLabels[locations.size()], {frame}});
    }
  }
  return locations;
}

}  // namespace b200sim::runtime
