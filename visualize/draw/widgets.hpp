// The small parts that most figures are made of.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "sim/layout/bit_field.hpp"
#include "visualize/draw/canvas.hpp"

namespace b200sim::visualize {

enum class Side { top, bottom, left, right };

/// A tinted, outlined rectangle with a label: a tile, a buffer, a cell.
void block(Canvas& canvas, const Box& box, Color fill, std::string_view label = {}, const Font& font = kBody);

/// A rounded one, for a step or an agent: a bold name over a few words.
void card(Canvas& canvas, const Box& box, Color color, std::string_view name, std::string_view detail = {});

/// The inner lines of a grid, and its outline.
void grid(Canvas& canvas, const Box& box, uint32_t rows, uint32_t columns, const Stroke& inner = {kMuted, 0.5});

/// A square brace along one side of a box, with a label.
void brace(Canvas& canvas, const Box& box, Side side, std::string_view label, const Font& font = kNote);

/// Where a descriptor's start points.
void start_dot(Canvas& canvas, Point at);

struct LegendEntry {
  enum class Mark { swatch, start_dot, line, dashed_line, arrow };
  Color color;
  std::string label;
  Mark mark = Mark::swatch;
};

/// Runs to the right and wraps. Returns the bottom.
double legend(Canvas& canvas, Point corner, const std::vector<LegendEntry>& entries, double width = kWidth);

struct Table {
  std::vector<std::string> header;
  /// A letter for each column: l or r for left or right; in upper case for monospace.
  std::string format;
  std::vector<std::vector<std::string>> rows = {};
  double row_height = 26;
  double gap = 22;  ///< between columns
};

/// Columns are as wide as their text. Returns the box of each row after the header.
std::vector<Box> draw_table(Canvas& canvas, Point corner, const Table& table);

/// A word's bits, highest first, with each field's name and bit range. Returns each field's box.
std::vector<Box> bit_fields(Canvas& canvas, const Box& box, uint64_t bits, uint32_t bit_count,
                            std::span<const layout::BitField> fields);

}  // namespace b200sim::visualize
