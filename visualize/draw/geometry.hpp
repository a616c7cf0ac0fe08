#pragma once

#include <cstddef>

namespace b200sim::visualize {

/// In pixels; y grows downwards.
struct Point {
  double x = 0;
  double y = 0;

  Point moved(double dx, double dy) const { return {x + dx, y + dy}; }
};

inline Point midpoint(Point a, Point b) { return {(a.x + b.x) / 2, (a.y + b.y) / 2}; }

struct Box {
  double x = 0;
  double y = 0;
  double w = 0;
  double h = 0;

  double right() const { return x + w; }
  double bottom() const { return y + h; }
  Point center() const { return {x + w / 2, y + h / 2}; }
  Point north() const { return {x + w / 2, y}; }
  Point south() const { return {x + w / 2, y + h}; }
  Point west() const { return {x, y + h / 2}; }
  Point east() const { return {x + w, y + h / 2}; }

  Box moved(double dx, double dy) const { return {x + dx, y + dy, w, h}; }
  Box inset(double dx, double dy) const { return {x + dx, y + dy, w - 2 * dx, h - 2 * dy}; }
  /// `count` of `total` equal columns, from `first` on.
  Box columns(double first, double count, double total) const {
    return {x + w * first / total, y, w * count / total, h};
  }
  Box rows(double first, double count, double total) const { return {x, y + h * first / total, w, h * count / total}; }
  Box cell(size_t row, size_t column, size_t row_total, size_t column_total) const {
    return rows(row, 1, row_total).columns(column, 1, column_total);
  }

  bool overlaps(const Box& other) const {
    return x < other.right() && other.x < right() && y < other.bottom() && other.y < bottom();
  }
};

inline Box box_around(Point center, double w, double h) { return {center.x - w / 2, center.y - h / 2, w, h}; }

}  // namespace b200sim::visualize
