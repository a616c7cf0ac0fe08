// A swizzled tile off its pattern's boundary, with threads that swizzle it by address or by row number.
#include <gtest/gtest.h>

#include "tests/sim/layout_check/rig.hpp"

namespace b200sim::check::test {
namespace {

using AccessKind = machine::MemoryAccess::Kind;

enum class Use { load_after_copy, store_before_copy, store_before_mma };

/// Lanes go down a column of chunks, or along the rows.
void access_tile(Rig& rig, AccessKind kind, const Tile& tile, bool by_row, bool along_rows) {
  for (uint32_t turn = 0; turn < 8; ++turn) {
    machine::PerLane<uint64_t> addresses{};
    for (uint32_t lane = 0; lane < addresses.size(); ++lane) {
      const uint32_t offset = along_rows ? 512 * turn + 16 * lane : 128 * lane + 16 * turn;
      addresses[lane] =
          by_row ? tile.start + swizzled(tile.swizzle, offset) : swizzled(tile.swizzle, tile.start + offset);
    }
    rig.access(kind, addresses);
  }
}

bool warns(Use use, uint32_t offset, bool by_row, bool along_rows) {
  const Tile tile{Major::k, Swizzle::b128, 32, 64, 2, AtomOrder::down, 1024 + offset};
  Rig rig;
  if (use == Use::load_after_copy) rig.load(tile, {});
  access_tile(rig, use == Use::load_after_copy ? AccessKind::read : AccessKind::write, tile, by_row, along_rows);
  if (use == Use::store_before_copy) rig.copy_out(tile);
  if (use == Use::store_before_mma) rig.mma({.home = MmaOperand::Home::registers, .rows = 64}, step_of(tile, 0));
  return rig.codes().find("misaligned-tile?") != std::string::npos;
}

TEST(Alignment, IsAWarningOnlyIfThreadsMaySwizzleByRow) {
  for (const Use use : {Use::load_after_copy, Use::store_before_copy, Use::store_before_mma}) {
    for (const bool along_rows : {false, true}) {
      for (uint32_t offset = 0; offset < 1024; offset += 128) {
        SCOPED_TRACE(testing::Message() << static_cast<int>(use) << " at " << offset << (along_rows ? ", along" : ""));
        EXPECT_EQ(warns(use, offset, true, along_rows), offset != 0);
        EXPECT_EQ(warns(use, offset, false, along_rows), offset == 512);
      }
    }
  }
}

}  // namespace
}  // namespace b200sim::check::test
