#include "tests/guide/chapter_text.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "tests/support/paths.hpp"

namespace b200sim::test {

std::vector<std::string> between(const std::string& text, const std::string& opening, const std::string& closing) {
  std::vector<std::string> found;
  for (size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    found.push_back(text.substr(at, text.find(closing, at) - at));
  }
  return found;
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char character) { return character == ' ' || character == '\n'; });
  return text;
}

std::vector<std::string> stage_chapters() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(source_path("docs/guide"))) {
    const std::string name = entry.path().stem();
    if (std::isdigit(name.front()) != 0) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::string chapter_path(const std::string& name) { return source_path("docs/guide/" + name + ".md"); }

void expect_table(const std::string& chapter, const std::string& opening, const std::string& rest) {
  std::string text = read_file(chapter_path(chapter));
  const std::string found = between(text, opening, "\n\n").at(0);
  if (std::getenv("B200SIM_UPDATE") == nullptr) {
    EXPECT_EQ(found, rest) << "run this test with B200SIM_UPDATE=1 to rewrite " << chapter;
  } else if (found != rest) {
    std::ofstream(chapter_path(chapter)) << text.replace(text.find(opening) + opening.size(), found.size(), rest);
  }
}

void expect_claim(const std::string& chapter, const std::string& words, double value, double low, double high) {
  EXPECT_NE(without_spaces(read_file(chapter_path(chapter))).find(without_spaces(words)), std::string::npos)
      << chapter << " no longer says: " << words;
  EXPECT_TRUE(value >= low && value <= high) << chapter << " says \"" << words << "\", but the model gives " << value;
}

}  // namespace b200sim::test
