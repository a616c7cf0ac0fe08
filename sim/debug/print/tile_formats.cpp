// A tile as text, as a NumPy array and as a picture.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/debug/print/tile.hpp"
#include "sim/host/files.hpp"

namespace b200sim::debug {
namespace {

std::string cell_text(const Tile& tile, double value) {
  if (tile.type.kind == NumberType::Kind::floating) return float_text(value);
  return tile.type.kind == NumberType::Kind::bits ? tile.type.text(static_cast<uint64_t>(value))
                                                  : fmt::format("{:.0f}", value);
}

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char character : text) {
    if (character == '<' || character == '&') {
      safe += character == '<' ? "&lt;" : "&amp;";
    } else if (character != '`') {
      safe += character;
    }
  }
  return safe;
}

/// White at 0, deepening to blue at -1 and to orange at 1.
uint32_t colour_of(double share) {
  constexpr uint32_t kNegative = 0x0072B2;
  constexpr uint32_t kPositive = 0xD55E00;
  constexpr double kShades = 32;
  const double strength = std::ceil(std::abs(share) * kShades) / kShades;
  uint32_t mixed = 0;
  for (const int shift : {0, 8, 16}) {
    mixed |= (255 - static_cast<uint32_t>((255 - ((share < 0 ? kNegative : kPositive) >> shift & 255)) * strength))
             << shift;
  }
  return mixed;
}

}  // namespace

std::string as_text(const Tile& tile) {
  constexpr size_t kFew = 8;
  constexpr size_t kMany = 512;
  std::string text = tile.title;
  const bool is_single = tile.values.size() == 1 && !tile.has_chosen_rows && !tile.has_chosen_columns;
  text += is_single ? " = " + cell_text(tile, tile.values[0]) + '\n' : "\n";
  for (const std::string& note : tile.notes) text += "  " + note + '\n';
  if (is_single) return text;
  const size_t rows = std::min(tile.rows.size(), tile.has_chosen_rows ? kMany : kFew);
  const size_t columns = std::min(tile.columns.size(), tile.has_chosen_columns ? kMany : kFew);
  std::vector<std::string> cells;
  cells.reserve((rows + 1) * columns);
  for (size_t column = 0; column < columns; ++column) cells.push_back(std::to_string(tile.columns[column]));
  for (size_t index = 0; index < rows * columns; ++index)
    cells.push_back(cell_text(tile, tile.at(index / columns, index % columns)));
  const size_t width = std::ranges::max(cells, {}, &std::string::size).size() + 2;
  const std::string corner = tile.row_name + " \\ " + tile.column_name;
  for (size_t row = 0; row <= rows; ++row) {
    text += fmt::format("{:>{}} |", row == 0 ? corner : std::to_string(tile.rows[row - 1]),
                        std::max<size_t>(corner.size(), 6));
    for (size_t column = 0; column < columns; ++column)
      text += fmt::format("{:>{}}", cells[row * columns + column], width);
    text += '\n';
  }
  if (rows < tile.rows.size() || columns < tile.columns.size()) {
    text +=
        fmt::format("That is {} x {} of {} x {}; choose others with `{} FIRST..LAST` and `columns FIRST..LAST`.\n",
                    rows, columns, tile.rows.size(), tile.columns.size(), tile.row_name == "lane" ? "lanes" : "rows");
  }
  return text;
}

std::string as_npy(const Tile& tile) {
  const bool is_float = tile.type.kind == NumberType::Kind::floating;
  const char* float_type = tile.type.bits == 64 ? "f8" : "f4";
  const char* type = is_float ? float_type : "i8";
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}, {}), }}", type,
                                   tile.rows.size(), tile.columns.size());
  // After 10 bytes of preamble, the header fills up 128.
  header.resize(117, ' ');
  std::string file = std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + '\n';
  const auto append = [&](auto value) { file.append(reinterpret_cast<const char*>(&value), sizeof value); };
  for (const double value : tile.values) {
    if (!is_float) {
      append(static_cast<int64_t>(std::min(value, 0x1.fffffffffffffp62)));
    } else if (tile.type.bits == 64) {
      append(value);
    } else {
      append(static_cast<float>(value));
    }
  }
  return file;
}

