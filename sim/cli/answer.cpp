#include "sim/cli/answer.hpp"

namespace b200sim::cli {
namespace {

constexpr int kAnswerVersion = 1;
constexpr std::string_view kFieldRow = "  {:<7}{:<13}{:<7}{:<15}{}";

}  // namespace

void Answer::end_line() {
  text.erase(text.find_last_not_of(' ') + 1);
  text += '\n';
}

void Answer::note(const std::string& unless_empty) {
  if (!unless_empty.empty()) notes.push_back(unless_empty);
}

void Answer::field_heading() { line(kFieldRow, "bits", "field", "raw", "value", ""); }

void Answer::field(const layout::BitField& field, uint64_t bits, const std::string& value, std::string_view meaning) {
  const std::string range =
      field.width == 1 ? std::to_string(field.low) : fmt::format("{}-{}", field.low, field.high());
  line(kFieldRow, range, field.name, field.raw(bits), value, meaning);
}

int Answer::print(bool as_json) {
  if (as_json) {
    json["problems"] = problems;
    json["notes"] = notes;
    json["version"] = kAnswerVersion;
    fmt::print("{}\n", json.dump(2));
  } else {
    if (!problems.empty() || !notes.empty()) end_line();
    for (const std::string& problem : problems) line("error: {}", problem);
    for (const std::string& remark : notes) line("note: {}", remark);
    fmt::print("{}", text);
  }
  return problems.empty() ? 0 : 1;
}

}  // namespace b200sim::cli
