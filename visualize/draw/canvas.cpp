#include "visualize/draw/canvas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace b200sim::visualize {
namespace {

constexpr double kMargin = 28;
constexpr double kOverhang = 20;  // how far into the margin a tick label may reach
constexpr Font kTitleFont = Font{21}.bold();
constexpr Font kSubtitleFont{14.5, kMuted};
constexpr Font kFooterFont{11.5, kMuted};

std::string pixels(double value) { return fmt::format("{}", std::round(value * 10) / 10 + 0.0); }
std::string css(Color color) { return fmt::format("#{:06x}", color.rgb); }

std::string paint(std::optional<Color> fill, const std::optional<Stroke>& stroke) {
  std::string attributes = fmt::format(R"(fill="{}")", fill ? css(*fill) : "none");
  if (!stroke) return attributes;
  attributes += fmt::format(R"( stroke="{}")", css(stroke->color));
  if (stroke->width != 1) attributes += fmt::format(R"( stroke-width="{}")", pixels(stroke->width));
  if (stroke->dashed) attributes += R"( stroke-dasharray="5 4")";
  return attributes;
}

std::string box_path(const Box& box) {
  return fmt::format("M{0} {1}H{2}V{3}H{0}z", pixels(box.x), pixels(box.y), pixels(box.right()), pixels(box.bottom()));
}

std::string rounded_path(const Box& box, double radius) {
  const double r = std::min({radius, box.w / 2, box.h / 2});
  return fmt::format(
      "M{0} {1}h{2}a{4} {4} 0 0 1 {4} {4}v{3}a{4} {4} 0 0 1 -{4} {4}h-{2}a{4} {4} 0 0 1 -{4} -{4}v-{3}"
      "a{4} {4} 0 0 1 {4} -{4}z",
      pixels(box.x + r), pixels(box.y), pixels(box.w - 2 * r), pixels(box.h - 2 * r), pixels(r));
}

std::string points_path(const std::vector<Point>& points) {
  std::string path;
  for (const Point& point : points) {
    path += fmt::format("{}{} {}", path.empty() ? 'M' : ' ', pixels(point.x), pixels(point.y));
  }
  return path;
}

std::string text_element(Point anchor, std::string_view line, const Font& font) {
  const double to_baseline = font.size * 0.35;
  std::string element = font.is_vertical
                            ? fmt::format(R"svg(<text transform="translate({} {})rotate(-90)")svg",
                                          pixels(anchor.x + to_baseline), pixels(anchor.y))
                            : fmt::format(R"(<text x="{}" y="{}")", pixels(anchor.x), pixels(anchor.y + to_baseline));
  if (font.size != kSmall.size) element += fmt::format(R"( font-size="{}")", pixels(font.size));
  if (font.color != kInk) element += fmt::format(R"( fill="{}")", css(font.color));
  // A reader without Arial or its like gets a wider font, in which a long line would run out of its box.
  if (const double width = text_width(line, font); width > 60)
    element += fmt::format(R"( textLength="{:.0f}" lengthAdjust="spacingAndGlyphs")", width);
  std::string classes;
  if (font.align != Align::left) classes += font.align == Align::center ? " c" : " r";
  if (font.is_bold) classes += " b";
  if (font.is_mono) classes += " m";
  if (!classes.empty()) element += fmt::format(R"( class="{}")", classes.substr(1));
  return fmt::format("{}>{}</text>\n", element, escape_markup(line));
}

bool crosses(Point from, Point to, const Box& box) {
  double enter = 0;
  double leave = 1;
  const auto clip = [&](double start, double delta, double low, double high) {
    if (delta == 0) return start > low && start < high;
    enter = std::max(enter, std::min((low - start) / delta, (high - start) / delta));
    leave = std::min(leave, std::max((low - start) / delta, (high - start) / delta));
    return enter < leave;
  };
  return clip(from.x, to.x - from.x, box.x, box.right()) && clip(from.y, to.y - from.y, box.y, box.bottom());
}

double distance(Point a, Point b) { return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)); }

}  // namespace

Canvas::Canvas(std::string title, std::string subtitle, std::string footer, double width)
    : title_(std::move(title)), subtitle_(std::move(subtitle)), footer_(std::move(footer)), width_(width) {}

