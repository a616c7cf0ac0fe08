// What the user has asked to see.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sim/diagnostics/finding.hpp"

namespace b200sim::diagnostics {

/// A code or a line of a suppressions file cannot be read. The message says which, and why.
struct PolicyError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Silences findings, or makes them errors: `--allow`, `--deny`, or a line of a suppressions file.
struct Override {
  enum class Action : uint8_t { allow, deny };
  Action action = Action::allow;
  std::optional<Code> code;  ///< none for every code
  std::string kernel;        ///< a shell pattern; empty for every kernel
  std::string file;          ///< a shell pattern for the end of a path; empty for every file
  uint32_t line = 0;         ///< 0 for every line

  bool matches(const Finding& finding) const;
};

struct Policy {
  bool strict = false;
  bool all_findings = false;        ///< consequences stay findings of their own
  std::vector<Override> overrides;  ///< the last one that matches decides

  /// False if no finding of Level::strict can be shown, so that a check need not look for them.
  bool may_show_strict() const;
};

/// Throws PolicyError, which suggests the nearest code.
Code parse_code(std::string_view text);
/// From a list with commas between the codes.
std::vector<Override> parse_overrides(Override::Action action, const std::string& codes);
/// From the text of a suppressions file. `name` is for messages.
std::vector<Override> parse_suppressions(const std::string& text, const std::string& name);

}  // namespace b200sim::diagnostics
