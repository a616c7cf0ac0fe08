#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/layout/tile_plan.hpp"

// Judges someone's own descriptor values by the addresses that they produce, so an ignored field is never wrong.
namespace b200sim::layout {

/// In bytes. What is left out is taken to be right.
struct TileValues {
  std::optional<uint32_t> lbo;
  std::optional<uint32_t> sbo;
  std::optional<uint32_t> step;  ///< within a run of steps: see TilePlan::steps_per_run
  std::optional<Swizzle> swizzle;
};

struct Misread {
  uint32_t step = 0;
  TileElement wanted;
  uint32_t wanted_address = 0;
  std::optional<TileElement> fetched;  ///< nothing when the address is outside the tile
  uint32_t fetched_address = 0;
};

struct Correction {
  std::string field;  ///< "LBO", "SBO", "step" or "swizzle"
  uint32_t given = 0;
  uint32_t fits = 0;  ///< bytes; for the swizzle its span, or 0 for none
  std::string hint;   ///< the likely slip, if one explains the value
};

struct TileVerdict {
  std::optional<Misread> first_misread;
  uint32_t misread_elements = 0;
  std::vector<Correction> corrections;
  bool fits_other_order = false;  ///< the values are wrong here, but right for the other order of atoms

  bool fits() const { return !first_misread; }
};

/// The descriptor of one step under these values, cut to its fields as an encoder would.
SmemDescriptor step_descriptor(const TilePlan& plan, const TileValues& values, uint32_t step);

TileVerdict judge_tile(const Tile& tile, const TileValues& values);

/// The confusion that would turn `fits` into `given` (units, mostly), or "".
std::string likely_slip(uint32_t given, uint32_t fits, uint32_t element_bytes);

/// A swizzle as a number: its span in bytes, or 0 for none.
constexpr uint32_t swizzle_bytes(Swizzle swizzle) { return swizzle == Swizzle::none ? 0 : span_bytes(swizzle); }

}  // namespace b200sim::layout
