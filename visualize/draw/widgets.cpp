#include "visualize/draw/widgets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace b200sim::visualize {

void block(Canvas& canvas, const Box& box, Color fill, std::string_view label, const Font& font) {
  canvas.fill(box, fill);
  canvas.frame(box);
  if (!label.empty()) canvas.label(box, label, font);
}

void card(Canvas& canvas, const Box& box, Color color, std::string_view name, std::string_view detail) {
  canvas.rounded(box, color.light(), {color, 1.5});
  const double name_height = kBody.line_height() * wrap(name, box.w - 8, kBody.bold()).size();
  const double detail_height = kSmall.line_height() * wrap(detail, box.w - 10, kSmall).size();
  const double top = box.center().y - (name_height + detail_height) / 2;
  canvas.label({box.x + 3, top, box.w - 6, std::min(name_height, box.h - detail_height)}, name, kBody.bold());
  canvas.paragraph({box.x + 5, top + name_height}, box.w - 10, detail, kSmall.centered());
}

void grid(Canvas& canvas, const Box& box, uint32_t rows, uint32_t columns, const Stroke& inner) {
  for (uint32_t row = 1; row < rows; ++row) {
    const double y = box.rows(row, 1, rows).y;
    canvas.rule({box.x, y}, {box.right(), y}, inner);
  }
  for (uint32_t column = 1; column < columns; ++column) {
    const double x = box.columns(column, 1, columns).x;
    canvas.rule({x, box.y}, {x, box.bottom()}, inner);
  }
  canvas.frame(box);
}

void brace(Canvas& canvas, const Box& box, Side side, std::string_view label, const Font& font) {
  const bool horizontal = side == Side::top || side == Side::bottom;
  const double sign = side == Side::top || side == Side::left ? -1 : 1;
  const auto out = [&](Point point, double by) {
    return horizontal ? point.moved(0, sign * by) : point.moved(sign * by, 0);
  };
  const Point first =
      sign < 0 ? Point{box.x, box.y} : Point{horizontal ? box.x : box.right(), horizontal ? box.bottom() : box.y};
  const Point last = horizontal ? first.moved(box.w, 0) : first.moved(0, box.h);
  const Point from = horizontal ? first.moved(1, 0) : first.moved(0, 1);
  const Point to = horizontal ? last.moved(-1, 0) : last.moved(0, -1);
  canvas.line({out(from, 4), out(from, 9), out(to, 9), out(to, 4)});
  if (side == Side::right) {
    canvas.text(out(midpoint(from, to), 15), label, font);
  } else {
    canvas.text(out(midpoint(from, to), 20), label, horizontal ? font.centered() : font.vertical());
  }
}

void start_dot(Canvas& canvas, Point at) { canvas.dot(at, 5.5, kHighlight, kPen); }

double legend(Canvas& canvas, Point corner, const std::vector<LegendEntry>& entries, double width) {
  constexpr double kRow = 22;
  constexpr Font kFont{13};
  Point at = corner.moved(0, kRow / 2);
  for (const LegendEntry& entry : entries) {
    const bool is_line = entry.mark != LegendEntry::Mark::swatch && entry.mark != LegendEntry::Mark::start_dot;
    const double mark_width = is_line ? 26 : 14;
    const std::string label = elide(entry.label, width - mark_width - 6, kFont);
    if (at.x + mark_width + 6 + text_width(label, kFont) > corner.x + width) at = {corner.x, at.y + kRow};
    switch (entry.mark) {
      case LegendEntry::Mark::swatch: block(canvas, {at.x, at.y - 7, 14, 14}, entry.color); break;
      case LegendEntry::Mark::start_dot: start_dot(canvas, at.moved(7, 0)); break;
      case LegendEntry::Mark::line: canvas.line({at, at.moved(mark_width, 0)}, {entry.color, 2.5}); break;
      case LegendEntry::Mark::dashed_line: canvas.line({at, at.moved(mark_width, 0)}, {entry.color, 1.5, true}); break;
      case LegendEntry::Mark::arrow: canvas.arrow({at, at.moved(mark_width, 0)}, {entry.color, 1.5}); break;
    }
    at.x = canvas.text(at.moved(mark_width + 6, 0), label, kFont).right() + 20;
  }
  return at.y + kRow / 2;
}

std::vector<Box> draw_table(Canvas& canvas, Point corner, const Table& table) {
  constexpr Font kHeaderFont = kNote.bold();
  const auto cell_font = [&](size_t column) { return std::isupper(table.format[column]) ? kCode : Font{13}; };
  std::vector<double> edges{corner.x};
  for (size_t column = 0; column < table.header.size(); ++column) {
    double width = text_width(table.header[column], kHeaderFont);
    for (const auto& row : table.rows) width = std::max(width, text_width(row[column], cell_font(column)));
    edges.push_back(edges.back() + width + table.gap);
  }
  Box box{corner.x, corner.y, edges.back() - corner.x, table.row_height};
  const auto draw_row = [&](const std::vector<std::string>& cells, bool is_header) {
    for (size_t column = 0; column < cells.size(); ++column) {
      const Font font = is_header ? kHeaderFont : cell_font(column);
      if (std::tolower(table.format[column]) == 'r') {
        canvas.text({edges[column + 1] - table.gap / 2, box.center().y}, cells[column], font.flush_right());
      } else {
        canvas.text({edges[column] + table.gap / 2, box.center().y}, cells[column], font);
      }
    }
    canvas.line({{box.x, box.bottom()}, {box.right(), box.bottom()}}, is_header ? kThin : kHairline);
  };
  draw_row(table.header, true);
  std::vector<Box> boxes;
  for (const auto& row : table.rows) {
    box.y += table.row_height;
    draw_row(row, false);
    boxes.push_back(box);
  }
  return boxes;
}

std::vector<Box> bit_fields(Canvas& canvas, const Box& box, uint64_t bits, uint32_t bit_count,
                            std::span<const layout::BitField> fields) {
  canvas.fill(box, kWash);
  std::vector<Box> boxes;
  for (const layout::BitField& field : fields) {
    boxes.push_back(box.columns(bit_count - 1 - field.high(), field.width, bit_count));
    canvas.fill(boxes.back(), field.raw(bits) == 0 ? kPaper : kHighlight.medium());
  }
  grid(canvas, box, 1, bit_count, kHairline);
  for (uint32_t bit = 0; bit < bit_count; ++bit) {
    const bool set = (bits >> bit & 1) != 0;
    canvas.label(box.columns(bit_count - 1 - bit, 1, bit_count), set ? "1" : "0", set ? kCode.bold() : kCode.in(kGrey));
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    const layout::BitField& field = fields[i];
    canvas.frame(boxes[i], kPen);
    const std::string range =
        field.width == 1 ? fmt::format("{}", field.low) : fmt::format("{}–{}", field.high(), field.low);
    canvas.text(boxes[i].south().moved(0, 12), range, Font{11, kMuted}.centered());
    const Font font = Font{13}.bold();
    if (text_width(field.name, font) + 4 <= boxes[i].w) {
      canvas.text(boxes[i].north().moved(0, -12), field.name, font.centered());
    } else {
      canvas.text(boxes[i].north().moved(0, -6 - text_width(field.name, font) / 2), field.name, font.vertical());
    }
  }
  return boxes;
}

}  // namespace b200sim::visualize
