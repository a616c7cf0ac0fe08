#include "visualize/tiles/tile_view.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace b200sim::visualize {

Region NamedTile::step(uint32_t index) const {
  const uint32_t first = plan.steps[index].first_k;
  return tile.major == layout::Major::k ? Region{0, first, tile.rows, plan.k_per_step}
                                        : Region{first, 0, plan.k_per_step, tile.cols};
}

std::string NamedTile::description() const {
  return fmt::format("{} × {}, {}, {}", tile.rows, tile.cols, to_string(tile.major), swizzle_phrase(tile.swizzle));
}

Box TileView::at(const Region& region) const {
  return box.rows(region.row, std::min(region.rows, rows - region.row), rows)
      .columns(region.col, std::min(region.cols, cols - region.col), cols);
}

Box TileView::atom(uint32_t down, uint32_t across) const {
  return box.cell(down, across, atoms_down(), atoms_across());
}

void TileView::draw_atoms(Canvas& canvas) const {
  // Lines closer than this would only grey the tile out.
  constexpr double kFinest = 4;
  grid(canvas, box, box.h / atoms_down() < kFinest ? 1 : atoms_down(),
       box.w / atoms_across() < kFinest ? 1 : atoms_across());
}

void TileView::draw_extents(Canvas& canvas) const {
  const bool k_major = tile.tile.major == layout::Major::k;
  const auto extent = [](uint32_t shown, uint32_t total, std::string_view unit, bool is_k) {
    return fmt::format("{}{} {} ({})", shown < total ? fmt::format("first {} of ", shown) : "", total, unit,
                       is_k ? "k, summed over" : "m or n");
  };
  brace(canvas, box, Side::top, extent(cols, tile.tile.cols, "columns", k_major));
  brace(canvas, box, Side::left, extent(rows, tile.tile.rows, "rows", !k_major));
}

std::string index_range(uint64_t first, uint64_t count) {
  return count == 1 ? fmt::format("{}", first) : fmt::format("{}–{}", first, first + count - 1);
}

std::string swizzle_phrase(layout::Swizzle swizzle) {
  return fmt::format("{} swizzle", swizzle == layout::Swizzle::none ? "no" : to_string(swizzle));
}

}  // namespace b200sim::visualize
