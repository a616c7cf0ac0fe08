#include "sim/diagnostics/explain.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

namespace b200sim::diagnostics {
namespace {

std::string paragraph(const std::string& text) {
  constexpr size_t kWidth = 100;
  std::string lines;
  size_t line_start = 0;
  std::istringstream words(text);
  for (std::string word; words >> word; lines += word) {
    if (lines.empty()) continue;
    const bool is_full = lines.size() - line_start + 1 + word.size() > kWidth;
    lines += is_full ? '\n' : ' ';
    if (is_full) line_start = lines.size();
  }
  return lines + '\n';
}

std::string indented(std::string_view code) {
  std::string text;
  std::istringstream lines{std::string(code)};
  for (std::string line; std::getline(lines, line);) text += "    " + line + '\n';
  return text;
}

std::string_view describe_level(Level level) {
  switch (level) {
    case Level::error: return "This is an error: the card can give a wrong result, a fault or a hang.";
    case Level::strict:
      return "Only --strict reports this, as a warning: the ISA forbids it, but shipped kernels do it.";
    default: return "This is a warning, and does not change the exit status unless you add --deny.";
  }
}

}  // namespace

std::string explain(const CodeInfo& row) {
  return fmt::format("{}: {}\n\n{}\n{}\n\n{}\n{}\n{}", full_name(row.code), row.summary,
                     paragraph(std::string(row.explanation)), "For example, in outline:", indented(row.example),
                     paragraph(fmt::format("To fix it: {}.", row.fix)),
                     paragraph(std::string(describe_level(row.level))));
}

std::string list_codes() {
  std::string text;
  for (const CodeInfo& row : all_codes()) {
    text += fmt::format("{:34} {:8} {}\n", full_name(row.code), to_string(row.level), row.summary);
  }
  return text;
}

std::string codes_as_json(std::span<const CodeInfo> rows) {
  auto codes = nlohmann::ordered_json::array();
  for (const CodeInfo& row : rows) {
    codes.push_back({{"code", row.name},
                     {"kind", to_string(row.kind)},
                     {"level", to_string(row.level)},
                     {"summary", row.summary},
                     {"explanation", row.explanation},
                     {"example", row.example},
                     {"fix", row.fix}});
  }
  return nlohmann::ordered_json{{"codes", codes}}.dump(2) + '\n';
}

std::string codes_as_markdown() {
  std::string text;
  std::optional<Kind> kind;
  for (const CodeInfo& row : all_codes()) {
    if (kind != row.kind) {
      text +=
          fmt::format("\n### {}\n\n| Code | Level | What is wrong | Fix |\n|---|---|---|---|\n", to_string(row.kind));
    }
    kind = row.kind;
    text += fmt::format("| `{}` | {} | {} | {} |\n", row.name, to_string(row.level), row.summary, row.fix);
  }
  return text;
}

}  // namespace b200sim::diagnostics
