#include "sim/machine/footprint.hpp"

#include <gmock/gmock.h>

namespace b200sim::machine {
namespace {

using ::testing::ElementsAre;
using ::testing::Pair;

/// A box of 16-bit elements, from a tensor of 100 columns and 10 rows whose rows are 256 bytes apart.
BulkCopy box_at(int32_t column, int32_t row, uint32_t columns, uint32_t rows, layout::Swizzle swizzle = {}) {
  BulkCopy copy{.map = layout::TensorMap{.data_type = 1,
                                         .rank = 2,
                                         .base = 0x10000,
                                         .dims = {100, 10},
                                         .strides = {2, 256},
                                         .box = {columns, rows},
                                         .swizzle = swizzle},
                .coordinates = {column, row},
                .shared = 2048};
  measure_box(copy);
  return copy;
}

std::vector<std::pair<uint64_t, uint64_t>> global_ranges(const BulkCopy& copy) {
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
  CopyFootprint(copy).for_each_global_range([&](uint64_t start, uint64_t bytes) { ranges.emplace_back(start, bytes); });
  return ranges;
}

TEST(Footprint, ACopyTouchesOnlyWhatIsInsideItsTensor) {
  EXPECT_THAT(global_ranges(box_at(-8, -1, 16, 3)), ElementsAre(Pair(0x10000, 16), Pair(0x10100, 16)));
  BulkCopy corner = box_at(96, 9, 16, 4);
  EXPECT_THAT(global_ranges(corner), ElementsAre(Pair(0x109C0, 8)));
  corner.direction = BulkCopy::Direction::store;  // which writes whole chunks
  EXPECT_THAT(global_ranges(corner), ElementsAre(Pair(0x109C0, 16)));
  EXPECT_FALSE(CopyFootprint(corner).is_wholly_inside_tensor());
  EXPECT_TRUE(CopyFootprint(box_at(80, 6, 16, 4)).is_wholly_inside_tensor());
}

TEST(Footprint, RowsThatAdjoinAreOneRange) {
  BulkCopy copy = box_at(0, 2, 128, 4);
  copy.map->dims[0] = 128;
  EXPECT_THAT(global_ranges(copy), ElementsAre(Pair(0x10200, 1024)));
}

TEST(Footprint, RowsChunksAndCoordinatesAgree) {
  const BulkCopy copy = box_at(8, 1, 24, 8, layout::Swizzle::b64);  // rows of 48 bytes, 64 apart
  const CopyFootprint footprint(copy);
  std::vector<SharedAddress> from_rows;
  footprint.for_each_row([&](const CopyFootprint::Row& row) {
    for (uint32_t byte = 0; byte < copy.row_bytes; byte += 16) {
      from_rows.push_back(layout::swizzled(copy.swizzle(), row.shared + byte));
      EXPECT_THAT(footprint.coordinates_at(from_rows.back()), ElementsAre(8 + byte / 2, row.coordinates[1], 0, 0, 0));
    }
  });
  std::vector<SharedAddress> chunks;
  footprint.for_each_shared_chunk(copy.shared, [&](SharedAddress address) { chunks.push_back(address); });
  EXPECT_EQ(chunks.size(), 24);
  EXPECT_THAT(chunks, testing::UnorderedElementsAreArray(from_rows));
}

TEST(Footprint, ABlockScaledMmaReadsItsScalesAndWritesD) {
  const Mma mma{.instruction = {.m = 128, .n = 64},
                .a = {.type = layout::ElementType::e2m1, .rows = 128, .is_packed = true},
                .b = {.type = layout::ElementType::e2m1, .rows = 64, .is_packed = true},
                .d = {0, 32},
                .d_columns = 64,
                .scale_block = 16,
                .a_scales = {0, 4},
                .b_scales = {4, 2}};
  const TensorCoreFootprint footprint(mma, 0);
  std::vector<std::tuple<uint32_t, uint32_t, bool>> ranges;
  for (const auto& range : footprint.tmem()) ranges.emplace_back(range.first_column, range.columns, range.writes());
  EXPECT_THAT(ranges, ElementsAre(std::tuple(0, 4, false), std::tuple(4, 2, false), std::tuple(32, 64, true)));
  EXPECT_EQ(footprint.shared_bytes(), (128 + 64) * 64 / 2);
}

}  // namespace
}  // namespace b200sim::machine
