// A tile from sim/layout, placed on a canvas.
#pragma once

#include <string>

#include "sim/layout/tile_plan.hpp"
#include "visualize/draw/widgets.hpp"

namespace b200sim::visualize {

inline constexpr const char* kFromLayoutModel = "Computed by b200sim's layout model.";
inline constexpr const char* kWithAddresses = "Computed by b200sim's layout model. Addresses and strides are in bytes.";

/// Some rows and columns of a tile.
struct Region {
  uint32_t row = 0;
  uint32_t col = 0;
  uint32_t rows = 0;
  uint32_t cols = 0;

  bool operator==(const Region&) const = default;
  bool contains(layout::TileElement e) const { return e.row - row < rows && e.col - col < cols; }
};

struct NamedTile {
  /// The tile must have no `tile_problems`.
  NamedTile(std::string name, Color color, const layout::Tile& tile)
      : name(std::move(name)), color(color), tile(tile), plan(layout::plan_tile(tile)) {}

  /// What one MMA reads.
  Region step(uint32_t index) const;
  uint32_t address(uint32_t row, uint32_t col) const { return layout::tile_address(tile, {row, col}); }
  /// "128 × 128, K-major, no swizzle"
  std::string description() const;

  std::string name;
  Color color;
  layout::Tile tile;
  layout::TilePlan plan;
};

/// The tile's first `rows` and `cols` fill the box.
struct TileView {
  TileView(const NamedTile& tile, const Box& box) : TileView(tile, box, tile.tile.rows, tile.tile.cols) {}
  TileView(const NamedTile& tile, const Box& box, uint32_t rows, uint32_t cols)
      : tile(tile), box(box), rows(rows), cols(cols) {}

  /// Cut to what is shown.
  Box at(const Region& region) const;
  Box atom(uint32_t down, uint32_t across) const;
  uint32_t atoms_down() const { return rows / tile.plan.atom_rows; }
  uint32_t atoms_across() const { return cols / tile.plan.atom_cols; }

  void draw_atoms(Canvas& canvas) const;
  /// Braces above and to the left, with the extents and the MMA's names for them.
  void draw_extents(Canvas& canvas) const;

  const NamedTile& tile;
  Box box;
  uint32_t rows, cols;
};

/// "8–15", or "8" for a single one.
std::string index_range(uint64_t first, uint64_t count);

/// "no swizzle", "128B swizzle"
std::string swizzle_phrase(layout::Swizzle swizzle);

}  // namespace b200sim::visualize
