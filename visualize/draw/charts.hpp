// Axes, bar charts and swim lanes.
#pragma once

#include <string>
#include <vector>

#include "visualize/draw/canvas.hpp"

namespace b200sim::visualize {

struct Range {
  double low = 0;
  double high = 1;

  double length() const { return high - low; }
};

/// Round values within the range, about `count` of them.
std::vector<double> round_ticks(Range range, double count);

/// A rectangle with a value range along each side; y grows upwards.
struct Plot {
  Box box;
  Range xs;
  Range ys = {};

  double x(double value) const { return box.x + (value - xs.low) / xs.length() * box.w; }
  double y(double value) const { return box.bottom() - (value - ys.low) / ys.length() * box.h; }
  Point at(double x_value, double y_value) const { return {x(x_value), y(y_value)}; }
};

/// Ticks and a title; the ticks are round values unless given. Returns the bottom.
double x_axis(Canvas& canvas, const Plot& plot, std::string_view title, std::vector<double> ticks = {});
void y_axis(Canvas& canvas, const Plot& plot, std::string_view title, std::vector<double> ticks = {},
            bool grid_lines = true);

struct Bar {
  double value = 0;
  Color color = kGrey;
  std::string text;  ///< written at its end
};

struct BarGroup {
  std::string name;
  std::vector<Bar> bars;
};

/// Horizontal bars from zero, a group under a group. Returns the bottom.
double bar_chart(Canvas& canvas, double top, const std::vector<BarGroup>& groups, std::string_view axis_title,
                 double bar_height = 16);

struct Span {
  Range time;
  Color color = kGrey;
  std::string label;        ///< shown if it fits; shorter forms may follow, each after a tab
  bool is_waiting = false;  ///< drawn as a thin line
};

struct Lane {
  std::string name;
  std::vector<Span> spans = {};
};

struct LaneArrow {
  size_t from = 0;
  size_t to = 0;
  Range time;  ///< when it leaves and when it lands
};

/// Where `swim_lanes` has put things.
struct LaneFrame {
  Plot plot;
  size_t lanes = 0;

  Box lane(size_t index) const { return plot.box.rows(index, 1, lanes).inset(0, 3); }
};

inline constexpr double kLaneNameWidth = 132;

/// Lanes over a common time axis; spans are cut to `window`. The axis is left to the caller.
LaneFrame swim_lanes(Canvas& canvas, double top, const std::vector<Lane>& lanes, Range window, double lane_height = 32,
                     const std::vector<LaneArrow>& arrows = {});

}  // namespace b200sim::visualize
