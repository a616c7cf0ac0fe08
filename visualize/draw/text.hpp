#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/layout/text.hpp"
#include "visualize/draw/color.hpp"

namespace b200sim::visualize {

using layout::counted;

enum class Align { left, center, right };

struct Font {
  double size = 14;
  Color color = kInk;
  Align align = Align::left;
  bool is_bold = false;
  bool is_mono = false;
  bool is_vertical = false;  ///< reads upwards

  constexpr Font bold() const { return {size, color, align, true, is_mono, is_vertical}; }
  constexpr Font mono() const { return {size, color, align, is_bold, true, is_vertical}; }
  constexpr Font vertical() const { return {size, color, Align::center, is_bold, is_mono, true}; }
  constexpr Font centered() const { return {size, color, Align::center, is_bold, is_mono, is_vertical}; }
  constexpr Font flush_right() const { return {size, color, Align::right, is_bold, is_mono, is_vertical}; }
  constexpr Font in(Color other) const { return {size, other, align, is_bold, is_mono, is_vertical}; }
  constexpr double line_height() const { return size * 1.35; }
};

inline constexpr Font kBody{};
inline constexpr Font kHeading = Font{15}.bold();
inline constexpr Font kSmall{12};
inline constexpr Font kNote{13, kMuted};
inline constexpr Font kTick{12, kMuted};
inline constexpr Font kCode = Font{13}.mono();
inline constexpr Font kSmallCode = Font{12}.mono();

/// Of one line, from Arial's metrics, which Helvetica and Liberation Sans share.
double text_width(std::string_view text, const Font& font);

/// Breaks at spaces and newlines, and inside a word that is wider than a line.
std::vector<std::string> wrap(std::string_view text, double width, const Font& font);

/// Cuts the end off, for an ellipsis, if the text is wider than `width`.
std::string elide(std::string_view text, double width, const Font& font);

/// Valid UTF-8 without control characters: whatever else there is becomes U+FFFD.
std::string printable(std::string_view text);

/// For XML and HTML, in content and in attributes.
std::string escape_markup(std::string_view text);

/// "32 KiB" where that is exact, else "1000 B".
std::string byte_count(uint64_t bytes);

}  // namespace b200sim::visualize
