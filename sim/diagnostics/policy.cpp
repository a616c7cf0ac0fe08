#include "sim/diagnostics/policy.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <iomanip>
#include <sstream>

namespace b200sim::diagnostics {
namespace {

bool fits(const std::string& pattern, const std::string& text) {
  return pattern == text || fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

/// `gemm` stands for `void lib::gemm<128, true>` too.
bool fits_kernel(const std::string& pattern, const std::string& kernel) {
  std::string name = kernel.substr(0, kernel.find('<'));
  if (name.starts_with("void ")) name.erase(0, 5);
  return fits(pattern, kernel) || fits(pattern, name) || fits("*::" + pattern, name);
}

/// How many pairs of neighbouring letters of `text` are in `name`, less half of those that are in only one.
int likeness(std::string_view text, std::string_view name) {
  int shared = 0;
  for (size_t at = 0; at + 1 < text.size(); ++at) shared += name.find(text.substr(at, 2)) != std::string_view::npos;
  return 4 * shared - static_cast<int>(text.size() + name.size() - 2);
}

void read_place(std::string place, Override& rule) {
  if (const size_t colon = place.rfind(':'); colon != std::string::npos) {
    const auto [end, error] = std::from_chars(place.data() + colon + 1, place.data() + place.size(), rule.line);
    if (error != std::errc{} || *end != '\0' || rule.line == 0) {
      throw PolicyError(fmt::format("`{}` is not a line number; write file=NAME:LINE", place.substr(colon + 1)));
    }
    place.erase(colon);
  }
  rule.file = place.starts_with("./") ? place.substr(2) : place;
  if (rule.file.empty()) throw PolicyError("file= needs a name before the line number");
}

/// "allow data-race kernel=gemm file=tile.cuh:40"; nothing for a blank line or a comment.
std::optional<Override> read_rule(const std::string& line) {
  std::istringstream words(line);
  std::string action;
  if (!(words >> action) || action.starts_with('#')) return std::nullopt;
  if (action != "allow" && action != "deny") {
    throw PolicyError(fmt::format("a rule starts with `allow` or `deny`, not `{}`", action));
  }
  Override rule{.action = action == "allow" ? Override::Action::allow : Override::Action::deny};
  std::string code;
  if (!(words >> code)) throw PolicyError(fmt::format("`{}` needs a code, or * for all", action));
  if (code != "*") rule.code = parse_code(code);

  for (std::string key; std::getline(words >> std::ws, key, '=') && !key.starts_with('#');) {
    key.erase(key.find_last_not_of(" \t\r") + 1);
    if (key != "kernel" && key != "file") {
      throw PolicyError(fmt::format("`{}` is neither kernel=NAME nor file=NAME[:LINE]", key));
    }
    std::string value;
    if (!(words >> std::quoted(value)) || value.empty()) throw PolicyError(key + "= needs a name");
    if (!(key == "kernel" ? rule.kernel : rule.file).empty()) {
      throw PolicyError(key + "= is given twice; write a rule for each");
    }
    if (key == "kernel") {
      rule.kernel = value;
    } else {
      read_place(value, rule);
    }
  }
  return rule;
}

}  // namespace

bool Override::matches(const Finding& finding) const {
  if (code.value_or(finding.code) != finding.code) return false;
  if (!kernel.empty() && !fits_kernel(kernel, finding.kernel)) return false;
  const auto is_here = [&](const SourceFrame& frame) {
    return (line == 0 || frame.line == line) && (fits(file, frame.file) || fits("*/" + file, frame.file));
  };
  return file.empty() || std::ranges::any_of(finding.locations, [&](const Location& location) {
           return std::ranges::any_of(location.frames, is_here);
         });
}

bool Policy::may_show_strict() const {
  return strict || std::ranges::count(overrides, Override::Action::deny, &Override::action) != 0;
}

Code parse_code(std::string_view text) {
  if (const std::optional<Code> code = find_code(text)) return *code;
  const std::string_view name = text.substr(text.find('/') + 1);
  const CodeInfo& nearest =
      *std::ranges::max_element(all_codes(), {}, [&](const CodeInfo& row) { return likeness(name, row.name); });
  const std::string guess =
      likeness(name, nearest.name) > 0 ? fmt::format("did you mean `{}`? ", full_name(nearest.code)) : "";
  throw PolicyError(fmt::format("there is no code `{}`; {}`b200sim explain --list` shows them all", text, guess));
}

std::vector<Override> parse_overrides(Override::Action action, const std::string& codes) {
  std::vector<Override> overrides;
  std::istringstream list(codes);
  for (std::string code; std::getline(list >> std::ws, code, ',');) overrides.push_back({action, parse_code(code)});
  return overrides;
}

std::vector<Override> parse_suppressions(const std::string& text, const std::string& name) {
  if (text.find('\0') != std::string::npos) throw PolicyError(name + " is not UTF-8 text; save it as UTF-8");
  std::vector<Override> overrides;
  std::istringstream lines(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text);
  const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
  size_t number = 1;
  for (std::string line; std::getline(lines, line, line_end); ++number) {
    try {
      if (auto rule = read_rule(line)) overrides.push_back(std::move(*rule));
    } catch (const PolicyError& error) {
      throw PolicyError(fmt::format("{}:{}: {}", name, number, error.what()));
    }
  }
  return overrides;
}

}  // namespace b200sim::diagnostics
