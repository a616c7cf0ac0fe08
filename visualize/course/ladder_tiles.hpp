// The ladder's tiles, for the figures that need no trace. A test holds them against the kernels' own descriptors.
#pragma once

#include "sim/layout/tmem.hpp"
#include "visualize/tiles/tile_view.hpp"

namespace b200sim::visualize {

inline constexpr uint32_t kTileSize = 128;
inline constexpr uint32_t kWarpLanes = layout::first_lane_of_warp(1);
inline constexpr const char* kSchematic = "A schematic: nothing is to scale.";

inline NamedTile k_major_tile(std::string name, Color color, layout::Swizzle swizzle = layout::Swizzle::none) {
  return {std::move(name), color, {layout::Major::k, swizzle, kTileSize, kTileSize}};
}

inline NamedTile q_tile(layout::Swizzle swizzle = layout::Swizzle::none) { return k_major_tile("Q", kQ, swizzle); }

inline NamedTile v_tile(layout::Swizzle swizzle = layout::Swizzle::none) {
  return {"V", kV, {layout::Major::mn, swizzle, kTileSize, kTileSize}};
}

}  // namespace b200sim::visualize