Box Canvas::text(Point anchor, std::string_view line, const Font& font) {
  const double length = text_width(line, font);
  Box box = font.is_vertical ? box_around(anchor, font.size, length) : box_around(anchor, length, font.size);
  if (font.align != Align::center) box.x += font.align == Align::left ? length / 2 : -length / 2;
  if (line.empty()) return box;
  text_elements_ += text_element(anchor, line, font);
  texts_.push_back({box, std::string(line)});
  cover(box);
  return box;
}

double Canvas::paragraph(Point corner, double width, std::string_view words, const Font& font) {
  const double x = corner.x + (font.align == Align::center ? width / 2 : 0);
  for (const std::string& line : wrap(words, width, font)) {
    text({x, corner.y + font.line_height() / 2}, line, font);
    corner.y += font.line_height();
  }
  return corner.y;
}

void Canvas::label(const Box& box, std::string_view words, const Font& font) {
  const double width = box.w - 2;
  const double height = wrap(words, width, font).size() * font.line_height();
  if (height - (font.line_height() - font.size) > box.h) problems_.push_back(fmt::format("'{}' spills out", words));
  paragraph({box.x + 1, box.center().y - height / 2}, width, words, font.centered());
}

bool Canvas::label_if_it_fits(const Box& box, std::string_view line, const Font& font) {
  const Box needed = box_around(box.center(), text_width(line, font), font.size);
  if (needed.w + 3 > box.w || needed.h > box.h || !is_clear_of_text(needed) || !is_clear_of_lines(needed)) return false;
  text(box.center(), line, font.centered());
  return true;
}

Box Canvas::pill(Point center, std::string_view line, const Font& font) {
  const Box patch = box_around(center, text_width(line, font) + 12, font.size + 7);
  text_elements_ += fmt::format("<path {} d=\"{}\"/>\n", paint(kPaper, kThin), rounded_path(patch, patch.h / 2));
  text_elements_ += text_element(center, line, font.centered());
  texts_.push_back({patch, std::string(line), true});
  cover(patch);
  return patch;
}

void Canvas::fill(const Box& box, Color color) {
  add_shape(paint(color, std::nullopt), box_path(box));
  cover(box);
}

void Canvas::frame(const Box& box, const Stroke& stroke) {
  add_shape(paint(std::nullopt, stroke), box_path(box));
  cover(box);
}

void Canvas::rounded(const Box& box, Color color, const Stroke& stroke, double radius) {
  add_shape(paint(color, stroke), rounded_path(box, radius));
  cover(box);
}

void Canvas::dot(Point center, double radius, Color color, const Stroke& stroke) {
  add_shape(paint(color, stroke),
            fmt::format("M{0} {1}a{2} {2} 0 1 0 0 -.1z", pixels(center.x - radius), pixels(center.y), pixels(radius)));
  cover(box_around(center, 2 * radius, 2 * radius));
}

void Canvas::polygon(const std::vector<Point>& corners, Color color) {
  add_shape(paint(color, std::nullopt), points_path(corners) + "z");
  for (const Point& corner : corners) cover({corner.x, corner.y});
}

void Canvas::line(const std::vector<Point>& points, const Stroke& stroke) {
  add_shape(paint(std::nullopt, stroke), points_path(points));
  for (size_t i = 0; i < points.size(); ++i) {
    if (i > 0) segments_.emplace_back(points[i - 1], points[i]);
    cover({points[i].x, points[i].y});
  }
}

void Canvas::rule(Point from, Point to, const Stroke& stroke) {
  add_shape(paint(std::nullopt, stroke), points_path({from, to}));
}

void Canvas::arrow(std::vector<Point> points, const Stroke& stroke) {
  const Point tip = points.back();
  const double head = 4.5 + 2.4 * stroke.width;
  while (points.size() > 1 && distance(points.back(), tip) < head) points.pop_back();
  const double length = distance(points.back(), tip);
  if (length == 0) return;
  const double dx = (tip.x - points.back().x) / length * head;
  const double dy = (tip.y - points.back().y) / length * head;
  const Point neck = tip.moved(-dx, -dy);
  points.push_back(neck);
  line(points, stroke);
  polygon({tip, neck.moved(dy * 0.42, -dx * 0.42), neck.moved(-dy * 0.42, dx * 0.42)}, stroke.color);
}

bool Canvas::is_clear_of_text(const Box& box) const {
  return std::ranges::none_of(texts_, [&](const PlacedText& text) { return text.box.overlaps(box); });
}

