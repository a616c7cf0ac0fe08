#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

// Just enough formatting for this library's messages: it is exported, and so depends on nothing.
namespace b200sim::layout {

/// "0x" and at least `digits` hexadecimal digits.
std::string hex(uint64_t value, int digits = 1);

/// "1 arrival", "2 arrivals". Give `many` where the plural is not a plain "s".
std::string counted(uint64_t count, std::string_view one, std::string_view many = {});

namespace detail {
inline void append(std::string& text, std::string_view part) { text += part; }
void append(std::string& text, std::integral auto part) { text += std::to_string(part); }
}  // namespace detail

/// Strings and integers, joined.
std::string concat(const auto&... parts) {
  std::string text;
  (detail::append(text, parts), ...);
  return text;
}

}  // namespace b200sim::layout
