// Stage 1: how threads reach tensor memory.
#include <fmt/core.h>

#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"

namespace b200sim::visualize {
namespace {

constexpr uint32_t kLoadColumns = 8;
constexpr uint32_t kTileWarps = layout::kTmemLanes / kWarpLanes;

/// A tile in tensor memory with the cells of one warp's load marked. Returns their box.
Box draw_tile_with_load(Canvas& canvas, const Box& box, Color color, uint32_t warp, uint32_t column) {
  const Box load = box.rows(warp, 1, kTileWarps).columns(column, kLoadColumns, kTileSize);
  canvas.fill(box, color.pale());
  canvas.fill(box.rows(warp, 1, kTileWarps), color.light());
  canvas.fill(load, color);
  grid(canvas, box, kTileWarps, 1, kThin);
  canvas.frame(load, kPen);
  for (uint32_t i = 0; i < kTileWarps; ++i) {
    canvas.text(box.rows(i, 1, kTileWarps).east().moved(-8, 0), fmt::format("warp {}", i), kSmall.flush_right());
  }
  brace(canvas, box, Side::left, fmt::format("{} lanes", layout::kTmemLanes));
  brace(canvas, box, Side::bottom, fmt::format("{} columns", kTileSize));
  return load;
}

void draw_registers(Canvas& canvas, const Box& box, Color color, std::string_view letter, uint32_t first) {
  for (uint32_t i = 0; i < kLoadColumns; ++i) {
    block(canvas, box.columns(i, 1, kLoadColumns), color.light(), fmt::format("{}{}", letter, first + i), Font{11});
  }
}

constexpr uint32_t kShownWarp = 1;
constexpr uint32_t kShownThread = 5;
constexpr uint32_t kShownColumn = 24;
constexpr uint32_t kShownRow =
    layout::first_lane_of_warp(kShownWarp) + layout::tmem_cell(layout::TmemShape::s32x32b, kShownThread, 0).lane;

}  // namespace

Canvas tmem_address() {
  constexpr layout::TmemAddress kAddress{layout::first_lane_of_warp(2), kTileSize + kShownColumn};
  Canvas canvas(
      "A tensor-memory address is a lane and a column, not a byte",
      fmt::format("{:#010x} = {} << 16 | {}. All {} threads of a warp pass the same address, that of the block's "
                  "corner, and a warp may name only its own lanes.",
                  layout::encode(kAddress), kAddress.lane, kAddress.column, kWarpLanes),
      "Encoded by b200sim's layout model. A cell holds 32 bits.");
  constexpr std::array kFields{layout::BitField{"lane", 16, 16}, layout::BitField{"column", 0, 16}};
  bit_fields(canvas, {0, 22, kWidth, 32}, layout::encode(kAddress), 32, kFields);
  const Box memory{130, 130, 700, 176};
  const Box load = memory.rows(kAddress.lane, kWarpLanes, layout::kTmemLanes)
                       .columns(kAddress.column, kLoadColumns, layout::kTmemColumns);
  canvas.fill(memory, kWash);
  canvas.fill(load, kO.medium());
  grid(canvas, memory, kTileWarps, 1);
  canvas.frame(load, kPen);
  for (uint32_t warp = 0; warp < kTileWarps; ++warp) {
    const Box band = memory.rows(warp, 1, kTileWarps);
    canvas.text(band.west().moved(-8, 0), "lanes " + index_range(layout::first_lane_of_warp(warp), kWarpLanes),
                kTick.flush_right());
    canvas.text(band.east().moved(-10, 0),
                fmt::format("warps {}, {}, {} …", warp, warp + kTileWarps, warp + 2 * kTileWarps), kNote.flush_right());
  }
  const Point corner{load.x, load.y};
  canvas.arrow({{corner.x, memory.y}, corner.moved(0, -7)});
  canvas.arrow({{memory.x, corner.y}, corner.moved(-7, 0)});
  canvas.pill({corner.x, memory.y + 36}, fmt::format("column {}", kAddress.column));
  canvas.pill({memory.x + 90, corner.y}, fmt::format("lane {}", kAddress.lane));
  start_dot(canvas, corner);
  canvas.text(load.east().moved(10, 0),
              fmt::format("one 32x32b.x{0} load: {1} lanes × {0} columns", kLoadColumns, kWarpLanes), kSmall);
  brace(canvas, memory, Side::top, fmt::format("{} columns", layout::kTmemColumns));
  return canvas;
}

Canvas tmem_load_views() {
  Canvas canvas("A warp loads a block, and each thread gets a piece of one row",
                fmt::format("tcgen05.ld.32x32b.x{0} on S. A thread sees its whole row in {1} such loads, so the row's "
                            "maximum and sum need no other thread.",
                            kLoadColumns, kTileSize / kLoadColumns),
                kFromLayoutModel);
  const Box cta{32, 30, 240, 288};
  const Box warp{400, 30, 128, 288};
  const Box thread{590, 150, 248, 32};
  const Box load = draw_tile_with_load(canvas, cta, kS, kShownWarp, kShownColumn);
  const Box row = warp.rows(kShownThread, 1, kWarpLanes);
  canvas.fill(warp, kS.medium());
  canvas.fill(row, kHighlight);
  grid(canvas, warp, kWarpLanes, kLoadColumns, {kPaper, 0.8});
  canvas.frame(row, kPen);
  canvas.arrow({load.east().moved(2, 22), {warp.x - 8, load.center().y + 22}});
  for (const uint32_t t : {0U, kShownThread, kWarpLanes - 1}) {
    canvas.text(warp.rows(t, 1, kWarpLanes).west().moved(-6, 0), fmt::format("thread {}", t), kTick.flush_right());
  }
  brace(canvas, warp, Side::bottom, "columns " + index_range(kShownColumn, kLoadColumns));
  canvas.arrow({row.east().moved(4, 0), {thread.center().x, row.center().y}, thread.north().moved(0, -4)});
  draw_registers(canvas, thread, kS, "s", kShownColumn);
  canvas.paragraph({thread.x, thread.bottom() + 10}, thread.w,
                   fmt::format("{} registers, from row {} of S", kLoadColumns, kShownRow), kNote.centered());
  canvas.text({cta.center().x, 10}, "The CTA", kHeading.centered());
  canvas.text({warp.center().x, 10}, fmt::format("Warp {}", kShownWarp), kHeading.centered());
  canvas.text({thread.center().x, 10}, fmt::format("Its thread {}", kShownThread), kHeading.centered());
  return canvas;
}

Canvas p_into_smem() {
  const NamedTile p = k_major_tile("P", kP);
  Canvas canvas(
      fmt::format("{} scores become {} bytes of P: exactly one row of one atom", kLoadColumns, layout::kChunkBytes),
      "The second pass of stage 1. No TMA is involved, so each thread works out the K-major address itself.",
      kFromLayoutModel);
  const Box s{32, 30, 208, 256};
  const Box scores{296, 72, 248, 30};
  const Box packed = scores.moved(0, 100).inset(20, 0);
  const TileView view(p, {610, 30, 224, 256});
  const Box load = draw_tile_with_load(canvas, s, kS, kShownWarp, kShownColumn);
  const Point source = load.rows(kShownThread, 1, kWarpLanes).east();
  canvas.arrow({source, {268, source.y}, {268, scores.center().y}, scores.west()});
  draw_registers(canvas, scores, kS, "s", kShownColumn);
  canvas.arrow({scores.south(), packed.north()});
  canvas.pill(midpoint(scores.south(), packed.north()).moved(0, -4), "exp(s × scale − max), to BF16");
  draw_registers(canvas, packed, kP, "p", kShownColumn);
  brace(canvas, packed, Side::bottom,
        fmt::format("one {}-byte store, at address {}", layout::kChunkBytes, p.address(kShownRow, kShownColumn)));
  canvas.text(packed.south().moved(0, 42),
              fmt::format("slice {} × {} + row {} × {}", kShownColumn / p.plan.atom_cols, p.plan.stride_across,
                          kShownRow, layout::kChunkBytes),
              kNote.centered());

  canvas.fill(view.box, kP.pale());
  canvas.fill(view.at({0, 0, kTileSize, kShownColumn}), kP.light());
  canvas.fill(view.at({layout::first_lane_of_warp(kShownWarp), kShownColumn, kWarpLanes, kLoadColumns}), kP);
  view.draw_atoms(canvas);
  const Box target = view.at({kShownRow, kShownColumn, 1, kLoadColumns});
  canvas.fill(target, kInk);
  canvas.arrow({packed.east(), {578, packed.center().y}, {578, target.center().y}, target.west()});
  brace(canvas, view.box, Side::bottom, fmt::format("{} slices", view.atoms_across()));
  canvas.text({s.center().x, 10}, "S, in tensor memory", kHeading.centered());
  canvas.text({scores.center().x, 10}, fmt::format("The thread of row {}", kShownRow), kHeading.centered());
  canvas.text({view.box.center().x, 10}, "P, in shared memory", kHeading.centered());
  return canvas;
}

Canvas o_rescale() {
  Canvas canvas(
      "When a row's maximum rises, all of its O makes a round trip through registers",
      fmt::format("O was summed with weights relative to the old maximum, and the next PV uses the new one. Tensor "
                  "memory cannot multiply, so each warp makes {0} loads and {0} stores.",
                  kTileSize / kLoadColumns),
      kFromLayoutModel);
  const Box o{32, 30, 256, 256};
  const Box before{480, 62, 300, 32};
  const Box after = before.moved(0, 130);
  const Box load = draw_tile_with_load(canvas, o, kO, kShownWarp, kShownColumn);
  draw_registers(canvas, before, kO, "o", kShownColumn);
  draw_registers(canvas, after, kO, "o′", kShownColumn);
  canvas.arrow({load.east().moved(0, -22), {320, load.center().y - 22}, {320, before.center().y}, before.west()});
  canvas.arrow({before.south(), after.north()});
  canvas.arrow({after.west(), {320, after.center().y}, {320, load.center().y + 22}, load.east().moved(0, 22)});
  canvas.pill({394, before.center().y}, "tcgen05.ld", kSmallCode);
  canvas.pill({400, after.center().y}, "tcgen05.st", kSmallCode);
  canvas.pill(midpoint(before.south(), after.north()), "× exp(old maximum − new maximum)", Font{13}.bold());
  canvas.text({o.center().x, 10}, "O, in tensor memory", kHeading.centered());
  canvas.text({before.center().x, 10}, "One thread's registers", kHeading.centered());
  canvas.paragraph({before.x, after.bottom() + 16}, before.w,
                   "The row sum takes the same factor, so the final O / sum is unchanged.", kNote.centered());
  return canvas;
}

}  // namespace b200sim::visualize
