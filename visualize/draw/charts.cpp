#include "visualize/draw/charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "visualize/draw/widgets.hpp"

namespace b200sim::visualize {
namespace {

std::string tick_text(double value) {
  const std::string digits = fmt::format("{:.10g}", std::abs(value));
  return value < 0 ? "−" + digits : digits;
}

/// Labels wait until the arrows are drawn, so as to keep clear of them.
using SpanLabels = std::vector<std::pair<Box, const Span*>>;

void draw_spans(Canvas& canvas, const Plot& plot, const Box& lane, const std::vector<Span>& spans, SpanLabels& labels) {
  std::map<Color, std::vector<Box>> by_color;
  for (const Span& span : spans) {
    const double left = plot.x(std::max(span.time.low, plot.xs.low));
    const double right = plot.x(std::min(span.time.high, plot.xs.high));
    if (right <= left) continue;
    // A hair of paper separates neighbours; a span too short to see gets a sliver.
    Box box{left, lane.y, std::max(right - left - (right - left > 4 ? 1 : 0), 0.8), lane.h};
    if (span.is_waiting) {
      labels.emplace_back(box.moved(0, -3), &span);
      box = {box.x, lane.bottom() - 5, box.w, 3};
    } else {
      labels.emplace_back(box, &span);
    }
    std::vector<Box>& boxes = by_color[span.color];
    if (!boxes.empty() && box.w < 2 && boxes.back().y == box.y && box.x >= boxes.back().x &&
        box.x <= boxes.back().right() + 0.3) {
      boxes.back().w = std::max(boxes.back().w, box.right() - boxes.back().x);
    } else {
      boxes.push_back(box);
    }
  }
  for (const auto& [color, boxes] : by_color) {
    for (const Box& box : boxes) canvas.fill(box, color);
  }
}

void draw_span_labels(Canvas& canvas, const SpanLabels& labels) {
  for (const auto& [box, span] : labels) {
    const Font font = span->is_waiting ? Font{11, kMuted} : kSmall;
    for (std::string_view rest = span->label; !rest.empty();) {
      const std::string_view form = rest.substr(0, rest.find('\t'));
      const auto fits = [&](const Box& place) { return canvas.label_if_it_fits(place, form, font); };
      if (fits(box) || fits(box.columns(0, 1, 2)) || fits(box.columns(1, 1, 2))) break;
      if (form == rest && canvas.label_if_it_fits(box.inset(-1, 0), form, Font{10.5, font.color})) break;
      rest.remove_prefix(std::min(rest.size(), form.size() + 1));
    }
  }
}

}  // namespace

std::vector<double> round_ticks(Range range, double count) {
  const double rough = range.length() / count;
  if (!std::isfinite(rough) || rough <= 0) return {range.low};
  double step = std::pow(10, std::floor(std::log10(rough)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    if (step * 1.2 < rough) step *= factor;
  }
  std::vector<double> ticks;
  const double first = std::ceil(range.low / step - 1e-9);
  for (int i = 0; i < 4 * count && (first + i) * step <= range.high + step * 1e-9; ++i)
    ticks.push_back((first + i) * step);
  return ticks;
}

double x_axis(Canvas& canvas, const Plot& plot, std::string_view title, std::vector<double> ticks) {
  if (ticks.empty()) ticks = round_ticks(plot.xs, std::max(3.0, plot.box.w / 90));
  const double y = plot.box.bottom();
  canvas.rule({plot.box.x, y}, {plot.box.right(), y}, kThin);
  for (const double tick : ticks) {
    canvas.rule({plot.x(tick), y}, {plot.x(tick), y + 5}, kThin);
    canvas.text({plot.x(tick), y + 15}, tick_text(tick), kTick.centered());
  }
  return canvas.text({plot.box.center().x, y + 35}, title, kNote.centered()).bottom();
}

void y_axis(Canvas& canvas, const Plot& plot, std::string_view title, std::vector<double> ticks, bool grid_lines) {
  if (ticks.empty()) ticks = round_ticks(plot.ys, std::max(3.0, plot.box.h / 55));
  double left = plot.box.x;
  for (const double tick : ticks) {
    canvas.rule({plot.box.x - 5, plot.y(tick)}, {grid_lines ? plot.box.right() : plot.box.x, plot.y(tick)},
                grid_lines ? kHairline : kThin);
    left = std::min(left, canvas.text({plot.box.x - 8, plot.y(tick)}, tick_text(tick), kTick.flush_right()).x);
  }
  canvas.text({left - 15, plot.box.center().y}, title, kNote.vertical());
}

double bar_chart(Canvas& canvas, double top, const std::vector<BarGroup>& groups, std::string_view axis_title,
                 double bar_height) {
  constexpr double kGap = 10;
  constexpr Font kName{13};
  double name_width = 0;
  double text_room = 0;
  double largest = 1e-9;
  double height = kGap / 2;
  for (const BarGroup& group : groups) {
    name_width = std::max(name_width, text_width(group.name, kName));
    height += group.bars.size() * bar_height + kGap;
    for (const Bar& bar : group.bars) {
      largest = std::max(largest, bar.value);
      text_room = std::max(text_room, text_width(bar.text, kSmall));
    }
  }
  const Plot plot{{name_width + 12, top, kWidth - name_width - text_room - 22, height}, {0, largest}};
  for (const double tick : round_ticks(plot.xs, plot.box.w / 90)) {
    canvas.rule({plot.x(tick), top}, {plot.x(tick), plot.box.bottom()}, {kWash, 1.5});
  }
  double y = top + kGap / 2;
  for (const BarGroup& group : groups) {
    canvas.text({0, y + group.bars.size() * bar_height / 2}, group.name, kName);
    for (const Bar& bar : group.bars) {
      const Box box{plot.box.x, y, plot.x(bar.value) - plot.box.x, bar_height - 1};
      canvas.fill(box, bar.color);
      canvas.text(box.east().moved(6, 0), bar.text, kSmall);
      y += bar_height;
    }
    y += kGap;
  }
  return x_axis(canvas, plot, axis_title);
}

LaneFrame swim_lanes(Canvas& canvas, double top, const std::vector<Lane>& lanes, Range window, double lane_height,
                     const std::vector<LaneArrow>& arrows) {
  constexpr Font kName = Font{13}.flush_right();
  const LaneFrame frame{{{kLaneNameWidth, top, kWidth - kLaneNameWidth, lanes.size() * lane_height}, window},
                        lanes.size()};
  SpanLabels labels;
  for (size_t i = 0; i < lanes.size(); ++i) canvas.fill(frame.lane(i), kWash.tint(0.7));
  for (size_t i = 0; i < lanes.size(); ++i) {
    const Point anchor = frame.lane(i).west().moved(-10, 0);
    const size_t split = lanes[i].name.find('\n');
    const auto fitted = [&](const std::string& name, const Font& font) { return elide(name, kLaneNameWidth, font); };
    if (split == std::string::npos) {
      canvas.text(anchor, fitted(lanes[i].name, kName), kName);
    } else {
      constexpr Font kSecond = Font{11, kMuted}.flush_right();
      canvas.text(anchor.moved(0, -6), fitted(lanes[i].name.substr(0, split), kName), kName);
      canvas.text(anchor.moved(0, 7.5), fitted(lanes[i].name.substr(split + 1), kSecond), kSecond);
    }
    draw_spans(canvas, frame.plot, frame.lane(i), lanes[i].spans, labels);
  }
  for (const LaneArrow& arrow : arrows) {
    const Box from = frame.lane(arrow.from);
    const Box to = frame.lane(arrow.to);
    const bool down = arrow.to > arrow.from;
    canvas.arrow({{frame.plot.x(arrow.time.low), down ? from.bottom() - 4 : from.y + 4},
                  {frame.plot.x(arrow.time.high), down ? to.y + 4 : to.bottom() - 4}},
                 {kInk, 1});
  }
  draw_span_labels(canvas, labels);
  return frame;
}

}  // namespace b200sim::visualize