std::string as_svg(const Tile& tile) {
  constexpr size_t kLongestSide = 1024;
  constexpr size_t kLeft = 70;
  constexpr uint32_t kNan = 0x1B1F24;
  const size_t rows = tile.rows.size();
  const size_t columns = tile.columns.size();
  if (std::max(rows, columns) > kLongestSide) {
    throw CommandError(fmt::format(
        "a picture has at most {0} x {0} elements, and this is {1} x {2}; give `shape`, `rows` or `columns`",
        kLongestSide, rows, columns));
  }
  const size_t side = std::clamp<size_t>(768 / std::max(rows, columns), 2, 24);
  const size_t top = 76 + 18 * tile.notes.size();
  double largest = 0;
  for (const double value : tile.values) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;

  std::string body;
  const auto write = [&](size_t x, size_t y, const std::string& words, const char* style = "") {
    body += fmt::format("<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, y, style, escaped(words));
  };
  write(16, 26, tile.title, R"( font-size="16" font-weight="bold")");
  for (size_t index = 0; index < tile.notes.size(); ++index) write(16, 46 + 18 * index, tile.notes[index]);
  write(kLeft, top - 24, tile.column_name);
  write(16, top - 6, tile.row_name);
  const size_t label_step = std::bit_ceil(40 / side);
  for (size_t column = 0; column < columns; column += label_step)
    write(kLeft + column * side, top - 6, std::to_string(tile.columns[column]));
  for (size_t row = 0; row < rows; row += label_step)
    write(kLeft - 6, top + row * side + 10, std::to_string(tile.rows[row]), R"( text-anchor="end")");
  std::map<uint32_t, std::string> paths;  // by colour
  for (size_t index = 0; index < tile.values.size(); ++index) {
    const double value = tile.values[index];
    const uint32_t colour =
        std::isnan(value) ? kNan : colour_of(value == 0 ? 0 : std::clamp(value / largest, -1.0, 1.0));
    paths[colour] +=
        fmt::format("M{0} {1}h{2}v{2}h-{2}z", kLeft + index % columns * side, top + index / columns * side, side);
  }
  for (const auto& [colour, path] : paths) body += fmt::format("<path fill=\"#{:06x}\" d=\"{}\"/>\n", colour, path);
  body += fmt::format("<path fill=\"none\" stroke=\"#57606a\" d=\"M{0} {1}h{2}v{3}h-{2}z\"/>\n", kLeft, top,
                      columns * side, rows * side);
  const size_t bottom = top + rows * side + 16;
  const std::array<std::pair<uint32_t, std::string>, 4> legend{{{colour_of(-1), float_text(-largest)},
                                                                {colour_of(0), "0"},
                                                                {colour_of(1), float_text(largest)},
                                                                {kNan, "NaN, or unwritten"}}};
  for (size_t index = 0; index < legend.size(); ++index) {
    body += fmt::format("<path fill=\"#{:06x}\" stroke=\"#57606a\" d=\"M{} {}h14v14h-14z\"/>\n", legend[index].first,
                        kLeft + 110 * index, bottom);
    write(kLeft + 110 * index + 20, bottom + 12, legend[index].second);
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" "
      "font-size=\"12\" shape-rendering=\"crispEdges\">\n<rect width=\"100%\" height=\"100%\" "
      "fill=\"white\"/>\n{2}</svg>\n",
      std::max<size_t>(kLeft + columns * side + 30, 720), bottom + 30, body);
}

void write_whole_file(const std::string& path, const std::string& content) {
  if (const std::error_code error = host::write_file(path, content))
    throw CommandError(fmt::format("cannot write {}: {}", path, error.message()));
}

}  // namespace b200sim::debug
