#include "sim/machine/finding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "sim/ptx/module.hpp"

namespace b200sim::machine {
namespace {

/// Each run of white space becomes one space.
std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char character : text) {
    const bool is_space = character == ' ' || character == '\t' || character == '\n' || character == '\r';
    if (!is_space) {
      line += character;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  return line;
}

}  // namespace

std::string describe_bits(uint64_t bits) {
  std::string text;
  while (bits != 0) {
    const int first = std::countr_zero(bits);
    const int last = first + std::countr_one(bits >> first) - 1;
    text += fmt::format("{}{}", text.empty() ? "" : ", ", first);
    if (last > first) text += fmt::format("-{}", last);
    bits = last == 63 ? 0 : bits >> (last + 1) << (last + 1);
  }
  return text;
}

std::string to_string(const Dim3& value) { return fmt::format("({}, {}, {})", value.x, value.y, value.z); }

std::string_view to_string(FindingKind kind) {
  constexpr std::array<std::string_view, 8> kNames{"layout", "race",   "deadlock",      "barrier",
                                                   "tmem",   "bounds", "uninitialized", "launch"};
  return kNames[static_cast<size_t>(kind)];
}

std::string_view to_string(Severity severity) { return severity == Severity::error ? "error" : "warning"; }

Location locate(const Op& op, std::string label) {
  Location location{
      .label = std::move(label), .ptx_line = op.instruction->line, .ptx = on_one_line(op.instruction->text)};
  for (const ptx::SourcePosition* at = op.instruction->source; at != nullptr; at = at->caller) {
    location.frames.push_back({*at->file, at->line, at->column, ptx::demangle(at->function)});
  }
  std::ranges::reverse(location.frames);
  return location;
}

std::string Finding::cause() const {
  std::string key = kernel + '\n' + code;
  for (const Location& location : locations) {
    key += '\n';
    for (const SourceFrame& frame : location.frames) key += fmt::format("{}:{} ", frame.file, frame.line);
    if (location.frames.empty()) key += std::to_string(location.ptx_line);
  }
  return locations.empty() ? key + message : key;
}

bool add_finding(std::vector<Finding>& findings, Finding finding) {
  const std::string cause = finding.cause();
  for (Finding& earlier : findings) {
    if (earlier.code == finding.code && earlier.severity == finding.severity && earlier.cause() == cause) {
      earlier.occurrences += finding.occurrences;
      return false;
    }
  }
  findings.push_back(std::move(finding));
  return true;
}

}  // namespace b200sim::machine
