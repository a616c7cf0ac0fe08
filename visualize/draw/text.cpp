#include "visualize/draw/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace b200sim::visualize {
namespace {

// Advance widths of ' ' to '~', in thousandths of the font's size.
constexpr std::array<uint16_t, 95> kRegularWidths{
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333,  278, 278, 556, 556, 556,
    556, 556, 556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667,
    611, 778, 722, 278, 500, 667, 556, 833, 722, 778, 667, 778, 722, 667,  611, 722, 667, 944, 667,
    667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556, 556, 278,  556, 556, 222, 222, 500,
    222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500,  500, 334, 260, 334, 584};
constexpr std::array<uint16_t, 95> kBoldWidths{
    278, 333, 474, 556, 556, 889, 722, 238, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556,
    556, 556, 556, 556, 556, 556, 556, 333, 333, 584, 584, 584, 611, 975, 722, 722, 722, 722, 667,
    611, 778, 722, 278, 556, 722, 611, 833, 722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667,
    667, 611, 333, 278, 333, 584, 556, 333, 556, 611, 556, 611, 556, 333, 611, 611, 278, 278, 556,
    278, 889, 611, 611, 611, 611, 389, 556, 333, 611, 556, 778, 556, 556, 500, 389, 280, 389, 584};

/// The bytes of the printable character that `text` begins with, or 0.
size_t printable_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return lead >= ' ' && lead != 0x7F ? 1 : 0;
  const size_t length = 2 + (lead >= 0xE0) + (lead >= 0xF0);
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  uint32_t code = lead & (0xFF >> (length + 1));
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  constexpr std::array<uint32_t, 3> kSmallest{0xA0, 0x800, 0x10000};
  const bool excluded = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF || code > 0x10FFFF;
  return code < kSmallest[length - 2] || excluded ? 0 : length;
}

std::string_view first_character(std::string_view text) {
  return text.substr(0, std::max<size_t>(1, printable_length(text)));
}

double character_width(std::string_view character, const Font& font) {
  const bool ascii = character.size() == 1 && printable_length(character) == 1;
  const bool narrow_sign = std::string_view("×–−≥≤≈±µ·²³ᵀ↓↑").find(character) != std::string_view::npos;
  if (!ascii && !narrow_sign) return font.size;
  if (font.is_mono || !ascii) return font.size * 0.602;
  return font.size * (font.is_bold ? kBoldWidths : kRegularWidths)[character[0] - ' '] / 1000;
}

/// The bytes of the longest beginning that fits; at least one character.
size_t fitting_length(std::string_view text, double width, const Font& font) {
  size_t length = 0;
  while (length < text.size()) {
    const std::string_view character = first_character(text.substr(length));
    width -= character_width(character, font);
    if (width < -1e-6 && length > 0) break;
    length += character.size();
  }
  return length;
}

/// The last space up to `limit` that is not part of "8 × 8" or "O / sum"; failing that, the limit itself.
size_t break_before(std::string_view line, size_t limit) {
  for (size_t at = limit; at > 0; --at) {
    const auto binds = [&](std::string_view sign) {
      return line.substr(0, at).ends_with(sign) || line.substr(at + 1).starts_with(sign);
    };
    if (line[at] == ' ' && !binds("×") && !binds("/")) return at;
  }
  return limit;
}

}  // namespace

double text_width(std::string_view text, const Font& font) {
  double width = 0;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    width += character_width(character, font);
    text.remove_prefix(character.size());
  }
  return width;
}

std::vector<std::string> wrap(std::string_view text, double width, const Font& font) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view rest = text.substr(0, text.find('\n'));
    size_t length = fitting_length(rest, width, font);
    if (length < rest.size()) length = break_before(rest, length);
    lines.emplace_back(rest.substr(0, length));
    text.remove_prefix(length);
    if (text.starts_with(' ') || text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::string elide(std::string_view text, double width, const Font& font) {
  if (text_width(text, font) <= width) return std::string(text);
  return std::string(text.substr(0, fitting_length(text, width - font.size, font))) + "…";
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    result += printable_length(text) == 0 ? "\uFFFD" : character;
    text.remove_prefix(character.size());
  }
  return result;
}

std::string escape_markup(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    switch (c) {
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '&': result += "&amp;"; break;
      case '"': result += "&quot;"; break;
      default: result += c;
    }
  }
  return result;
}

std::string byte_count(uint64_t bytes) {
  return bytes != 0 && bytes % 1024 == 0 ? fmt::format("{} KiB", bytes / 1024) : fmt::format("{} B", bytes);
}

}  // namespace b200sim::visualize
