#include "sim/machine/finding.hpp"

#include <fmt/core.h>

#include <algorithm>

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

std::string to_string(const Dim3& value) { return fmt::format("({}, {}, {})", value.x, value.y, value.z); }

Location locate(const Op& op, std::string label) {
  Location location{
      .label = std::move(label), .ptx_line = op.instruction->line, .ptx = on_one_line(op.instruction->text)};
  for (const ptx::SourcePosition* at = op.instruction->source; at != nullptr; at = at->caller) {
    location.frames.push_back({*at->file, at->line, at->column, ptx::demangle(at->function)});
  }
  std::ranges::reverse(location.frames);
  location.leading_frame = op.instruction->leading_frame;
  return location;
}

}  // namespace b200sim::machine
