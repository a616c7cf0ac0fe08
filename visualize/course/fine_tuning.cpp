// Stages 15 to 18: small changes.
#include <fmt/core.h>

#include "visualize/course/attention.hpp"
#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/kernel/timeline.hpp"

namespace b200sim::visualize {
namespace {

constexpr double kChainLeft = 120;
constexpr double kOperationWidth = 5.1;

/// A run of dependent operations, a cell for each, starting after `delay` of them.
Box draw_chain(Canvas& canvas, double y, uint32_t delay, uint32_t length, Color color, std::string_view name) {
  const Box box{kChainLeft + delay * kOperationWidth, y, length * kOperationWidth, 20};
  canvas.fill(box, color.medium());
  grid(canvas, box, 1, length, {kPaper, 1});
  canvas.text({kChainLeft - 10, box.center().y}, name, Font{13}.flush_right());
  return box;
}

void mark_depth(Canvas& canvas, const Box& last) {
  canvas.text(last.east().moved(8, 0), fmt::format("{:.0f} deep", (last.right() - kChainLeft) / kOperationWidth),
              kBody.bold());
}

void draw_depth_axis(Canvas& canvas) {
  x_axis(canvas, {{kChainLeft, canvas.bottom() + 14, kTileSize * kOperationWidth, 0}, {0, kTileSize}},
         "operations, each waiting for the one before it", {0, 32, 64, 96, 128});
}

constexpr const char* kChainFooter = "Counted as the source writes them; the compiler may pair or merge operations.";

}  // namespace

Canvas max_chains() {
  constexpr uint32_t kChains = 4;
  Canvas canvas(
      "Four short chains of maxima finish sooner than one long one",
      fmt::format("A thread takes the maximum of {} scores. In one chain every step waits out the latency of the "
                  "last; independent chains fill those gaps.",
                  kTileSize),
      kChainFooter);
  canvas.text({0, 8}, "Stage 14", kHeading);
  mark_depth(canvas, draw_chain(canvas, 26, 0, kTileSize, kS, "largest"));
  canvas.text({0, 80}, "Stage 15", kHeading);
  for (uint32_t i = 0; i < kChains; ++i)
    draw_chain(canvas, 98 + 26.0 * i, 0, kTileSize / kChains, kS, fmt::format("largest[{}]", i));
  mark_depth(canvas, draw_chain(canvas, 98 + 26.0 * kChains, kTileSize / kChains, 2, kInk, "joining them"));
  draw_depth_axis(canvas);
  return canvas;
}

Figure sum_chains(Ladder& ladder) {
  const uint32_t reread = columns_loaded(softmax_accesses(ladder.stage(16), kSteadyTile)) - kTileSize;
  const uint32_t cached = kTileSize - reread;
  Canvas canvas(
      "Two partial sums halve the longest chain of additions",
      fmt::format("The row sum of P. The {} cached columns go into the two halves of one packed f32x2 add; the {} "
                  "reread columns keep a scalar sum.",
                  cached, reread),
      kChainFooter);
  canvas.text({0, 8}, "Stage 15", kHeading);
  mark_depth(canvas, draw_chain(canvas, 26, 0, cached, kP, "cached"));
  draw_chain(canvas, 52, 0, reread, kP, "reread");
  canvas.text({0, 106}, "Stage 16", kHeading);
  draw_chain(canvas, 124, 0, cached / 2, kP, "cached, even");
  draw_chain(canvas, 150, 0, cached / 2, kP, "cached, odd");
  mark_depth(canvas, draw_chain(canvas, 176, cached / 2, 1, kInk, "joining them"));
  draw_chain(canvas, 202, 0, reread, kP, "reread");
  draw_depth_axis(canvas);
  return canvas;
}

Figure phase_bitmask(Ladder& ladder) {
  const Activity& activity = ladder.stage(17);
  const std::vector<const Fill*> tokens = tokens_of(activity);
  const auto slots = slots_of(activity);
  const size_t slot_count = slots.size();
  constexpr uint32_t kTokens = 9;
  Canvas canvas(
      "Three phases fit in one register",
      "Each slot of the ring remembers the parity of its next wait. Registers cannot be indexed at run time, so "
      "an array of phases lives in local memory; the bits of an integer do not.",
      trace_footer(activity.launch, false) + " The MMA warp's view of the ring.");
  card(canvas, {0, 0, 400, 56}, kWrong, "phases[slot] ^= 1", "stage 16: a load and a store in local memory");
  card(canvas, {440, 0, 400, 56}, kRight, "phases ^= 1 << slot", "stage 17: a shift and an XOR");
  const Box table{90, 112, kWidth - 90, slot_count * 34.0};
  uint32_t phases = 0;
  for (uint32_t token = 0; token < kTokens; ++token) {
    const uint32_t own_slot = slots.at(tokens.at(token)->bytes.begin);
    const Box column = table.columns(token, 1, kTokens).inset(14, 0);
    canvas.text(column.north().moved(0, -14), tokens.at(token)->tag.instance, kBody.bold().centered());
    for (uint32_t slot = 0; slot < slot_count; ++slot) {
      const bool used = slot == own_slot;
      block(canvas, column.rows(slot, 1, slot_count), used ? tokens[token]->tag.color.medium() : kWash,
            fmt::format("{}", phases >> slot & 1), used ? kCode.bold() : kCode.in(kMuted));
      if (token == 0)
        canvas.text({table.x, column.rows(slot, 1, slot_count).center().y}, fmt::format("bit {0}: slot {0}", slot),
                    kNote.flush_right());
    }
    phases ^= 1U << own_slot;
  }
  canvas.text(table.south().moved(0, 20), "Each token waits for the parity in its coloured bit, then flips that bit.",
              kNote.centered());
  return canvas;
}

Canvas l2_sectors() {
  constexpr uint32_t kSectorBytes = 32;
  constexpr uint32_t kRows = 4;
  const NamedTile k = k_major_tile("K", kK, layout::Swizzle::b128);
  const uint32_t row_bytes = k.tile.cols * k.tile.element_bytes;
  const uint32_t box_bytes = k.plan.atom_cols * k.tile.element_bytes;
  Canvas canvas(
      "With L2 promotion, the first copy fetches what the second will need",
      fmt::format("A row of K is {} bytes in global memory and a box takes {} of them. Promotion makes a miss "
                  "bring the whole aligned {} bytes into L2.",
                  row_bytes, box_bytes, row_bytes),
      fmt::format("Boxes from b200sim's layout model; the first {} rows of a tile that is not yet in L2. A cell is a "
                  "{}-byte sector.",
                  kRows, kSectorBytes));
  for (const bool promoted : {false, true}) {
    for (uint32_t copy = 0; copy < k.plan.boxes.size(); ++copy) {
      const Box rows{150 + copy * 360.0, promoted ? 170.0 : 30.0, 320, kRows * 22.0};
      const Box asked = rows.columns(k.plan.boxes[copy].first.col, k.plan.atom_cols, k.tile.cols);
      canvas.fill(rows, copy == 0 && !promoted ? kPaper : kK.light());
      canvas.fill(asked, copy == 1 && promoted ? kRight.medium() : kWrong.medium());
      grid(canvas, rows, kRows, row_bytes / kSectorBytes);
      canvas.frame(asked, kBoldPen);
      canvas.text(asked.south().moved(0, 15), copy == 1 && promoted ? "hits in L2" : "waits for HBM",
                  Font{13}.bold().centered());
      if (!promoted)
        canvas.text(rows.north().moved(0, -18), fmt::format("The copy of box {}", copy), kHeading.centered());
      if (copy == 0)
        canvas.label({0, rows.y, 136, rows.h},
                     promoted ? fmt::format("Stage 18:\n{}-byte promotion", row_bytes) : "Stage 17:\nno promotion");
    }
  }
  legend(canvas, {150, canvas.bottom() + 16},
         {{kWrong.medium(), "asked for, missed"},
          {kRight.medium(), "asked for, hit"},
          {kK.light(), "in L2"},
          {kPaper, "only in HBM"}},
         690);
  return canvas;
}

}  // namespace b200sim::visualize
