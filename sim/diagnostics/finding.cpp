#include "sim/diagnostics/finding.hpp"

#include <fmt/core.h>

#include <bit>

namespace b200sim::diagnostics {
namespace {

struct FactText {
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(uint64_t number) const { return std::to_string(number); }
  std::string operator()(Bits bits) const { return fmt::format("{:#018x}", bits.value); }
  std::string operator()(const TensorElements& elements) const {
    std::string text;
    for (const auto& element : elements) {
      if (!text.empty()) text += ' ';
      text += element ? fmt::format("{},{}", element->row, element->column) : "-";
    }
    return text;
  }
};

}  // namespace

std::string to_string(const Fact& fact) { return std::visit(FactText{}, fact); }

uint64_t line_key(const Location& location) {
  std::string lines = location.frames.empty() ? std::to_string(location.ptx_line) : "";
  for (const SourceFrame& frame : location.frames) lines += fmt::format("{}:{}\n", frame.file, frame.line);
  return std::hash<std::string>{}(lines);
}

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

}  // namespace b200sim::diagnostics
