// What the traced stages keep in shared and tensor memory, and how softmax walks it.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "visualize/course/attention.hpp"
#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/kernel/memory_maps.hpp"
#include "visualize/kernel/timeline.hpp"

namespace b200sim::visualize {
namespace {

using Accesses = std::vector<const trace::TmemAccess*>;

constexpr const char* kFromTraces = "From traces of the kernels on the simulator.";

Canvas tmem_columns_figure(const Activity& activity, std::string title, std::string subtitle) {
  Canvas canvas(std::move(title), std::move(subtitle), trace_footer(activity.launch, false));
  const Plot plot{{32, 32, kWidth - 44, 150}, {0, layout::kTmemColumns}};
  const auto place = [&](Extent columns) {
    return plot.box.columns(columns.begin, columns.size(), layout::kTmemColumns);
  };
  const trace::TmemAllocation& allocation = activity.launch.tmem_allocations.at(0);
  const Extent allocated{allocation.first_column, allocation.first_column + allocation.columns};
  if (allocated.end < layout::kTmemColumns)
    block(canvas, place({allocated.end, layout::kTmemColumns}), kWash, "not allocated", kNote);
  for (uint32_t q = 0; q < q_tile_count(activity); ++q) {
    const Product& pv = pv_of(activity, 0, q);

    for (const Product* product : {&qk_of(activity, 0, q), &pv}) {
      const Box box = place(product->columns);
      block(canvas, box, product->result.color.light());
      canvas.text(box.north().moved(0, 30), product->result.name, Font{22}.bold().centered());
      canvas.text(box.north().moved(0, 56),
                  fmt::format("{} × {} FP32", product->first().instruction.m, product->columns.size()),
                  kSmall.centered());
    }
    if (pv.first().a.home != trace::MmaOperand::Home::tmem) continue;
    const Box p = place(pv.a.place).moved(0, plot.box.h + 30).rows(0, 1, 3);
    block(canvas, p, kP.medium(), fmt::format("then {},\nas BF16", pv.a.tag.name), Font{13}.bold());
    canvas.arrow({p.north(), place(pv.a.place).south().moved(0, -24)});
    canvas.line({{p.right(), plot.box.bottom() - 70}, {p.right(), plot.box.bottom()}}, kDashed);
  }
  brace(canvas, place(allocated), Side::top, fmt::format("one tcgen05.alloc of {} columns", allocated.size()));
  brace(canvas, plot.box, Side::left, fmt::format("{} lanes", layout::kTmemLanes));
  x_axis(canvas, plot, "column", {0, 64, 128, 192, 256, 320, 384, 448, 512});
  return canvas;
}

/// The accesses to S's columns in one iteration.
Accesses slot_accesses(const Activity& activity) {
  Accesses accesses = softmax_accesses(activity, kSteadyTile);
  std::erase_if(accesses,
                [&](const trace::TmemAccess* a) { return !qk_of(activity, 0).columns.contains(a->first_column); });
  return accesses;
}

/// Those after the first pass has loaded every column.
Accesses second_pass(const Activity& activity) {
  Accesses accesses = slot_accesses(activity);
  uint32_t loaded = 0;
  std::erase_if(accesses,
                [&](const trace::TmemAccess* a) { return !a->is_store && (loaded += a->columns) <= kTileSize; });
  return accesses;
}

/// A row for each access, in program order.
void draw_access_order(Canvas& canvas, const Plot& plot, const Accesses& accesses, double row_height,
                       const Activity& activity) {
  canvas.fill(plot.box, kWash);
  const Extent scores = qk_of(activity, 0).columns;
  for (size_t i = 0; i < accesses.size(); ++i) {
    const trace::TmemAccess& a = *accesses[i];
    const double left = plot.x(a.first_column);
    const Color loaded = scores.contains(a.first_column) ? kS : kO.light();
    canvas.fill({left, plot.box.y + i * row_height, plot.x(a.first_column + a.columns) - left, row_height},
                a.is_store ? activity.stored_by(a).color : loaded);
  }
  canvas.frame(plot.box);
}

/// The S/P slot after each store of P. `shift` moves the stores, to show what another place for P would do.
void draw_slot_states(Canvas& canvas, const Box& box, const Accesses& accesses, int shift) {
  enum class Holds { needed, spent, p, clobbered };
  std::vector<Holds> columns(kTileSize, Holds::spent);
  for (const trace::TmemAccess* a : accesses) {
    if (!a->is_store) std::fill_n(columns.begin() + a->first_column, a->columns, Holds::needed);
  }
  const auto stores = std::ranges::count(accesses, true, &trace::TmemAccess::is_store);
  const std::map<Holds, Color> colors{
      {Holds::needed, kS.medium()}, {Holds::spent, kWash}, {Holds::p, kP.medium()}, {Holds::clobbered, kInk}};
  int row = 0;
  for (const trace::TmemAccess* a : accesses) {
    const uint32_t first = a->first_column + (a->is_store ? shift : 0);
    for (uint32_t column = first; column < first + a->columns; ++column) {
      Holds& holds = columns.at(column);
      if (a->is_store) holds = holds == Holds::needed ? Holds::clobbered : Holds::p;
      if (holds == Holds::needed) holds = Holds::spent;
    }
    if (!a->is_store) continue;
    const Box strip = box.rows(row++, 1, stores).inset(0, 4);
    for (uint32_t begin = 0, end = 1; begin < kTileSize; begin = end++) {
      while (end < kTileSize && columns[end] == columns[begin]) ++end;
      canvas.fill(strip.columns(begin, end - begin, kTileSize), colors.at(columns[begin]));
    }
    canvas.frame(strip);
    canvas.frame(strip.columns(first, a->columns, kTileSize), kBoldPen);
    canvas.text(strip.west().moved(-8, 0), fmt::format("store {}", row), kTick.flush_right());
  }
  x_axis(canvas, {box, {0, kTileSize}}, "column of the S slot", {0, 32, 64, 96, 128});
}

}  // namespace

Figure tmem_allocation(Ladder& ladder) {
  return tmem_columns_figure(ladder.stage(1),
                             "The accumulators live in tensor memory, which is allocated by the column",
                             "A row of a tile is a lane, and a cell holds 32 bits. Every QK overwrites S; O "
                             "accumulates through the whole K/V loop.");
}

Figure full_tmem_map(Ladder& ladder) {
  return tmem_columns_figure(
      ladder.stage(5), "Two Q tiles fill tensor memory to the last column",
      "It fits only because each P reuses its own S. There is no room for a third tile, or for a second S.");
}

Figure two_passes(Ladder& ladder) {
  const Activity& activity = ladder.stage(1);
  const Accesses accesses = softmax_accesses(activity, kSteadyTile);
  Canvas canvas(
      "Softmax reads S twice: first for the maximum, then to make P",
      "One warp's tensor-memory accesses in one iteration. No exponential can be taken until the whole row has "
      "been seen, and stage 1 keeps only one load's scores in registers.",
      trace_footer(activity.launch, false));
  const Plot plot{{32, 0, 600, 352}, {0, 1.0 * pv_of(activity, 0).columns.end}};
  draw_access_order(canvas, plot, accesses, plot.box.h / accesses.size(), activity);
  const Extent scores = qk_of(activity, 0).columns;
  const auto on_scores = [&](size_t i) { return scores.contains(accesses[i]->first_column); };
  for (size_t first = 0, end = 1; first < accesses.size(); first = end++) {
    while (end < accesses.size() && on_scores(end) == on_scores(first)) ++end;
    const std::string count =
        counted(end - first, on_scores(first) ? "load" : "access", on_scores(first) ? "" : "loads and stores");
    const Box rows = plot.box.rows(first, end - first, accesses.size());
    const char* pass = first == 0 ? "Pass 1: row maximum" : "Pass 2: exp, sum, P";
    brace(canvas, rows, Side::right, on_scores(first) ? pass : "Rescale O", kBody.bold());
    canvas.text(rows.east().moved(15, 19), count, kNote);
  }
  brace(canvas, plot.box, Side::left, "← program order");
  canvas.rule({plot.x(scores.end), 0}, {plot.x(scores.end), plot.box.h}, kDashed);
  x_axis(canvas, plot, "tensor-memory column: S on the left, O on the right", {0, 64, 128, 192, 256});
  return canvas;
}

Figure baseline_smem_map(Ladder& ladder) {
  return smem_map_figure(ladder.stage(1), "Stage 1 keeps three tiles in shared memory, and P borrows K's");
}

Figure ring_smem_map(Ladder& ladder) {
  return smem_map_figure(ladder.stage(6), "Two Q tiles stay; three slots hold K and V in turn");
}

Figure smem_lifetimes(Ladder& ladder) {
  Canvas canvas(
      "With P in tensor memory, K's buffer is free as soon as QK ends",
      "K's and V's buffers over one iteration. Strong colour is an MMA reading; pale is data that must stay. Stage "
      "6 will use the gap to load ahead.",
      std::string(kFromTraces) + " Times are its model's estimates, not measurements.");
  const double length = iterations(ladder.stage(1), kSteadyTile, 1).length();
  LaneFrame frame;
  for (const int stage : {1, 2}) {
    const Activity& activity = ladder.stage(stage);
    std::vector<Lane> lanes = buffer_lanes(activity);
    lanes.erase(lanes.begin());
    const Range own = iterations(activity, kSteadyTile, 1);
    for (Lane& lane : lanes) {
      lane.name = lane.spans.front().color == kK.light() ? "K's buffer" : "V's buffer";
      std::erase_if(lane.spans, [&](const Span& span) { return span.time.low >= own.high; });
    }
    const double top = stage == 1 ? 0 : 130;
    canvas.text({0, top + 8}, fmt::format("Stage {}", stage), kHeading);
    frame = swim_lanes(canvas, top + 22, lanes, {own.low, own.low + length}, 44);
    const Box after_qk{frame.plot.x(qk_of(activity, kSteadyTile).time.high), frame.lane(0).y, 0, frame.lane(0).h};
    if (stage == 2) canvas.label({after_qk.x, after_qk.y, kWidth - after_qk.x, after_qk.h}, "free", kBody.bold());
  }
  x_axis(canvas, {frame.plot.box, {0, length}}, "estimated SM clocks");
  return canvas;
}

Figure s_p_slot(Ladder& ladder) {
  const Activity& activity = ladder.stage(2);
  const Range busy{qk_of(activity, kSteadyTile).time.low, pv_of(activity, kSteadyTile).time.high};
  return tmem_history_figure(activity, {busy.low - busy.length() / 20, busy.high + busy.length() / 20},
                             "One slot holds S, then turns into P where it stands");
}

Figure packing_cursors(Ladder& ladder) {
  const Activity& activity = ladder.stage(2);
  Canvas canvas(
      "P is half as wide as S, so writing never catches up with reading",
      "The slot after each store of the second pass. Two BF16 values pack into one column: the read cursor moves "
      "twice as fast as the write cursor.",
      trace_footer(activity.launch, false));
  draw_slot_states(canvas, {56, 0, kWidth - 68, 288}, second_pass(activity), 0);
  legend(canvas, {56, canvas.bottom() + 8},
         {{kP.medium(), "P; the latest store is outlined"},
          {kWash, "S, already used"},
          {kS.medium(), "S, still to be read"}},
         780);
  return canvas;
}

Figure register_cache(Ladder& ladder) {
  Canvas canvas(
      fmt::format("Keeping scores in registers cuts the second pass from {} columns to {}",
                  columns_loaded(second_pass(ladder.stage(9))), columns_loaded(second_pass(ladder.stage(10)))),
      "One warp's accesses to the S slot in one iteration. Stage 10 makes P from the high end down, so that the "
      "scores loaded last are used first.",
      kFromTraces);
  const double row_height = 360.0 / slot_accesses(ladder.stage(9)).size();
  for (const int stage : {9, 10}) {
    const Accesses accesses = slot_accesses(ladder.stage(stage));
    const Plot plot{{stage == 9 ? 32.0 : 460.0, 26, 368, 360}, {0, kTileSize}};
    canvas.text(plot.box.north().moved(0, -16),
                fmt::format("Stage {}: {} columns loaded", stage, columns_loaded(accesses)), kHeading.centered());
    draw_access_order(canvas, plot, accesses, row_height, ladder.stage(stage));
    brace(canvas, plot.box, Side::left, "← program order");
    x_axis(canvas, plot, "column of the S slot", {0, 32, 64, 96, 128});
  }
  legend(canvas, {32, canvas.bottom() + 8}, {{kS, "load of S"}, {kP, "store of P"}}, 780);
  return canvas;
}

Figure p_high_half(Ladder& ladder) {
  const Activity& activity = ladder.stage(10);
  const Accesses accesses = second_pass(activity);
  Canvas canvas(
      "P moves to the high half, out of the way of the scores to be reread",
      fmt::format("The slot after each store of P. The low {} scores are not in registers, and are needed last.",
                  columns_loaded(accesses)),
      trace_footer(activity.launch, false) + " On the left, the same accesses with the stores moved.");
  const Box low{56, 26, 350, 256};
  const Box high = low.moved(424, 0);
  canvas.text(low.north().moved(0, -16), "If P stayed in the low half", kHeading.centered());
  canvas.text(high.north().moved(0, -16), "Stage 10", kHeading.centered());
  draw_slot_states(canvas, low, accesses, -static_cast<int>(pv_of(activity, 0).a.place.begin));
  draw_slot_states(canvas, high, accesses, 0);
  legend(canvas, {56, canvas.bottom() + 8},
         {{kP.medium(), "P"},
          {kWash, "S, used or in registers"},
          {kS.medium(), "S, still to be reread"},
          {kInk, "destroyed before it was reread"}},
         780);
  return canvas;
}

Figure o_traffic(Ladder& ladder) {
  Canvas canvas("On ordinary inputs the threshold removes the pass over O",
                "Tensor-memory columns that one softmax warp moves in a steady iteration.", kFromTraces);
  std::vector<BarGroup> groups;
  for (const auto& [name, stage, run] : {std::tuple{"Stage 10", 10, Ladder::Run::usual},
                                         {"Stage 11, unit-normal inputs", 11, Ladder::Run::usual},
                                         {"Stage 11, scores that keep rising", 11, Ladder::Run::rising}}) {
    const Activity& activity = ladder.stage(stage, run);
    std::array bars{Bar{0, kS, "loading S"}, Bar{0, kP, "storing P"}, Bar{0, kO, "loading and storing O"}};
    for (const trace::TmemAccess* a : softmax_accesses(activity, kSteadyTile)) {
      bars[qk_of(activity, 0).columns.contains(a->first_column) ? size_t{a->is_store} : 2].value += a->columns;
    }
    for (Bar& bar : bars) bar.text = fmt::format("{} {}", bar.value, bar.text);
    groups.push_back({name, {bars.begin(), bars.end()}});
  }
  bar_chart(canvas, 0, groups, "columns", 22);
  return canvas;
}

}  // namespace b200sim::visualize
