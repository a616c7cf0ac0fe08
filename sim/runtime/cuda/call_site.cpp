#include "sim/runtime/cuda/call_site.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <span>
#include <sstream>
#include <system_error>
#include <unordered_map>
#include <utility>

#include "sim/diagnostics/frames.hpp"
#include "sim/host/process.hpp"

namespace b200sim::runtime {
namespace {

constexpr std::array kLabels{"in this call", "reached from here"};

thread_local const void* current_script_site = nullptr;

std::map<const void*, std::vector<diagnostics::SourceFrame>>& known_sites() {
  static auto& sites = *new std::map<const void*, std::vector<diagnostics::SourceFrame>>;
  return sites;
}

const link_map* object_holding(const void* address) {
  Dl_info info{};
  void* object = nullptr;
  dladdr1(address, &info, &object, RTLD_DL_LINKMAP);
  return static_cast<const link_map*>(object);
}

/// A line "file:line" for the address, and one for each call that was inlined there, innermost first.
std::string ask_addr2line(const link_map& object, uintptr_t address) try {
  const std::string file = *object.l_name != '\0' ? object.l_name : fmt::format("/proc/{}/exe", getpid());
  const std::string offset = fmt::format("{:#x}", address - object.l_addr);
  return host::run_tool({"addr2line", "--inlines", "--exe", file, offset}).out;
} catch (const std::system_error&) {
  return {};  // a finding without its host line is better than none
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

/// From the first frame outside this library, or from `first` if it is given.
device::CallSite walk_stack(const void* first) {
  static auto& is_own_address = *new std::unordered_map<const void*, bool>;
  static const link_map* const this_library = object_holding(&kLabels);
  std::array<void*, 40> stack{};
  const std::span frames(stack.data(), backtrace(stack.data(), stack.size()));
  device::CallSite site{};
  size_t count = 0;
  for (auto frame = first != nullptr ? std::ranges::find(frames, first) : frames.begin();
       frame != frames.end() && count < site.size(); ++frame) {
    const auto [entry, is_new] = is_own_address.try_emplace(*frame);
    if (is_new) entry->second = object_holding(*frame) == this_library;
    if (!entry->second) site[count++] = *frame;
  }
  return site;
}

}  // namespace

device::CallSite current_call_site() { return current_script_site != nullptr ? script_site() : walk_stack(nullptr); }

const void* make_script_site(diagnostics::SourceFrame line) {
  const void* unique_address = new char;
  known_sites()[unique_address] = {std::move(line)};
  return unique_address;
}

const void* exchange_script_site(const void* site) { return std::exchange(current_script_site, site); }
device::CallSite script_site() { return {current_script_site}; }

device::CallSite interrupted_site(const void* instruction) {
  device::CallSite site = walk_stack(instruction);
  if (site[0] == instruction) site[0] = static_cast<const char*>(instruction) + 1;  // as if it were a return address
  return site;
}

std::vector<diagnostics::Location> locate(const device::CallSite& site) {
  std::vector<diagnostics::Location> locations;
  for (const void* address : site) {
    if (address == nullptr || locations.size() == kLabels.size()) break;
    const auto [entry, is_new] = known_sites().try_emplace(address);
    const link_map* object = is_new ? object_holding(address) : nullptr;
    // A return address lies just past its call.
    if (object != nullptr) entry->second = users_lines_at(*object, reinterpret_cast<uintptr_t>(address) - 1);
    for (const diagnostics::SourceFrame& frame : entry->second) {
      if (locations.size() < kLabels.size()) locations.push_back({kLabels[locations.size()], {frame}});
    }
  }
  return locations;
}

}  // namespace b200sim::runtime
