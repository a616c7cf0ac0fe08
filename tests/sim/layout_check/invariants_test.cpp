// Where errors end and warnings begin: kernels that come close to breaking an invariant, beside ones that do.
#include <gtest/gtest.h>

#include <functional>

#include "tests/sim/layout_check/rig.hpp"

namespace b200sim::check::test {
namespace {

const Tile kLeft{Major::k, Swizzle::b128, 128, 64, 2, AtomOrder::down, 1024};
const Tile kRight{Major::k, Swizzle::b128, 128, 64, 2, AtomOrder::down, 66560};
const Tile kWide{Major::mn, Swizzle::b128, 128, 128, 2, AtomOrder::down, 66560};
const Tile kStored{Major::k, Swizzle::none, 128, 64, 2, AtomOrder::down, 1024};

/// Four stages of an A with 32 rows, under an MMA of 128. Its padding is the stages after it.
std::string small_tiles(const From& b_from, uint32_t sbo) {
  Rig rig;
  for (int32_t stage = 0; stage < 4; ++stage) {
    rig.load(part_of(kLeft, 32, 64, stage * 4096), {.col = 64 * stage}, stage);
    rig.load(part_of(kRight, 128, 64, stage * 16384), {b_from.tensor, b_from.row, 64 * stage}, stage);
  }
  for (uint32_t step = 0; step < 16; ++step) {
    rig.mma(step_of(part_of(kLeft, 128, 64, step / 4 * 4096), step % 4, {.sbo = sbo}),
            step_of(part_of(kRight, 128, 64, step / 4 * 16384), step % 4));
  }
  return rig.codes();
}

TEST(Matrix, CoversOnlyTheRowsThatASmallTileHas) {
  EXPECT_EQ(small_tiles({.tensor = 1}, 1024), "");
  EXPECT_EQ(small_tiles({.tensor = 0, .row = 32}, 1024), "") << "B is the next rows of A's own tensor";
}

TEST(Matrix, IsBrokenEvenIfNoRepairIsFound) {
  EXPECT_EQ(small_tiles({.tensor = 1}, 512), "wrong-strides");
  EXPECT_EQ(small_tiles({.tensor = 1}, 2048), "wrong-strides");
}

std::string overhanging(bool reads_beginning) {
  Rig rig;
  rig.load(kLeft, {});
  rig.load(part_of(kLeft, 128, 64, kLeft.bytes()), {.tensor = 2});
  rig.load(kRight, {.tensor = 1});
  for (uint32_t step = 0; step < 4; ++step)
    rig.mma(step_of(part_of(kLeft, 128, 64, 8192), step), step_of(kRight, step));
  for (uint32_t step = 0; step < 4 && reads_beginning; ++step) rig.mma(step_of(kLeft, step), step_of(kRight, step), 0);
  return rig.codes();
}

TEST(Matrix, OverhangIsAnErrorOnlyIfTheTilesBeginningIsNeverRead) {
  EXPECT_EQ(overhanging(false), "wrong-start");
  EXPECT_EQ(overhanging(true), "wrong-start?");
}

/// Threads zero some rows of an MN-major B, and the MMAs take its first `steps` only.
std::string masked(uint32_t row_mask, uint32_t steps, const layout::TileValues& values = {}) {
  Rig rig;
  rig.load(kWide, {});
  for (uint32_t row = 0; row < kWide.rows; ++row) {
    if ((row_mask >> row % 32 & 1) == 0) continue;
    for (const uint32_t slice : {0, 1}) rig.store(kWide.start + slice * 16384 + row * 128, 128);
  }
  rig.store_tmem(0, 64);
  for (uint32_t step = 0; step < steps; ++step) rig.mma(in_tmem(8 * step), step_of(kWide, step, values));
  return rig.codes();
}

TEST(Matrix, MayHaveAnyRowsOverwrittenByThreads) {
  for (const uint32_t rows : {0x1U, 0x7U, 0x2U, 0xFF00U, 0x10000U, 0x2000007U, 0xFFFF0000U, 0x49249249U}) {
    for (const uint32_t steps : {3, 8}) EXPECT_EQ(masked(rows, steps), "") << std::hex << rows;
  }
  EXPECT_NE(masked(0x20, 8, {.lbo = 8192}), "");
}

/// A's first half is stored by threads. Other stores lie behind it and far from it, and no MMA reads those.
std::string half_stored(bool rest_is_copied_in, bool threads_read_what_adjoins) {
  Rig rig;
  const uint32_t half = kStored.bytes() / 2;
  rig.load(kRight, {.tensor = 1});
  rig.store(kStored.start - 512, 512 + half);
  rig.store(150 * 1024, 1024);
  if (rest_is_copied_in) rig.load_bytes(kStored.start + half, half);
  for (uint32_t step = 0; step < 4; ++step) rig.mma(step_of(kStored, step), step_of(kRight, step));
  if (threads_read_what_adjoins) rig.read(kStored.start - 512, 512);
  return rig.codes();
}

TEST(StoredTile, MayGoOnInBytesThatWereCopiedIn) { EXPECT_EQ(half_stored(true, false), ""); }

TEST(StoredTile, IsOnlyTheStoresThatAdjoinAndThatNothingElseReads) {
  EXPECT_EQ(half_stored(false, true), "");
  EXPECT_EQ(half_stored(false, false), "wrong-step?");
}

TEST(StoredTile, MayHavePaddingRowsOverItsOtherElements) {
  Rig rig;
  const Tile small = part_of(kStored, 64, 64);
  rig.load(kRight, {.tensor = 1});
  rig.store(small.start, small.bytes());
  for (uint32_t step = 0; step < 4; ++step) {
    MmaOperand a = step_of(small, step);
    a.rows = 128;
    rig.mma(a, step_of(kRight, step));
  }
  for (const machine::Finding& finding : rig.finish()) EXPECT_FALSE(finding.is_error()) << finding.message;
}

/// Two accumulators share one B, and only the first gets it wrong.
std::string shared_b(const std::function<MmaOperand(const Tile&, uint32_t)>& first_b) {
  Rig rig;
  const Tile a = part_of(kLeft, 128, 128);
  const Tile b = part_of(kRight, 128, 128);
  rig.load(a, {});
  rig.load(b, {.tensor = 1});
  for (uint32_t step = 0; step < 8; ++step) rig.mma(step_of(a, step), first_b(b, step));
  for (uint32_t step = 0; step < 8; ++step) rig.mma(step_of(a, step), step_of(b, step), 0);
  return rig.codes();
}

TEST(Steps, AnotherAccumulatorsReadsExcuseNoBrokenInvariant) {
  EXPECT_EQ(shared_b([](const Tile& b, uint32_t step) { return step_of(b, step); }), "");
  EXPECT_EQ(shared_b([](const Tile& b, uint32_t) { return step_of(b, 0); }), "stale-step");
  EXPECT_EQ(shared_b([](const Tile& b, uint32_t step) { return step_of(part_of(b, 128, 128, 32), step); }),
            "wrong-start");
}

std::string wide_steps(const std::vector<uint32_t>& b_steps) {
  Rig rig;
  rig.load(kWide, {});
  rig.store_tmem(0, 64);
  for (uint32_t step = 0; step < b_steps.size(); ++step) rig.mma(in_tmem(8 * step), step_of(kWide, b_steps[step]));
  return rig.codes();
}

TEST(Steps, LeavingAKOutIsAWarningButAddingOneInItsPlaceIsAnError) {
  EXPECT_EQ(wide_steps({0, 2, 4, 6}), "skipped-step?");
  EXPECT_EQ(wide_steps({0, 0, 0, 0}), "stale-step");
  EXPECT_EQ(wide_steps({0, 0, 1, 1}), "stale-step?");
}

}  // namespace
}  // namespace b200sim::check::test
