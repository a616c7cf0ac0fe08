// Before stage 1: how attention is cut up.
#include <fmt/core.h>

#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"

namespace b200sim::visualize {
namespace {

constexpr uint32_t kExampleTiles = 4;

}  // namespace

Canvas tiles_to_ctas() {
  Canvas canvas("Each CTA makes one tile of the output, and needs no other CTA",
                fmt::format("One head, with a sequence of {} cut into {} tiles of {} rows. A CTA loads one Q tile and "
                            "walks through every K and V tile.",
                            kExampleTiles * kTileSize, kExampleTiles, kTileSize),
                "Every batch entry and head adds as many CTAs again.");
  const Box q{40, 34, 100, 272};
  const Box o = q.moved(690, 0);
  const Box ctas{200, q.y, 470, q.h};
  brace(canvas, q, Side::left, "sequence");
  brace(canvas, q, Side::top, "head dimension");
  brace(canvas, o, Side::top, "head dimension");
  canvas.text(ctas.north().moved(0, -20), "in parallel down the page, in sequence across it", kNote.centered());
  for (uint32_t i = 0; i < kExampleTiles; ++i) {
    const Box cta = ctas.rows(i, 1, kExampleTiles).inset(0, 6);
    block(canvas, q.rows(i, 1, kExampleTiles), kQ.light(), fmt::format("Q tile {}", i));
    block(canvas, o.rows(i, 1, kExampleTiles), kO.light(), fmt::format("O tile {}", i));
    canvas.rounded(cta, kWash, kThin);
    canvas.text(cta.west().moved(12, 0), fmt::format("CTA {}", i), kBody.bold());
    canvas.arrow({{q.right() + 4, cta.center().y}, cta.west().moved(-4, 0)});
    canvas.arrow({cta.east().moved(4, 0), {o.x - 4, cta.center().y}});
    for (uint32_t j = 0; j < kExampleTiles; ++j) {
      const Box pair{cta.x + 74 + j * 102.0, cta.y + 12, 76, cta.h - 24};
      block(canvas, pair.columns(0, 1, 2), kK.light(), fmt::format("K({})", j), kSmall);
      block(canvas, pair.columns(1, 1, 2), kV.light(), fmt::format("V({})", j), kSmall);
      if (j > 0) canvas.arrow({pair.west().moved(-23, 0), pair.west().moved(-3, 0)}, kThin);
    }
  }
  return canvas;
}

Canvas kv_loop() {
  Canvas canvas(
      "Inside a CTA, Q stays put while K and V stream past",
      "Each iteration makes one tile of scores, turns it into weights and adds their product with V to O. Only "
      "O and two numbers a row carry over, so the whole score matrix never exists.",
      kSchematic);
  const Box q{0, 78, 64, 40};
  block(canvas, q, kQ.light(), "Q", kBody.bold());
  Box o;
  for (uint32_t i = 0; i < kExampleTiles; ++i) {
    const Box k{110 + i * 156.0, 26, 116, 36};
    const Box s = k.moved(0, 92);
    const Box p = s.moved(0, 68);
    const Box v = p.moved(0, 136);
    const Box previous = o;
    o = p.moved(0, 68);
    canvas.text(k.north().moved(0, -16), fmt::format("iteration {}", i), kNote.centered());
    block(canvas, k, kK.light(), fmt::format("K({})", i));
    block(canvas, s, kS.light(), fmt::format("S = Q K({})ᵀ", i));
    block(canvas, p, kP.light(), "P = exp(S − max)", Font{13});
    block(canvas, o, kO.light(), fmt::format("O {} P V({})", i == 0 ? "=" : "+=", i));
    block(canvas, v, kV.light(), fmt::format("V({})", i));
    canvas.arrow({k.south(), s.north()});
    canvas.arrow({s.south(), p.north()});
    canvas.arrow({p.south(), o.north()});
    canvas.arrow({v.north(), o.south()});
    canvas.arrow({q.east().moved(0, -6), {s.x + 24, q.center().y - 6}, {s.x + 24, s.y}}, {kQ, 1.8});
    if (i == 0) continue;
    canvas.arrow({previous.east(), o.west()}, {kO, 2.2});
    canvas.arrow({p.west().moved(-40, 0), p.west()}, {kP, 2.2});
  }
  const Box output{o.right() + 40, o.y - 8, kWidth - o.right() - 40, o.h + 16};
  block(canvas, output, kO.medium(), "output =\nO / row sum", Font{13}.bold());
  canvas.arrow({o.east(), output.west()}, {kO, 2.2});
  legend(canvas, {110, canvas.bottom() + 14},
         {{kQ, "loaded once", LegendEntry::Mark::arrow},
          {kP, "row maximum and row sum", LegendEntry::Mark::arrow},
          {kO, "O, rescaled when the maximum rises", LegendEntry::Mark::arrow}},
         730);
  return canvas;
}

Canvas tiled_matmul() {
  Canvas canvas("A tile of a product is a sum of products of tiles",
                "C = A B. The dimension that is summed over is called k; it has nothing to do with attention's keys. "
                "Only one pair of tiles has to be on the chip at a time.",
                kSchematic);
  constexpr double kCell = 52;
  const Box a{40, 60, kExampleTiles * kCell, 3 * kCell};
  const Box b{350, a.y - kCell / 2, 3 * kCell, kExampleTiles * kCell};
  const Box c{620, a.y, 3 * kCell, 3 * kCell};
  for (const Box& matrix : {a, b, c}) canvas.fill(matrix, kWash);
  std::string sum;
  for (uint32_t k = 0; k < kExampleTiles; ++k) {
    block(canvas, a.cell(1, k, 3, kExampleTiles), kQ.tint(0.2 + 0.14 * k), fmt::format("A{}", k), kBody.bold());
    block(canvas, b.cell(k, 1, kExampleTiles, 3), kK.tint(0.2 + 0.14 * k), fmt::format("B{}", k), kBody.bold());
    sum += fmt::format("{1} A{0} B{0} ", k, k == 0 ? "=" : " +");
  }
  block(canvas, c.cell(1, 1, 3, 3), kS.medium(), "C", kBody.bold());
  grid(canvas, a, 3, kExampleTiles);
  grid(canvas, b, kExampleTiles, 3);
  grid(canvas, c, 3, 3);
  for (const auto& [box, across, down] : {std::tuple{a, "k", "m"}, {b, "n", "k"}, {c, "n", "m"}}) {
    brace(canvas, box, Side::top, across);
    brace(canvas, box, Side::left, down);
  }
  canvas.text({a.right() + 36, a.center().y}, "×", Font{26}.centered());
  canvas.text({b.right() + 40, a.center().y}, "=", Font{26}.centered());
  canvas.text({kWidth / 2, b.bottom() + 34}, "C " + sum, Font{18}.centered());
  return canvas;
}

Canvas logical_and_physical() {
  constexpr uint32_t kRows = 4;
  constexpr uint32_t kCols = 6;
  constexpr layout::TileElement kMarked{2, 3};
  Canvas canvas(
      "A layout is the rule that takes (row, column) to an address",
      "Memory is one line of cells. The same matrix can lie on it in many orders, and the tensor core accepts "
      "only a few of them.",
      "A cell shows its row and column; the numbers underneath are offsets, in elements.");
  const auto draw_cell = [&](const Box& box, uint32_t row, uint32_t col) {
    const bool marked = layout::TileElement{row, col} == kMarked;
    block(canvas, box, marked ? kHighlight : kQ.tint(0.1 + 0.16 * row), fmt::format("{},{}", row, col),
          marked ? kSmall.bold() : kSmall);
  };
  const Box matrix{315, 26, kCols * kWidth / (kRows * kCols), kRows * 30.0};
  canvas.text(matrix.north().moved(0, -16), "The matrix", kHeading.centered());
  for (uint32_t i = 0; i < kRows * kCols; ++i)
    draw_cell(matrix.cell(i / kCols, i % kCols, kRows, kCols), i / kCols, i % kCols);

  Box strip{0, matrix.bottom() + 48, kWidth, 32};
  for (const auto& [name, row_stride, col_stride] : {std::tuple{"Row-major", kCols, 1U}, {"Column-major", 1U, kRows}}) {
    const Box heading = canvas.text({0, strip.y - 16}, name, kHeading);
    canvas.text(heading.east().moved(14, 0),
                fmt::format("offset = {0} × row + {1} × column, so ({2}, {3}) is at {4}", row_stride, col_stride,
                            kMarked.row, kMarked.col, kMarked.row * row_stride + kMarked.col * col_stride));
    for (uint32_t i = 0; i < kRows * kCols; ++i) {
      const uint32_t offset = i / kCols * row_stride + i % kCols * col_stride;
      const Box cell = strip.columns(offset, 1, kRows * kCols);
      draw_cell(cell, i / kCols, i % kCols);
      canvas.text(cell.south().moved(0, 12), fmt::format("{}", offset), kTick.centered());
    }
    strip.y += 100;
  }
  return canvas;
}

Canvas iteration_dataflow() {
  Canvas canvas("One iteration crosses four memories",
                "Stage 1. The tensor core reads shared memory and writes tensor memory; threads can compute only on "
                "registers. Each arrow is an instruction that the kernel has to issue and wait for.",
                kSchematic);
  const Box bands{0, 0, kWidth, 400};
  const std::array names{"Global memory", "Shared memory", "Tensor memory", "Registers"};
  for (size_t i = 0; i < names.size(); ++i) {
    const Box band = bands.rows(i, 1, names.size()).inset(0, 18).moved(0, -18);
    canvas.rounded(band, kWash, kHairline);
    canvas.text(band.west().moved(12, 0), names[i], kBody.bold());
  }
  const auto place = [&](int band, double x, Color color, std::string_view name, double width = 56) {
    const Box box = box_around({x, band * 100.0 + 32}, width, 42);
    block(canvas, box, color.light(), name, width > 56 ? Font{13} : kBody.bold());
    return box;
  };
  const auto load = [&](double x, Color color, std::string_view name) {
    const Box shared = place(1, x, color, name);
    canvas.arrow({place(0, x, color, name).south(), shared.north()});
    return shared;
  };
  const Box q = load(180, kQ, "Q");
  const Box k = load(260, kK, "K");
  const Box v = load(560, kV, "V");
  const Box p = place(1, 400, kP, "P");
  const Box s = place(2, 220, kS, "S");
  const Box o = place(2, 560, kO, "O");
  const Box softmax = place(3, 310, kP, "row maximum, exp, row sum", 230);
  const Box rescale = place(3, 560, kO, "rescale", 110);
  const Box finish = place(3, 740, kO, "after the loop:\nO / row sum", 150);
  const Box output = place(0, 780, kO, "O");
  canvas.arrow({q.south(), s.north().moved(-10, 0)});
  canvas.arrow({k.south(), s.north().moved(10, 0)});
  canvas.arrow({s.south(), {s.center().x, softmax.y}});
  canvas.arrow({{p.center().x, softmax.y}, p.south()});
  canvas.arrow({p.east(), o.north().moved(-16, 0)});
  canvas.arrow({v.south(), o.north()});
  canvas.arrow({o.south().moved(-12, 0), rescale.north().moved(-12, 0)});
  canvas.arrow({rescale.north().moved(12, 0), o.south().moved(12, 0)});
  canvas.arrow({softmax.east(), rescale.west()}, kDashed);
  canvas.arrow({o.east(), {finish.x + 30, o.center().y}, {finish.x + 30, finish.y}});
  canvas.arrow({{output.center().x, finish.y}, output.south()});
  for (const auto& [x, y, name] : {std::tuple{220, 80, "TMA"},
                                   {560, 80, "TMA"},
                                   {220, 178, "tcgen05.mma"},
                                   {540, 178, "tcgen05.mma"},
                                   {220, 282, "tcgen05.ld"},
                                   {400, 282, "st.shared"},
                                   {560, 282, "tcgen05.ld, st"},
                                   {695, 282, "tcgen05.ld"},
                                   {780, 182, "st.global"}}) {
    canvas.pill({1.0 * x, 1.0 * y}, name, Font{11.5}.mono());
  }
  return canvas;
}

}  // namespace b200sim::visualize
