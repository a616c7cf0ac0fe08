// The log and the summary compress a launch's accesses, and must lose no byte and add none.
#include "sim/check/global/range_summary.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "sim/check/global/grid_races.hpp"

namespace b200sim::check {
namespace {

constexpr uint64_t kStart = 1 << 20;
constexpr uint32_t kWarps = 4;

/// Logs loads by one instruction.
class Loads {
 public:
  Loads() {
    logger_.reset(kWarps);
    logger_.log().blocks = {{}};
  }

  void add(uint16_t warp, uint64_t base, uint32_t rows, uint32_t row_bytes, int64_t pitch) {
    std::vector<ByteRun> runs;
    for (uint32_t row = 0; row < rows; ++row) {
      runs.push_back({row * pitch, row_bytes, 1});
      for (uint32_t byte = 0; byte < row_bytes; ++byte) touched.insert(base + row * pitch + byte);
    }
    logger_.add(
        {.access = {.site = {0, warp, 1, &op_}, .warp = warp, .done = {warp, 0}}, .allocation = kStart, .base = base},
        runs);
  }
  const AccessLog& log() { return logger_.log(); }
  std::vector<machine::GlobalRange> ranges() { return summarise({&log(), 1}).ranges; }

  std::set<uint64_t> touched;

 private:
  machine::Op op_;
  AccessLogger logger_;
};

TEST(RangeSummary, HasExactlyTheBytesThatWereTouched) {
  for (uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
    Loads loads;
    for (int loop = pick(1, 6); loop > 0; --loop) {
      const int rows = pick(1, 4);
      const int row_bytes = 4 * pick(1, 3);
      const int pitch = 8 * pick(-4, 4);
      const int step = 4 * pick(-8, 8);
      const int warp_step = pick(0, 1);
      const uint64_t base = kStart + 1024 + 4 * pick(0, 16);
      for (int turn = 0, turns = pick(1, 6); turn < turns; ++turn)
        loads.add(turn * warp_step % kWarps, base + turn * step, rows, row_bytes, pitch);
    }
    std::set<uint64_t> summarised;
    for (const machine::GlobalRange& range : loads.ranges()) {
      range.for_each_run([&](uint64_t begin, uint64_t end) {
        while (begin < end) summarised.insert(begin++);
      });
    }
    ASSERT_EQ(summarised, loads.touched) << "seed " << seed;
  }
}

TEST(RangeSummary, TilesOfAMatrixBecomeOneRange) {
  constexpr uint32_t kPitch = 256;
  Loads loads;
  for (uint32_t tile_row = 0; tile_row < 4; ++tile_row) {
    for (uint32_t tile = 0; tile < 6; ++tile) loads.add(0, kStart + tile_row * 8 * kPitch + tile * 32, 8, 32, kPitch);
  }
  EXPECT_EQ(loads.log().records.size(), 4);
  EXPECT_EQ(loads.log().runs.size(), 8);
  const std::vector<machine::GlobalRange> ranges = loads.ranges();
  ASSERT_EQ(ranges.size(), 1);
  EXPECT_EQ(std::tuple(ranges[0].begin, ranges[0].bytes, ranges[0].stride, ranges[0].count),
            std::tuple(kStart, 192, kPitch, 32));
}

TEST(RangeSummary, ALogThatIsTooLargeIsGivenUpWithAWarning) {
  const machine::Kernel kernel;
  const machine::Launch launch{.kernel = &kernel};
  Loads loads;
  for (uint64_t load = 0; load < 30'000; ++load) loads.add(0, kStart + 2 * load * load, 1, 1, 0);
  for (const uint64_t mebibytes : {1, 8}) {
    GridRaces grid(mebibytes);
    grid.add(loads.log());
    machine::LaunchResult result;
    grid.finish(launch, false, result);
    const bool fits = mebibytes == 8;
    EXPECT_EQ(result.global != nullptr, fits);
    ASSERT_EQ(result.findings.size(), fits ? 0 : 1);
    EXPECT_TRUE(fits || result.findings.front().code == diagnostics::Code::global_not_checked);
  }
}

}  // namespace
}  // namespace b200sim::check
