#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/sim/layout_check/rig.hpp"

namespace b200sim::check::test {
namespace {

class Dice {
 public:
  explicit Dice(uint32_t seed) : engine_(seed) {}

  uint32_t below(uint32_t limit) { return engine_() % limit; }

  Tile tile(uint32_t element_bytes, uint32_t k_extent) {
    for (;;) {
      const auto major = static_cast<Major>(below(2));
      const layout::TileElement extent = layout::element_of(major, 8 << below(5), k_extent);
      const Tile tile{major,         static_cast<Swizzle>(below(5)),  extent.row, extent.col,
                      element_bytes, static_cast<AtomOrder>(below(2))};
      if (tile_problems(tile).empty()) return tile;
    }
  }

  std::vector<uint32_t> order(uint32_t count) {
    std::vector<uint32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    if (below(2) == 0) std::ranges::shuffle(numbers, engine_);
    return numbers;
  }

 private:
  std::mt19937 engine_;
};

/// A two-stage pipeline over blocks of K. Each operand takes its blocks in its own order; both take their steps in the
/// same one, and may stop short of a tile's end.
std::string random_pipeline(uint32_t seed) {
  constexpr uint32_t kBlocks = 4;
  Dice dice(seed);
  Rig rig;
  rig.family = static_cast<layout::DescriptorFormat>(dice.below(2));
  const uint32_t bytes = 1 << dice.below(rig.family == layout::DescriptorFormat::wgmma ? 2 : 3);
  const uint32_t steps = 2 << dice.below(3);
  const uint32_t k_extent = steps * layout::kMmaKBytes / bytes;
  std::array tiles = {dice.tile(bytes, k_extent), dice.tile(bytes, k_extent)};
  const std::array blocks = {dice.order(kBlocks), dice.order(kBlocks)};
  const bool a_is_stored = dice.below(3) == 0;
  const bool share_a_barrier = dice.below(2) == 0;
  for (uint32_t block = 0; block < kBlocks; ++block) {
    for (const uint32_t side : {0, 1}) {
      Tile& tile = tiles[side];
      tile.start = 1024 + (2 * (block % 2) + side) * 32768;
      const layout::TileElement first = layout::element_of(tile.major, 128 * side, blocks[side][block] * k_extent);
      if (side == 0 && a_is_stored) {
        rig.store(tile.start, tile.bytes());
      } else {
        rig.load(tile, {side, static_cast<int32_t>(first.row), static_cast<int32_t>(first.col)},
                 2 * block + (share_a_barrier ? 0 : side));
      }
    }
    for (const uint32_t step : dice.order(steps - dice.below(2))) {
      rig.mma(step_of(tiles[0], step), step_of(tiles[1], step));
    }
  }
  return rig.codes();
}

TEST(Random, CorrectPipelinesAreSilent) {
  for (uint32_t seed = 0; seed < 300; ++seed) EXPECT_EQ(random_pipeline(seed), "") << "seed " << seed;
}

TEST(Random, AWildDescriptorGetsAFindingOrNoneButNeverACrash) {
  size_t findings = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    Dice dice(seed);
    Rig rig;
    Tile tile = dice.tile(2, 64);
    for (uint32_t slot = 0; slot < 3; ++slot) {
      tile.start = 1024 + slot * tile.bytes();
      rig.load(tile, {.tensor = slot % 2, .row = -8}, slot);
    }
    rig.store(1024 + 16 * dice.below(256), 16 * dice.below(256));
    const auto wild = [&] {
      MmaOperand operand = step_of(tile, dice.below(4));
      layout::SmemDescriptor& d = operand.descriptor;
      for (uint32_t* field : {&d.start, &d.lbo, &d.sbo}) {
        if (dice.below(4) == 0) *field = 16 * dice.below(2 << dice.below(14));
      }
      if (dice.below(8) == 0) d.base_offset = dice.below(8);
      if (dice.below(8) == 0) operand.major = static_cast<Major>(dice.below(2));
      return operand;
    };
    for (int step = 0; step < 8; ++step) rig.mma(wild(), wild(), 256 * dice.below(2));
    findings += rig.finish().size();
  }
  EXPECT_GT(findings, 200U);
}

}  // namespace
}  // namespace b200sim::check::test
