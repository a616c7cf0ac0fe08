// The figures that only part one of the course uses.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/draw/widgets.hpp"

namespace b200sim::visualize {
namespace {

/// An mbarrier's state, by the rules of the PTX ISA.
struct BarrierState {
  int count = 1;
  int pending = count;
  int bytes = 0;
  int phase = 0;

  void update(int arrivals, int more_bytes) {
    bytes += more_bytes;
    pending -= arrivals;
    if (pending != 0 || bytes != 0) return;
    pending = count;
    ++phase;
  }
  bool passes(int parity) const { return phase % 2 != parity; }
};

constexpr const char* kBarrierFooter = "By the PTX ISA's rules for an mbarrier. Time runs to the right, not to scale.";

void name_row(Canvas& canvas, const Box& row, std::string_view name) {
  canvas.text(row.west().moved(-10, 0), name, Font{13}.flush_right());
}

/// A quantity as a bar that rises from the bottom of its cell.
void draw_level(Canvas& canvas, const Box& cell, int value, int largest, Color color) {
  canvas.fill(cell, kWash);
  canvas.fill(cell.rows(largest - value, value, largest), color.medium());
  canvas.label(cell.rows(1, 1, 2), fmt::format("{}", value), kCode.bold());
}

}  // namespace

Canvas mbarrier_over_time() {
  constexpr int kBytes = 2048;
  struct Event {
    const char* name;
    const char* detail;
    Color color;
    int arrivals, bytes;
  };
  const Event expect{"arrive", "expect_tx 2048", kQ, 1, kBytes};
  const Event part{"TMA", "half has landed", kK, 0, -kBytes / 2};
  const Event rest{"TMA", "all has landed", kK, 0, -kBytes / 2};
  const std::array events{Event{"init", "count 1", kQ, 0, 0}, expect, part, rest, expect, part, rest};
  Canvas canvas("A phase ends when no arrival and no byte is pending",
                "One mbarrier through two copies of 2048 bytes. Each column is its state after the event above it. "
                "When both counts reach 0, the phase advances and the arrivals start again from the count.",
                kBarrierFooter);
  const Box columns{126, 0, kWidth - 126, 0};
  const auto row = [&](double y, double height) { return Box{columns.x, y, columns.w, height}; };
  const std::array rows{row(66, 50), row(124, 50), row(182, 34), row(238, 30), row(274, 30)};
  const std::array names{"pending arrivals", "pending bytes", "phase", "a wait for parity 0", "a wait for parity 1"};
  for (size_t i = 0; i < rows.size(); ++i) name_row(canvas, rows[i], names[i]);

  BarrierState barrier;
  for (size_t i = 0; i < events.size(); ++i) {
    const auto cell = [&](const Box& of) { return of.columns(i, 1, events.size()).inset(2, 0); };
    const int phase_before = barrier.phase;
    barrier.update(events[i].arrivals, events[i].bytes);
    card(canvas, cell(row(0, 52)), events[i].color, events[i].name, events[i].detail);
    draw_level(canvas, cell(rows[0]), barrier.pending, barrier.count, kQ);
    draw_level(canvas, cell(rows[1]), barrier.bytes, kBytes, kK);
    const bool flipped = barrier.phase != phase_before;
    block(canvas, cell(rows[2]), flipped ? kHighlight.medium() : kWash,
          flipped ? fmt::format("{} → {}", phase_before, barrier.phase) : fmt::format("{}", barrier.phase),
          kBody.bold());
    for (const int parity : {0, 1}) {
      const bool passes = barrier.passes(parity);
      block(canvas, cell(rows[3 + parity]), passes ? kV.light() : kPaper, passes ? "passes" : "blocks",
            passes ? kBody : kNote);
    }
  }
  canvas.text(rows[4].south().moved(0, 22),
              "The first copy is waited for with parity 0, the second with parity 1, the third with 0 again.",
              kNote.centered());
  return canvas;
}

Canvas mbarrier_ring() {
  constexpr int kLaps = 3;
  Canvas canvas("Two barriers take one slot back and forth between producer and consumer",
                "Three laps of one slot. On lap n the consumer waits for phase n of full, and the producer for phase "
                "n - 1 of empty. On lap 0 the slot has not been used, so the producer does not wait.",
                kBarrierFooter);
  const auto row = [](double y, double height) { return Box{96, y, kWidth - 96, height}; };
  const Box producer = row(30, 56);
  const Box full = row(116, 28);
  const Box empty = row(150, 28);
  const Box consumer = row(208, 56);
  name_row(canvas, producer, "producer");
  name_row(canvas, full, "phase of full");
  name_row(canvas, empty, "phase of empty");
  name_row(canvas, consumer, "consumer");
  const auto span = [](const Box& of, double from, double to) {
    const double length = kLaps + 0.1;
    return of.columns(std::max(from, 0.0), std::min(to, length) - std::max(from, 0.0), length);
  };
  for (int phase = 0; phase <= kLaps; ++phase) {
    const double strength = phase % 2 == 0 ? 0.14 : 0.45;
    block(canvas, span(full, phase - 0.5, phase + 0.5), kK.tint(strength), fmt::format("{}", phase), kBody.bold());
    block(canvas, span(empty, phase, phase + 1), kS.tint(strength), fmt::format("{}", phase), kBody.bold());
  }
  for (int lap = 0; lap < kLaps; ++lap) {
    const Box load = span(producer, lap, lap + 0.5);
    const Box use = span(consumer, lap + 0.5, lap + 1);
    canvas.text(span(row(8, 0), lap, lap + 1).center(), fmt::format("lap {}", lap), kHeading.centered());
    card(canvas, load, kK, "TMA fills it",
         lap == 0 ? "with no wait" : fmt::format("after empty, parity {}", (lap - 1) % 2));
    card(canvas, use, kS, "MMAs read it", fmt::format("after full, parity {}", lap % 2));
    canvas.arrow({{load.right(), load.bottom()}, {load.right(), full.y}});
    canvas.text({load.right() + 8, load.bottom() + 14}, "the last byte", kTick);
    canvas.arrow({{use.right(), use.y}, {use.right(), empty.bottom()}});
    canvas.text({use.right() - 8, use.y - 14}, "tcgen05.commit", kTick.flush_right());
  }
  return canvas;
}

Canvas cta_pair() {
  constexpr uint32_t kPairSize = 256;
  constexpr uint32_t kHalf = kPairSize / 2;
  Canvas canvas("In a CTA pair, each CTA loads half of B and multiplies by all of it",
                "One tcgen05.mma.cta_group::2 with M = N = 256, issued by one thread of the even CTA. Its descriptors "
                "and its TMEM address apply at the same offsets in both CTAs.",
                "By the PTX ISA's layout for cta_group::2. B is drawn as it is stored, a row for each column of D.");
  const auto home = [](uint32_t cta) { return Box{0, cta * 196.0, kWidth, 170}; };
  const auto b_tile = [&](uint32_t cta) { return Box{250, home(cta).y + 50, 130, 104}; };
  const auto d_tile = [&](uint32_t cta) { return Box{540, home(cta).y + 50, 284, 104}; };
  constexpr std::array kHalfColors{kK, kV};
  for (const uint32_t cta : {0U, 1U}) {
    canvas.rounded(home(cta), kWash.tint(0.5), kThin);
    canvas.text({16, home(cta).y + 18}, cta == 0 ? "CTA 0, which issues" : "CTA 1", kHeading);
    const Box b = b_tile(cta);
    const std::string rows = "rows " + index_range(cta * kHalf, kHalf);
    canvas.text({b.x - 10, b.y - 12}, "shared memory", kNote.centered());
    canvas.text(d_tile(cta).north().moved(0, -12), "tensor memory: 128 lanes × 256 columns", kNote.centered());
    block(canvas, b.moved(-150, 0), kQ.light(), "A\n" + rows);
    block(canvas, b, kHalfColors[cta].medium(), "B\n" + rows);
    for (const uint32_t half : {0U, 1U}) {
      block(canvas, d_tile(cta).columns(half, 1, 2), kHalfColors[half].light(),
            fmt::format("D\n{}\ncolumns {}", rows, index_range(half * kHalf, kHalf)));
    }
  }
  for (const uint32_t from : {0U, 1U}) {
    for (const uint32_t to : {0U, 1U})
      canvas.arrow(
          {b_tile(from).east().moved(4, 0), d_tile(to).west().moved(-4, from == to ? 0 : 40.0 * from - 40.0 * to)},
          {kHalfColors[from], 2.5});
  }
  return canvas;
}

Canvas scale_factors() {
  constexpr uint32_t kBlocks = 4;
  constexpr uint32_t kQuarters = layout::kTmemLanes / kWarpLanes;
  constexpr uint32_t kRow = 70;
  constexpr std::array kBlockColors{kQ, kK, kV, kP};
  Canvas canvas(
      "Each 32 elements of a row share a scale, and a row's four scales share a TMEM cell",
      fmt::format("A 128 × 128 tile of MXFP8. Row m's scales are the bytes of the cell at lane m % 32, column "
                  "m / 32, repeated in each quarter of the lanes. Row {} is marked.",
                  kRow),
      "By the PTX ISA's layout for kind::mxf8f6f4 with one ue8m0 scale for 32 elements.");
  const Box tile{70, 50, 256, 256};
  canvas.text({tile.center().x, 8}, "A, in shared memory", kHeading.centered());
  for (uint32_t i = 0; i < kBlocks; ++i) {
    const Box part = tile.columns(i, 1, kBlocks);
    canvas.fill(part, kBlockColors[i].pale());
    canvas.fill(part.rows(kRow - 1, 3, kTileSize), kBlockColors[i]);
    canvas.text(part.north().moved(0, -12), "k " + index_range(32 * i, 32), kTick.centered());
    canvas.text(part.south().moved(0, 14), fmt::format("MMA {}", i), kTick.centered());
  }
  grid(canvas, tile, kQuarters, kBlocks);
  canvas.text(tile.rows(kRow, 1, kTileSize).west().moved(-8, 0), fmt::format("row {}", kRow),
              kBody.bold().flush_right());

  const Box tmem{470, 50, 360, 256};
  canvas.text({tmem.center().x, 8}, "Its scales, in four columns of tensor memory", kHeading.centered());
  for (uint32_t quarter = 0; quarter < kQuarters; ++quarter) {
    canvas.text(tmem.rows(quarter, 1, kQuarters).west().moved(-8, 0),
                "lanes " + index_range(quarter * kWarpLanes, kWarpLanes), kTick.flush_right());
    for (uint32_t column = 0; column < kQuarters; ++column) {
      const Box cell = tmem.cell(quarter, column, kQuarters, kQuarters);
      canvas.fill(cell, quarter == 0 ? kWash : kPaper);
      canvas.label(cell.rows(1, 1, 2), "rows " + index_range(column * kWarpLanes, kWarpLanes), kTick);
      if (quarter == 0) canvas.text(cell.north().moved(0, -12), fmt::format("column {}", column), kTick.centered());
      for (uint32_t i = 0; i < kBlocks && column == kRow / kWarpLanes; ++i)
        canvas.fill(cell.rows(kRow % kWarpLanes - 1, 3, kWarpLanes).columns(i, 1, kBlocks), kBlockColors[i]);
    }
  }
  grid(canvas, tmem, kQuarters, kQuarters);

  const Box word{470, 344, 360, 40};
  canvas.text(word.west().moved(-10, 0),
              fmt::format("The cell at lane {}, column {}: MMA i takes byte i", kRow % kWarpLanes, kRow / kWarpLanes),
              kBody.flush_right());
  for (uint32_t i = 0; i < kBlocks; ++i)
    block(canvas, word.columns(i, 1, kBlocks), kBlockColors[i].medium(), fmt::format("byte {}", i));
  return canvas;
}

}  // namespace b200sim::visualize
