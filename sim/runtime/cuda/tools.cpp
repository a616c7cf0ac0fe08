#include "sim/runtime/cuda/tools.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>

#include "sim/check/checker.hpp"
#include "sim/host/environment.hpp"
#include "sim/timing/tools.hpp"

namespace b200sim::runtime {
namespace {

std::string own_trace_path(const Settings& settings) {
  const std::string journal = host::environment_variable(kJournalVariable);
  if (settings.trace.empty() || journal.empty()) return settings.trace;
  return fmt::format("{}{}{:020}-{}", journal, kTraceSuffix,
                     std::chrono::steady_clock::now().time_since_epoch().count(), getpid());
}

}  // namespace

std::vector<std::unique_ptr<machine::Tool>> make_tools(const Settings& settings) {
  std::vector<std::unique_ptr<machine::Tool>> tools;
  if (!settings.no_check) tools.push_back(check::make_checker({.strict = settings.policy().may_show_strict()}));
  if (settings.timing || !settings.trace.empty()) {
    tools.push_back(timing::make_profiler({.estimate = settings.timing,
                                           .sample = settings.timing && !settings.no_sample,
                                           .trace_path = own_trace_path(settings)}));
  }
  if (settings.counters) tools.push_back(timing::make_counters());
  return tools;
}

}  // namespace b200sim::runtime
