#include "sim/diagnostics/finding_list.hpp"

#include <fmt/core.h>

namespace b200sim::diagnostics {
namespace {

/// Two findings with any key in common are one.
std::vector<std::string> keys_of(const Finding& finding, Level level) {
  const std::string prefix = fmt::format("{}\n{}\n{}\n", finding.kernel, info(finding.code).name, to_string(level));
  const Repeats repeats = info(finding.code).repeats;
  std::vector<std::string> keys;
  if (finding.locations.empty() || repeats == Repeats::same_message) keys.push_back(prefix + finding.message);
  if (finding.locations.empty()) return keys;
  if (repeats == Repeats::any_line) {
    // Further locations only give context, such as a wait that may be to blame.
    for (size_t index = 0; index < finding.locations.size() && index < 2; ++index) {
      keys.push_back(prefix + std::to_string(line_key(finding.locations[index])));
    }
    return keys;
  }
  std::string& all_lines = keys.emplace_back(prefix);
  for (const Location& location : finding.locations) all_lines += fmt::format("{} ", line_key(location));
  return keys;
}

}  // namespace

bool FindingList::add(Finding finding) {
  const std::vector<std::string> keys = keys_of(finding, finding.level);
  std::optional<size_t> repeated;
  const auto look_up = [&](const std::vector<std::string>& candidates) {
    for (const std::string& key : candidates) {
      if (const auto found = index_of_key_.find(key); !repeated && found != index_of_key_.end()) {
        repeated = found->second;
      }
    }
  };
  look_up(keys);
  // A milder form of what is already an error adds nothing.
  if (!finding.is_error()) look_up(keys_of(finding, Level::error));

  for (const std::string& key : keys) index_of_key_.try_emplace(key, repeated.value_or(findings_.size()));
  if (repeated) {
    findings_[*repeated].occurrences += finding.occurrences;
    findings_[*repeated].stopped_kernel |= finding.stopped_kernel;
  } else {
    findings_.push_back(std::move(finding));
  }
  return !repeated;
}

}  // namespace b200sim::diagnostics
