#include "sim/runtime/cuda/tools.hpp"

#include "sim/check/checker.hpp"
#include "sim/timing/tools.hpp"

namespace b200sim::runtime {

std::vector<std::unique_ptr<machine::Tool>> make_tools(const Settings& settings) {
  std::vector<std::unique_ptr<machine::Tool>> tools;
  if (!settings.no_check) tools.push_back(check::make_checker({.strict = settings.policy().may_show_strict()}));
  if (settings.timing || !settings.trace.empty()) {
    tools.push_back(timing::make_profiler(
        {.estimate = settings.timing, .sample = settings.timing && !settings.no_sample, .trace_path = settings.trace}));
  }
  if (settings.counters) tools.push_back(timing::make_counters());
  return tools;
}

}  // namespace b200sim::runtime
