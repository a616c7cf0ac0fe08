// Stage 14: which CTA does which work.
#include <fmt/core.h>

#include <algorithm>

#include "kernels/ladder/published.hpp"
#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/draw/charts.hpp"

namespace b200sim::visualize {
namespace {

using b200attn::published::kShapes;
using b200attn::published::Shape;

uint32_t items_per_head(const Shape& shape) { return shape.length / (2 * kTileSize); }
uint32_t item_count(const Shape& shape) { return shape.batch * shape.heads * items_per_head(shape); }

constexpr uint32_t kSms = b200attn::published::kSms;

}  // namespace

Canvas work_items() {
  const Shape& shape = kShapes[0];
  Canvas canvas(
      "A work item is two Q tiles taken through all of one head's K and V",
      "The three benchmark shapes have the same number of items. The shorter the sequence, the less work there "
      "is in each to set against a CTA's fixed costs.",
      "Computed from the shapes.");
  const Box head{0, 34, kWidth, 40};
  brace(canvas, head, Side::top,
        fmt::format("the Q of one head, {} rows: {} tiles", shape.length, shape.length / kTileSize));
  for (uint32_t item = 0; item < items_per_head(shape); ++item) {
    const Box box = head.columns(item, 1, items_per_head(shape)).inset(2, 0);
    canvas.fill(box, item == 0 ? kQ.medium() : kQ.light());
    grid(canvas, box, 1, 2, kThin);
    canvas.text(box.south().moved(0, 12), fmt::format("item {}", item), Font{11, kMuted}.centered());
  }
  Table table{{"batch", "heads", "sequence", "items a head", "items", "K/V tiles an item"}, "rrrrrr"};
  table.gap = 44;
  for (const Shape& s : kShapes) {
    table.rows.emplace_back();
    for (const int64_t value :
         std::array<int64_t, 6>{s.batch, s.heads, s.length, items_per_head(s), item_count(s), s.length / kTileSize}) {
      table.rows.back().push_back(fmt::format("{}", value));
    }
  }
  draw_table(canvas, {90, 120}, table);
  return canvas;
}

Canvas waves() {
  const uint32_t items = item_count(kShapes[0]);
  const uint32_t rounds = (items + kSms - 1) / kSms;
  Canvas canvas(
      fmt::format("An SM pays for {} CTAs, or for one that stays", rounds),
      fmt::format("{} items on {} SMs, which hold one CTA each, make {} waves. Every new CTA is launched, sets up "
                  "barriers, allocates tensor memory and fills an empty pipeline.",
                  items, kSms, rounds),
      "The counts are computed; the lengths are schematic.");
  constexpr double kSetUp = 0.22;
  std::vector<Lane> lanes;
  for (const bool persistent : {false, true}) {
    for (const uint32_t sm : {0U, kSms - 1}) {
      lanes.push_back({fmt::format("SM {}\n{}", sm, persistent ? "stage 14" : "stage 13")});
      double time = 0;
      for (uint32_t item = sm; item < items; item += kSms) {
        if (!persistent || item == sm) {
          lanes.back().spans.push_back({{time, time + kSetUp}, kMuted});
          time += kSetUp;
        }
        lanes.back().spans.push_back({{time, time + 1}, kQ.light(), fmt::format("{}", item)});
        time += 1;
      }
    }
  }
  const LaneFrame frame = swim_lanes(canvas, 0, lanes, {0, rounds * (1 + kSetUp)}, 42);
  const double y = frame.plot.box.bottom() + 12;
  canvas.arrow({{frame.plot.box.x, y}, {kWidth - 40, y}}, kThin);
  canvas.text({kWidth - 32, y}, "time", kNote);
  legend(canvas, {frame.plot.box.x, y + 12}, {{kMuted, "a CTA's fixed costs"}, {kQ.light(), "a work item, by number"}},
         700);
  return canvas;
}

Canvas strided_assignment() {
  const Shape& shape = kShapes[0];
  constexpr uint32_t kRounds = 5;
  Canvas canvas(
      "Each CTA strides by the grid, so neighbours share a head's K and V",
      fmt::format("item += gridDim.x, with {} CTAs and {} items a head. CTAs that run side by side read the same K "
                  "and V at about the same time, and so find them in L2.",
                  kSms, items_per_head(shape)),
      fmt::format("Computed for batch {}, {} heads and a sequence of {}.", shape.batch, shape.heads, shape.length));
  const Box table{70, 34, kWidth - 70, kRounds * 46.0};
  brace(canvas, table, Side::top, fmt::format("CTAs {}", index_range(0, kSms)));
  for (uint32_t round = 0; round < kRounds; ++round) {
    const Box row = table.rows(round, 1, kRounds).inset(0, 5);
    canvas.text(row.west().moved(-10, 0), fmt::format("round {}", round), kNote.flush_right());
    for (uint32_t cta = 0; cta < kSms;) {
      const uint32_t item = round * kSms + cta;
      const uint32_t head = item / items_per_head(shape);
      const uint32_t count = std::min(kSms - cta, (head + 1) * items_per_head(shape) - item);
      const Box box = row.columns(cta, count, kSms);
      block(canvas, box, head % 2 == 0 ? kK.light() : kK.pale());
      canvas.label_if_it_fits(box.inset(5, 0), fmt::format("head {}", head));
      cta += count;
    }
    canvas.fill(row.columns(0, 1, kSms), kQ);
  }
  std::string own;
  for (uint32_t round = 0; round < kRounds; ++round) own += fmt::format("{}, ", round * kSms);
  legend(canvas, {table.x, table.bottom() + 8},
         {{kQ, fmt::format("CTA 0: items {}…", own)}, {kK.light(), "items of one head, counting on through the batch"}},
         760);
  return canvas;
}

}  // namespace b200sim::visualize
