#pragma once

#include <string>
#include <vector>

namespace b200sim::test {

/// What stands between each `opening` and the next `closing`.
std::vector<std::string> between(const std::string& text, const std::string& opening, const std::string& closing);

/// So that text compares equal however it is indented and wrapped.
std::string without_spaces(std::string text);

/// The chapters of part two, such as "03-swizzle", in order. The capstone is not a stage's.
std::vector<std::string> stage_chapters();
std::string chapter_path(const std::string& name);

/// Holds the table that begins with `opening` to `rest`, or with B200SIM_UPDATE=1 rewrites it.
void expect_table(const std::string& chapter, const std::string& opening, const std::string& rest);

/// A number in a chapter's prose, and the bounds within which the model must keep it for the words to be true.
void expect_claim(const std::string& chapter, const std::string& words, double value, double low, double high);

}  // namespace b200sim::test
