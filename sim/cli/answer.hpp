#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "sim/layout/bit_field.hpp"

namespace b200sim::cli {

using Json = nlohmann::ordered_json;

/// What a layout command has to say, as text and as JSON.
struct Answer {
  std::string text;
  Json json = Json::object();
  std::vector<std::string> problems;  ///< any of these makes the exit status 1
  std::vector<std::string> notes;

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text += fmt::format(format, std::forward<Arguments>(arguments)...);
    end_line();
  }
  void end_line();

  void note(const std::string& unless_empty);
  void field_heading();
  /// One row of a descriptor's table.
  void field(const layout::BitField& field, uint64_t bits, const std::string& value, std::string_view meaning);

  /// Prints one of the two forms, and returns the exit status.
  int print(bool as_json);
};

}  // namespace b200sim::cli
