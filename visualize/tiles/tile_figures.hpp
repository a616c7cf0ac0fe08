// Figures that work for any tile. The course gives them the ladder's tiles, and `b200viz tile` a user's.
#pragma once

#include <string>

#include "visualize/tiles/tile_view.hpp"

namespace b200sim::visualize {

/// The TMA boxes, and where each lands.
Canvas copies_figure(const NamedTile& tile, std::string title);

/// The descriptor's start at each MMA.
Canvas moving_start_figure(const NamedTile& tile, std::string title);

/// How one MMA gets from its start to the rest of its operand.
Canvas strides_figure(const NamedTile& tile, uint32_t step, std::string title);

/// Where each 16-byte chunk of an atom is kept.
Canvas swizzle_figure(const NamedTile& tile, std::string title);

}  // namespace b200sim::visualize