bool Canvas::is_clear_of_lines(const Box& box) const {
  return std::ranges::none_of(segments_, [&](const auto& line) { return crosses(line.first, line.second, box); });
}

std::vector<std::string> Canvas::problems() const {
  std::vector<std::string> found = problems_;
  for (size_t i = 0; i < texts_.size(); ++i) {
    const PlacedText& text = texts_[i];
    const Box ink = text.box.inset(0.2, 0.6);
    if (ink.x < -kOverhang || ink.right() > width_ + kOverhang || ink.y < -kOverhang / 2) {
      found.push_back(fmt::format("'{}' leaves the card", text.content));
    }
    for (size_t j = 0; j < i; ++j) {
      if (!ink.overlaps(texts_[j].box.inset(0.2, 0.6))) continue;
      found.push_back(fmt::format("'{}' overlaps '{}'", text.content, texts_[j].content));
    }
    if (!text.on_patch && !is_clear_of_lines(ink)) {
      found.push_back(fmt::format("a line crosses '{}'", text.content));
    }
  }
  return found;
}

std::string Canvas::svg() const {
  std::string captions;
  double y = kMargin - 6;
  const auto add_caption = [&](const std::string& words, const Font& font, double gap_after) {
    for (const std::string& line : wrap(words, width_, font)) {
      captions += text_element({kMargin, y + font.line_height() / 2}, line, font);
      y += font.line_height();
    }
    y += gap_after;
  };
  add_caption(title_, kTitleFont, 4);
  add_caption(subtitle_, kSubtitleFont, 22);
  const double body_top = std::ceil(y);
  y = body_top + bottom_ + 20;
  add_caption(footer_, kFooterFont, 16);

  const Box card{0, 0, std::ceil(width_ + 2 * kMargin), std::ceil(y)};
  std::string out = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" )"
      R"(font-family="Arial,Helvetica,'Liberation Sans',sans-serif" font-size="{2}" fill="{3}" stroke-linejoin="round">)"
      "\n<title>{4}</title>\n<style>text{{white-space:pre}}.c{{text-anchor:middle}}.r{{text-anchor:end}}"
      ".b{{font-weight:700}}.m{{font-family:Menlo,'DejaVu Sans Mono',Consolas,monospace}}</style>\n"
      "<path {5} d=\"{6}\"/>\n{7}<g transform=\"translate({8} {9})\">\n",
      card.w, card.h, kSmall.size, css(kInk), escape_markup(title_), paint(kPaper, kHairline),
      rounded_path(card.inset(0.5, 0.5), 10), captions, kMargin, body_top);
  for (const Shape& shape : shapes_) out += fmt::format("<path {} d=\"{}\"/>\n", shape.attributes, shape.path);
  return out + text_elements_ + "</g>\n</svg>\n";
}

void Canvas::add_shape(std::string attributes, const std::string& path) {
  if (shapes_.empty() || shapes_.back().attributes != attributes) shapes_.push_back({std::move(attributes), {}});
  shapes_.back().path += path;
}

void Canvas::cover(const Box& box) { bottom_ = std::max(bottom_, box.bottom()); }

std::vector<Point> bezier(Point from, Point control1, Point control2, Point to) {
  constexpr int kPieces = 20;
  std::vector<Point> points;
  for (int i = 0; i <= kPieces; ++i) {
    const double t = 1.0 * i / kPieces;
    const double u = 1 - t;
    const auto mix = [&](double a, double b, double c, double d) {
      return u * u * u * a + 3 * u * u * t * b + 3 * u * t * t * c + t * t * t * d;
    };
    points.push_back({mix(from.x, control1.x, control2.x, to.x), mix(from.y, control1.y, control2.y, to.y)});
  }
  return points;
}

std::vector<Point> bow(Point from, Point to, double height) {
  const double scale = height * 4 / 3 / std::max(distance(from, to), 1.0);
  const double dx = (to.y - from.y) * scale;
  const double dy = (from.x - to.x) * scale;
  const Point along{(to.x - from.x) / 8, (to.y - from.y) / 8};
  return bezier(from, from.moved(dx + along.x, dy + along.y), to.moved(dx - along.x, dy - along.y), to);
}

std::vector<Point> s_curve(Point from, Point to) {
  const double middle = (from.y + to.y) / 2;
  return bezier(from, {from.x, middle}, {to.x, middle}, to);
}

}  // namespace b200sim::visualize
