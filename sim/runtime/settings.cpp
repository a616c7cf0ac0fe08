#include "sim/runtime/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "sim/host/environment.hpp"
#include "sim/host/files.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {
namespace {

void for_each_variable(auto& settings, auto visit) {
  visit("B200SIM_DEVICE", settings.device);
  visit("B200SIM_SMS", settings.sms);
  visit("B200SIM_JOBS", settings.jobs);
  visit("B200SIM_SEED", settings.seed);
  visit("B200SIM_MAX_INSTRUCTIONS", settings.max_instructions);
  visit("B200SIM_NO_CHECK", settings.no_check);
  visit("B200SIM_STRICT", settings.strict);
  visit("B200SIM_ALL_FINDINGS", settings.all_findings);
  visit("B200SIM_ALL_CONFIGS", settings.all_configs);
  visit("B200SIM_ALLOW", settings.allow);
  visit("B200SIM_DENY", settings.deny);
  visit("B200SIM_SUPPRESSIONS", settings.suppressions);
  visit("B200SIM_EXACT_MMA", settings.exact_mma);
  visit("B200SIM_TIMING", settings.timing);
  visit("B200SIM_NO_SAMPLE", settings.no_sample);
  visit("B200SIM_COUNTERS", settings.counters);
  visit("B200SIM_TRACE", settings.trace);
  visit("B200SIM_JSON", settings.json);
  visit("B200SIM_DUMP_PTX", settings.dump_ptx);
  visit("B200SIM_PTX_FROM", settings.ptx_from);
}

void read_value(const char*, const std::string& text, std::string& value) { value = text; }

template <std::unsigned_integral T>
void read_value(const char* name, const std::string& text, T& value) {
  constexpr uint64_t kLargest = std::numeric_limits<T>::max();
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || *end != '\0' || number > kLargest) {
    throw Stop{kExitBadInput, fmt::format("{} is `{}`, but must be a whole number from 0 to {}", name, text, kLargest)};
  }
  value = static_cast<T>(number);
}

std::string as_text(const std::string& value) { return value; }
std::string as_text(uint64_t value) { return std::to_string(value); }

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  for_each_variable(settings, [](const char* name, auto& value) {
    if (const std::string text = host::environment_variable(name); !text.empty()) read_value(name, text, value);
  });
  return settings;
}

void Settings::export_to_environment() const {
  for_each_variable(*this, [](const char* name, const auto& value) { setenv(name, as_text(value).c_str(), 1); });
}

diagnostics::Policy Settings::policy() const try {
  using diagnostics::Override;
  // From the general to the particular, since the last match decides.
  diagnostics::Policy policy{strict, all_findings, parse_overrides(Override::Action::deny, deny)};
  const std::vector<Override> denied = policy.overrides;
  for (const Override& rule : parse_overrides(Override::Action::allow, allow)) {
    if (std::ranges::count(denied, rule.code, &Override::code) != 0) {
      throw Stop{kExitBadInput, fmt::format("`{}` is both allowed and denied", full_name(*rule.code))};
    }
    policy.overrides.push_back(rule);
  }
  if (suppressions.empty()) return policy;
  std::error_code ignored;
  const auto text =
      std::filesystem::is_regular_file(suppressions, ignored) ? host::read_file(suppressions) : std::nullopt;
  if (!text) {
    throw Stop{kExitBadInput, "cannot read the suppressions file " + suppressions,
               "give a text file with lines such as `allow data-race kernel=gemm file=gemm.cu:40`"};
  }
  std::ranges::move(diagnostics::parse_suppressions(*text, suppressions), std::back_inserter(policy.overrides));
  return policy;
} catch (const diagnostics::PolicyError& error) {
  throw Stop{kExitBadInput, error.what()};
}

machine::DeviceSpec Settings::device_spec() const {
  for (machine::DeviceSpec spec : {machine::kB200, machine::kH100}) {
    if (spec.id != device) continue;
    if (sms > spec.sms) {
      throw Stop{kExitBadInput, fmt::format("{} SMs were asked for, but the {} has {}", sms, device, spec.sms),
                 fmt::format("give --sms a number from 1 to {}", spec.sms)};
    }
    if (sms != 0) spec.sms = sms;
    return spec;
  }
  throw Stop{kExitBadInput, fmt::format("there is no device `{}`", device), "the devices are b200 and h100"};
}

}  // namespace b200sim::runtime
