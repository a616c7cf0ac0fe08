#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "visualize/draw/color.hpp"
#include "visualize/draw/geometry.hpp"
#include "visualize/draw/text.hpp"

namespace b200sim::visualize {

struct Stroke {
  Color color = kInk;
  double width = 1;
  bool dashed = false;
};

inline constexpr Stroke kHairline{kRule, 1};
inline constexpr Stroke kThin{kMuted, 1};
inline constexpr Stroke kPen{kInk, 1.5};
inline constexpr Stroke kBoldPen{kInk, 2.2};
inline constexpr Stroke kDashed{kMuted, 1.2, true};

/// The width that a figure draws in: with its margins, that of a README's column.
inline constexpr double kWidth = 840;

/// One figure: a light card with a title that states the idea, a subtitle, a body and a footer that says where the
/// numbers come from. The body's origin is (0, 0); the card grows to hold what is drawn.
class Canvas {
 public:
  Canvas(std::string title, std::string subtitle, std::string footer, double width = kWidth);

  /// One line, its middle at the height of `anchor`. Returns the room it takes.
  Box text(Point anchor, std::string_view line, const Font& font = kBody);
  /// Wrapped, from its top left corner down. Returns the bottom.
  double paragraph(Point corner, double width, std::string_view words, const Font& font = kBody);
  /// Centred in the box, wrapped if need be. Text that does not fit is one of `problems`.
  void label(const Box& box, std::string_view words, const Font& font = kBody);
  /// One centred line, or nothing.
  bool label_if_it_fits(const Box& box, std::string_view line, const Font& font = kSmall);
  /// Text on a patch of paper, which may lie over lines.
  Box pill(Point center, std::string_view line, const Font& font = kSmall.bold());

  void fill(const Box& box, Color color);
  void frame(const Box& box, const Stroke& stroke = kThin);
  void rounded(const Box& box, Color color, const Stroke& stroke, double radius = 6);
  void dot(Point center, double radius, Color color, const Stroke& stroke = {kInk, 1.2});
  void polygon(const std::vector<Point>& corners, Color color);
  /// A line that text must keep clear of.
  void line(const std::vector<Point>& points, const Stroke& stroke = kThin);
  /// A line that text may lie on, such as a grid's.
  void rule(Point from, Point to, const Stroke& stroke = kHairline);
  void arrow(std::vector<Point> points, const Stroke& stroke = kPen);

  const std::string& title() const { return title_; }
  double bottom() const { return bottom_; }

  /// Text that overlaps other text, is crossed by a line, spills out of its box or leaves the card.
  std::vector<std::string> problems() const;
  std::string svg() const;

 private:
  struct PlacedText {
    Box box;
    std::string content;
    bool on_patch = false;
  };
  /// Consecutive shapes of one style share a <path>, which keeps the files small.
  struct Shape {
    std::string attributes;
    std::string path;
  };

  void add_shape(std::string attributes, const std::string& path);
  void cover(const Box& box);
  bool is_clear_of_text(const Box& box) const;
  bool is_clear_of_lines(const Box& box) const;

  std::string title_, subtitle_, footer_;
  double width_;
  double bottom_ = 0;
  std::vector<Shape> shapes_;
  std::string text_elements_;  ///< drawn last, so that nothing hides them
  std::vector<PlacedText> texts_;
  std::vector<std::pair<Point, Point>> segments_;
  std::vector<std::string> problems_;
};

/// Points along a cubic Bézier curve.
std::vector<Point> bezier(Point from, Point control1, Point control2, Point to);

/// A bow from one point to another that stands `height` to the left of the way (up, going right).
std::vector<Point> bow(Point from, Point to, double height);

/// Leaves and arrives vertically.
std::vector<Point> s_curve(Point from, Point to);

}  // namespace b200sim::visualize
