#include <gtest/gtest.h>

#include <set>
#include <tuple>

#include "sim/layout/canonical.hpp"
#include "sim/layout/tmem.hpp"

namespace b200sim::layout {
namespace {

TEST(Swizzle, IsItsOwnInverseStaysInItsRowAndRepeatsWithItsPattern) {
  for (uint32_t mode = 0; mode <= static_cast<uint32_t>(Swizzle::b128_atom64); ++mode) {
    const auto swizzle = static_cast<Swizzle>(mode);
    for (uint32_t address = 0; address < 4096; ++address) {
      const uint32_t moved = swizzled(swizzle, address);
      ASSERT_EQ(swizzled(swizzle, moved), address);
      ASSERT_EQ(moved / span_bytes(swizzle), address / span_bytes(swizzle));
      ASSERT_EQ(swizzled(swizzle, address + pattern_bytes(swizzle)), moved + pattern_bytes(swizzle));
    }
  }
}

TEST(Swizzle, SpreadsEachColumnOfAnAtomOverAllBanks) {
  for (const Swizzle swizzle : {Swizzle::none, Swizzle::b32, Swizzle::b64, Swizzle::b128}) {
    for (uint32_t column = 0; column < span_bytes(swizzle); column += kChunkBytes) {
      std::set<uint32_t> banks;
      for (uint32_t row = 0; row < 8; ++row)
        banks.insert(bank_of(swizzled(swizzle, row * span_bytes(swizzle) + column)));
      EXPECT_EQ(banks.size(), 8U) << to_string(swizzle) << " at byte " << column;
    }
  }
}

TEST(Swizzle, WiderAtomsMoveWholePieces) {
  EXPECT_EQ(swizzled(Swizzle::b128_atom32, 3 * 128 + 20), 3 * 128 + 96 + 20U);
  EXPECT_EQ(swizzled(Swizzle::b128_atom32_flip8, 128), 128 + 32 + 8U);
  EXPECT_EQ(swizzled(Swizzle::b128_atom64, 128 + 40), 128 + 64 + 40U);
}

TEST(Canonical, SwizzlesTheAbsoluteAddress) {
  EXPECT_EQ(operand_address({.start = 1056, .sbo = 1024, .swizzle = Swizzle::b128}, Major::k, 2, 9, 3), 2230U);
  EXPECT_EQ(operand_address({.start = 1024, .lbo = 16384, .sbo = 1024, .swizzle = Swizzle::b128}, Major::mn, 2, 70, 10),
            18732U);
}

TEST(Canonical, BaseOffsetMovesThePatternWithTheTile) {
  const SmemDescriptor aligned{.start = 1024, .sbo = 1024, .swizzle = Swizzle::b128};
  const SmemDescriptor moved{.start = 1024 + 384, .sbo = 1024, .base_offset = 3, .swizzle = Swizzle::b128};
  for (uint32_t row = 0; row < 16; ++row) {
    EXPECT_EQ(operand_address(moved, Major::k, 2, row, 8), operand_address(aligned, Major::k, 2, row, 8) + 384);
  }
}

TEST(Canonical, AStrideIsUsedExactlyWhenItChangesAnAddress) {
  for (const Swizzle swizzle : {Swizzle::none, Swizzle::b32, Swizzle::b64, Swizzle::b128, Swizzle::b128_atom32}) {
    for (const Major major : {Major::k, Major::mn}) {
      for (const uint32_t bytes : {1, 2, 4}) {
        for (uint32_t extent = 8; extent <= 256; extent += 8) {
          if (major == Major::mn && (bytes == 4) != (swizzle == Swizzle::b128_atom32)) continue;
          const auto last = [&](uint32_t lbo, uint32_t sbo) {
            return operand_address({0, lbo, sbo, 0, swizzle}, major, bytes, extent - 1, kMmaKBytes / bytes - 1);
          };
          ASSERT_EQ(uses_lbo(swizzle, major, bytes, extent), last(0, 0) != last(1024, 0));
          ASSERT_EQ(uses_sbo(swizzle, major, bytes, extent), last(0, 0) != last(0, 1024));
        }
      }
    }
  }
}

TEST(Tmem, AnAddressIsALaneAboveAColumn) {
  EXPECT_EQ(decode_tmem_address(0x00600110), (TmemAddress{96, 272}));
  EXPECT_EQ(encode(TmemAddress{96, 272}), 0x00600110U);
}

TEST(Tmem, EveryShapeCoversARectangleOnce) {
  using enum TmemShape;
  for (const TmemShape shape : {s32x32b, s16x64b, s16x128b, s16x256b, s16x32bx2}) {
    for (uint32_t repeats = 1; repeats <= max_repeats(shape); repeats *= 2) {
      const uint32_t registers = repeats * registers_per_repeat(shape);
      const uint32_t lanes = shape == s32x32b ? 32 : 16;
      std::set<uint32_t> cells;
      for (uint32_t thread = 0; thread < 32; ++thread) {
        for (uint32_t reg = 0; reg < registers; ++reg) {
          TmemAddress cell = tmem_cell(shape, thread, reg);
          if (shape == s16x32bx2 && thread >= 16) cell.column += registers;
          ASSERT_LT(cell.lane, lanes);
          ASSERT_LT(cell.column, 32 * registers / lanes);
          cells.insert(encode(cell));
        }
      }
      EXPECT_EQ(cells.size(), 32 * registers) << to_string(shape) << ".x" << repeats;
    }
  }
}

TEST(Tmem, EveryAccumulatorElementHasItsOwnCell) {
  constexpr uint32_t kN = 32;
  for (const auto& [cta_group, rows] : {std::pair(1, 64U), {1, 128U}, {2, 128U}, {2, 256U}}) {
    std::set<std::tuple<uint32_t, uint32_t, uint32_t>> cells;
    for (uint32_t index = 0; index < rows * kN; ++index) {
      const AccumulatorCell cell = accumulator_cell(cta_group, rows, kN, index / kN, index % kN);
      ASSERT_LT(cell.lane, kTmemLanes);
      cells.emplace(cell.cta, cell.lane, cell.column);
    }
    EXPECT_EQ(cells.size(), rows * kN);
  }
  EXPECT_EQ(accumulator_cell(1, 64, kN, 17, 5), (AccumulatorCell{0, 33, 5}));
  EXPECT_EQ(accumulator_cell(2, 128, kN, 70, 20), (AccumulatorCell{1, 70, 4}));
  EXPECT_EQ(accumulator_cell(2, 256, kN, 130, 20), (AccumulatorCell{1, 2, 20}));
}

}  // namespace
}  // namespace b200sim::layout
