// The course's figures in teaching order, with their file names.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "visualize/course/figures.hpp"

namespace b200sim::visualize {

struct Recipe {
  std::string_view name;
  std::variant<Canvas (*)(), Figure (*)(Ladder&)> function;

  bool needs_traces() const { return function.index() == 1; }
  Figure draw(Ladder& ladder) const;
};

struct Chapter {
  std::string_view title;
  std::vector<Recipe> recipes;
};

const std::vector<Chapter>& course();

/// In Markdown, from every figure's title by its name.
std::string index_page(const std::map<std::string_view, std::string>& titles);

}  // namespace b200sim::visualize
