// Stages 15 to 18: small changes.
#include <fmt/core.h>

#include "visualize/course/attention.hpp"
#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/kernel/timeline.hpp"

namespace b200sim::visualize {
namespace {

constexpr uint32_t kLatency = 4;
constexpr uint32_t kShownValues = 8;
constexpr uint32_t kShownClocks = kShownValues * kLatency;

/// One warp folds eight values into `chains` variables, `width` values an instruction. Returns the bottom.
double draw_chains(Canvas& canvas, double top, std::string_view heading, const std::vector<std::string>& chains,
                   uint32_t width, Color color) {
  const Box title = canvas.text({0, top + 8}, heading, kHeading);
  const auto row = [&](size_t index) { return Box{104, top + 26 + 30.0 * index, kWidth - 110, 24}; };
  const Box slots = row(chains.size());
  uint32_t end = 0;
  for (uint32_t i = 0; i < kShownValues / width; ++i) {
    const uint32_t clock = i / chains.size() * kLatency + i % chains.size();
    const Box own = row(i % chains.size());
    canvas.fill(own.columns(clock, kLatency, kShownClocks), color.pale());
    canvas.fill(own.columns(clock, 1, kShownClocks), color.medium());
    canvas.frame(own.columns(clock, kLatency, kShownClocks));
    canvas.label(own.columns(clock + 1, kLatency - 1, kShownClocks),
                 width == 1 ? fmt::format("x{}", i) : fmt::format("x{}, x{}", 2 * i, 2 * i + 1), kSmallCode);
    canvas.fill(slots.columns(clock, 1, kShownClocks), color.medium());
    end = clock + kLatency;
  }
  for (size_t i = 0; i < chains.size(); ++i) canvas.text(row(i).west().moved(-8, 0), chains[i], kCode.flush_right());
  grid(canvas, slots, 1, kShownClocks);
  canvas.text(slots.west().moved(-8, 0), "issue slots", kNote.flush_right());
  canvas.text({title.right() + 14, top + 8}, fmt::format("{} values in {} clocks", kShownValues, end), kNote);
  return slots.bottom();
}

void draw_chain_key(Canvas& canvas, double top, Color color) {
  const double bottom =
      x_axis(canvas, {{104, top + 4, kWidth - 110, 0}, {0, kShownClocks}}, "clocks", {0, 4, 8, 12, 16, 20, 24, 28, 32});
  legend(canvas, {104, bottom + 8}, {{color.medium(), "issued"}, {color.pale(), "its result is not ready yet"}}, 700);
}

constexpr const char* kChainFooter =
    "A schematic of one warp alone, with a latency of 4 clocks. The compiler may pair or merge operations.";

}  // namespace

Canvas max_chains() {
  Canvas canvas("Four chains of maxima fill the clocks that one chain leaves empty",
                "A thread takes the maximum of its scores x0, x1… An instruction that needs the last one's result must "
                "wait for it; one that updates another variable need not.",
                kChainFooter);
  const double middle = draw_chains(canvas, 0, "Stage 14", {"largest"}, 1, kS);
  const double bottom =
      draw_chains(canvas, middle + 20, "Stage 15", {"largest[0]", "largest[1]", "largest[2]", "largest[3]"}, 1, kS);
  draw_chain_key(canvas, bottom, kS);
  return canvas;
}

Canvas sum_chains() {
  Canvas canvas("A packed add takes two values a link, and halves the chain",
                "The row sum of the exponentials x0, x1… One add.f32x2 adds the even one to sums.x and the odd one to "
                "sums.y. The two halves are joined once, at the end.",
                kChainFooter);
  const double middle = draw_chains(canvas, 0, "Stage 15", {"sum"}, 1, kP);
  draw_chain_key(canvas, draw_chains(canvas, middle + 20, "Stage 16", {"sums.x, .y"}, 2, kP), kP);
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
