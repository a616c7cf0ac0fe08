// Stages 5 to 7 and 13: what is loaded when, and the order in which products are issued.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "visualize/course/attention.hpp"
#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/kernel/memory_maps.hpp"
#include "visualize/kernel/timeline.hpp"

namespace b200sim::visualize {
namespace {

constexpr const char* kOrderFooter =
    "From traces of the kernels on the simulator. Only the order is drawn, not the time.";

void product_block(Canvas& canvas, const Box& box, const Product& product) {
  block(canvas, box, product.tag.color.light(), product.tag.instance, Font{13});
}

Point on_circle(Point center, double radius, double turns) {
  return center.moved(radius * std::sin(2 * std::numbers::pi * turns),
                      -radius * std::cos(2 * std::numbers::pi * turns));
}

/// The ring at the moment when a product is issued.
void draw_ring(Canvas& canvas, Point center, const Activity& activity, size_t product) {
  constexpr double kOuter = 88;
  constexpr double kInner = 30;
  const std::vector<const Fill*> tokens = tokens_of(activity);
  const auto slots = slots_of(activity);
  const size_t current =
      std::ranges::find(tokens, &activity.fills[*activity.products[product].b.fill]) - tokens.begin();
  for (size_t ahead = slots.size(); ahead-- > 0;) {
    const Fill& token = *tokens.at(current + ahead);
    const double from = 1.0 * slots.at(token.bytes.begin) / slots.size();
    std::vector<Point> outline;
    constexpr int kPieces = 16;
    for (int i = 0; i <= 2 * kPieces + 1; ++i) {
      const double along = i <= kPieces ? i : 2 * kPieces + 1 - i;
      outline.push_back(on_circle(center, i <= kPieces ? kOuter : kInner, from + along / kPieces / slots.size()));
    }
    outline.push_back(outline.front());
    canvas.polygon(outline, token.tag.color.tint(std::array{0.75, 0.3, 0.1}.at(ahead)));
    canvas.line(outline, ahead == 0 ? kBoldPen : kThin);
    const Point middle = on_circle(center, (kOuter + kInner) / 2, from + 0.5 / slots.size());
    canvas.text(middle.moved(0, -8), token.tag.instance, kBody.bold().centered());
    canvas.text(middle.moved(0, 8), std::array{"in use", "next", "loading"}.at(ahead), Font{11}.centered());
  }
  std::string readers;
  for (const size_t reader : tokens[current]->readers)
    readers += (readers.empty() ? "" : ", ") + activity.products[reader].tag.instance;
  canvas.text(center.moved(0, kOuter + 20), readers, Font{13}.bold().centered());
}

}  // namespace

Figure kv_reuse(Ladder& ladder) {
  Canvas canvas("Two Q tiles in one CTA halve the loads of K and V",
                "The work of one K/V tile for two neighbouring Q tiles.", kOrderFooter);
  const auto draw_cta = [&](const Box& box, const Activity& activity) {
    canvas.rounded(box, kWash, kThin);
    uint32_t bytes = 0;
    for (const bool qk : {true, false}) {
      const Fill& fill = activity.fills[*(qk ? qk_of(activity, 0) : pv_of(activity, 0)).b.fill];
      const Box half = box.columns(qk ? 0 : 1, 1, 2);
      const Box buffer = box_around({half.center().x, box.y + 36}, 64, 40);
      block(canvas, buffer, fill.tag.color.medium(), fill.tag.instance, kBody.bold());
      canvas.arrow({buffer.north().moved(0, -44), buffer.north()}, kBoldPen);
      for (size_t i = 0; i < fill.readers.size(); ++i) {
        const Box reader = box_around({half.columns(i, 1, fill.readers.size()).center().x, box.y + 126}, 72, 36);
        product_block(canvas, reader, activity.products[fill.readers[i]]);
        canvas.arrow({buffer.south(), reader.north()});
      }
      bytes += fill.bytes.size();
    }
    return bytes;
  };
  for (const int stage : {4, 5}) {
    const Box side{stage == 4 ? 0.0 : 450.0, 78, 390, 160};
    const uint32_t ctas = q_tile_count(ladder.stage(5)) / q_tile_count(ladder.stage(stage));
    uint32_t bytes = 0;
    for (uint32_t cta = 0; cta < ctas; ++cta)
      bytes += draw_cta(side.columns(cta, 1, ctas).inset(4, 0), ladder.stage(stage));
    block(canvas, {side.x + 4, 24, side.w - 8, 26}, kPaper, "K and V in global memory", kNote);
    canvas.text({side.center().x, 6}, fmt::format("Stage {}: {}", stage, counted(ctas, "CTA")), kHeading.centered());
    canvas.text(side.south().moved(0, 20), byte_count(bytes) + " loaded", kHeading.centered());
  }
  return canvas;
}

Figure ring_tokens(Ladder& ladder) {
  const Activity& activity = ladder.stage(6);
  const std::vector<const Fill*> tokens = tokens_of(activity);
  const auto slots = slots_of(activity);
  constexpr size_t kShown = 9;
  Canvas canvas(
      fmt::format("K and V tiles form one stream of tokens, and token t takes slot t mod {}", slots.size()),
      fmt::format("With an odd number of slots, each holds K and V by turns. Token t can be loaded once token "
                  "t − {} has been read for the last time.",
                  slots.size()),
      trace_footer(activity.launch, false));
  const Box stream{90, 26, kWidth - 90, 40};
  const Box rows{90, 100, stream.w, slots.size() * 52.0};
  canvas.text({80, stream.y - 14}, "token", kNote.flush_right());
  for (const auto& [address, slot] : slots) {
    const Box row = rows.rows(slot, 1, slots.size()).inset(0, 4);
    canvas.fill(row, kWash);
    canvas.text(row.west().moved(-10, -7), fmt::format("slot {}", slot), kBody.bold().flush_right());
    canvas.text(row.west().moved(-10, 9), "at " + byte_count(address), Font{11, kMuted}.flush_right());
  }
  std::vector<Box> placed;
  for (size_t t = 0; t < kShown; ++t) {
    const Fill& token = *tokens.at(t);
    const Box top = stream.columns(t, 1, kShown).inset(8, 0);
    placed.push_back(rows.cell(slots.at(token.bytes.begin), t, slots.size(), kShown).inset(8, 8));
    canvas.text(top.north().moved(0, -14), fmt::format("{}", t), kNote.centered());
    for (const Box& box : {top, placed.back()})
      block(canvas, box, token.tag.color.light(), token.tag.instance, kBody.bold());
    canvas.arrow({top.south(), placed.back().north()}, kThin);
  }
  return canvas;
}

Figure ring_states(Ladder& ladder) {
  const Activity& activity = ladder.stage(6);
  Canvas canvas(
      "While one slot is read, the other two fill ahead of it",
      "The ring at four successive steps. The data never moves: the point of use goes round, and the slot that it "
      "has just left is refilled with the token three further on.",
      trace_footer(activity.launch, false));
  constexpr size_t kShown = 4;
  for (size_t i = 0; i < kShown; ++i) {
    const Point center = Box{-8, 0, kWidth + 16, 180}.columns(i, 1, kShown).center();
    draw_ring(canvas, center, activity, tokens_of(activity).at(i)->readers.front());
    if (i > 0) canvas.arrow({center.moved(-120, 0), center.moved(-94, 0)});
  }
  return canvas;
}

Figure last_consumers(Ladder& ladder) {
  const Activity& activity = ladder.stage(6);
  Canvas canvas(
      "A slot is refilled the moment its last reader finishes",
      "K is free after the second Q tile's QK, and V after its PV. A commit behind that product arrives at the "
      "slot's barrier, on which the load warp waits.",
      trace_footer(activity.launch, true));
  const auto slots = slots_of(activity);
  std::vector<Lane> lanes = buffer_lanes(activity);
  lanes.erase(lanes.begin(), lanes.end() - std::ssize(slots));
  for (size_t i = 0; i < lanes.size(); ++i) lanes[i].name = fmt::format("slot {}\n{}", i, lanes[i].name);
  const Range window = iterations(activity, kSteadyTile, 2);
  const LaneFrame frame = swim_lanes(canvas, 0, lanes, window, 52);
  for (const Fill* token : tokens_of(activity)) {
    const double freed = activity.products[token->readers.back()].time.high;
    if (freed < window.low || freed >= window.high) continue;
    const Box lane = frame.lane(slots.at(token->bytes.begin));
    canvas.rule({frame.plot.x(freed), lane.y - 2}, {frame.plot.x(freed), lane.bottom() + 2}, {kInk, 3});
  }
  legend(canvas, {kLaneNameWidth, x_axis(canvas, frame.plot, kTimeAxis) + 8},
         {{kK.light(), "loading"},
          {kK.pale(), "ready"},
          {kK.tint(0.8), "being read"},
          {kInk, "the slot is released", LegendEntry::Mark::line}},
         700);
  return canvas;
}

Figure issue_order(Ladder& ladder) {
  Canvas canvas(
      "Each Q tile's next QK moves up, right behind its own PV",
      "The order in which the MMA warp issues products. In stage 6, Q0's next scores wait behind P1V, and so behind "
      "the other tile's softmax, for no reason in the data.",
      kOrderFooter);
  constexpr size_t kShown = 10;
  std::map<std::string, Box> before;
  for (const int stage : {6, 7}) {
    const Activity& activity = ladder.stage(stage);
    const Box row{70, stage == 6 ? 0.0 : 130.0, kWidth - 70, 44};
    canvas.text({0, row.center().y}, fmt::format("Stage {}", stage), kHeading);
    for (size_t i = 0; i < kShown; ++i) {
      const Product& product = activity.products.at(i);
      const Box box = row.columns(i, 1, kShown).inset(3, 0);
      product_block(canvas, box, product);
      const Box old = before.try_emplace(product.tag.instance, box).first->second;
      if (stage == 6) continue;
      if (old.x <= box.x) {
        canvas.line(s_curve(old.south(), box.north()), kHairline);
        continue;
      }
      canvas.arrow(s_curve(old.south(), box.north()), kBoldPen);
      for (const Box& moved : {old, box}) canvas.frame(moved, kBoldPen);
    }
  }
  return canvas;
}

Figure prologue_and_drain(Ladder& ladder) {
  const Activity& activity = ladder.stage(7);
  Canvas canvas(
      "Moving the loop's boundary leaves a prologue and a drain",
      fmt::format("All products of stage 7 for {} K/V tiles, in issue order. Each tile still sees QK, softmax, PV; "
                  "an iteration now finishes one tile and starts the next.",
                  kTracedKvTiles),
      trace_footer(activity.launch, false));
  const size_t ends = q_tile_count(activity);
  const size_t per_iteration = 2 * ends;
  for (size_t i = 0; i < activity.products.size(); ++i) {
    const Product& product = activity.products[i];
    const size_t row = (i + ends) / per_iteration;
    const size_t q =
        product.columns == qk_of(activity, 0).columns || product.columns == pv_of(activity, 0).columns ? 0 : 1;
    const Box line{190, row * 38.0, 520, 31};
    const Box box = line.columns(2 * q + is_qk(product), 1, per_iteration).inset(6, 0);
    product_block(canvas, box, product);
    if (row == 0 || row == kTracedKvTiles) canvas.frame(box, kBoldPen);
    if (i != 0 && (i + ends) % per_iteration != 0) continue;
    const bool in_loop = row > 0 && row < kTracedKvTiles;
    const char* end_name = row == 0 ? "prologue" : "drain";
    canvas.text(line.west().moved(-14, 0), in_loop ? fmt::format("iteration {}", row - 1) : end_name,
                (in_loop ? kBody : kBody.bold()).flush_right());
  }
  return canvas;
}

Figure early_pv_parts(Ladder& ladder) {
  const Activity& activity = ladder.stage(13);
  const Product& pv = pv_of(activity, kSteadyTile);
  const uint32_t steps = pv.mmas.size();
  const auto step_of = [&](const trace::Mma& mma) {
    return (mma.a.tmem.column - pv.a.place.begin) * steps / pv.a.place.size();
  };
  const uint32_t late = step_of(pv.first());
  Canvas canvas(
      fmt::format("PV is a sum, so its MMAs can go in any order: {} early, {} late", steps - late, late),
      "P is made from the high columns down. The MMAs for those columns, and for the matching rows of V, need "
      "not wait for the rest. The numbers are the steps: 2 to 7 are issued first.",
      trace_footer(activity.launch, false));
  const Box p{40, 36, 256, 256};
  const Box v = p.moved(330, 0);
  for (uint32_t i = 0; i < steps; ++i) {
    const uint32_t step = step_of(*pv.mmas[i]);
    const double strength = step < late ? 0.14 : 0.62;
    block(canvas, p.columns(step, 1, steps), kP.tint(strength), fmt::format("{}", step), kBody.bold());
    block(canvas, v.rows(step, 1, steps), kV.tint(strength), fmt::format("{}", step), kBody.bold());
  }
  const uint32_t late_k = late * kTileSize / steps;
  brace(canvas, p.columns(0, late, steps), Side::top, "late");
  brace(canvas, p.columns(late, steps - late, steps), Side::top,
        "early: columns " + index_range(late_k, kTileSize - late_k));
  brace(canvas, v.rows(0, late, steps), Side::right, fmt::format("late: rows {}", index_range(0, late_k)));
  brace(canvas, v.rows(late, steps - late, steps), Side::right,
        "early: rows " + index_range(late_k, kTileSize - late_k));
  canvas.text(midpoint(p.east(), v.west()), "×", Font{24}.centered());
  canvas.text(p.south().moved(0, 20), "P", Font{17}.bold().centered());
  canvas.text(v.south().moved(0, 20), "V", Font{17}.bold().centered());
  return canvas;
}

}  // namespace b200sim::visualize
