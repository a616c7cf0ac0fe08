// Stages 9 and 11: the arithmetic of the exponential, with the kernels' own constants.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/parts/softmax_constants.hpp"
#include "visualize/course/figures.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/draw/charts.hpp"

namespace b200sim::visualize {
namespace {

constexpr const char* kFromConstants = "Computed with the kernels' own constants.";

float cubic(float f) {
  return std::fma(f, std::fma(f, std::fma(f, b200attn::kExp2C3, b200attn::kExp2C2), b200attn::kExp2C1), 1.0F);
}

std::vector<Point> curve(const Plot& plot, const auto& function) {
  constexpr int kPieces = 100;
  std::vector<Point> points;
  for (int i = 0; i <= kPieces; ++i) points.push_back(plot.at(1.0 * i / kPieces, function(1.0 * i / kPieces)));
  return points;
}

}  // namespace

Canvas exp2_split() {
  constexpr float kX = -3.25F;
  const auto whole = static_cast<int>(std::floor(kX));
  const float fraction = kX - whole;
  const auto before = std::bit_cast<uint32_t>(cubic(fraction));
  constexpr std::array kFloatFields{layout::BitField{"±", 31, 1}, layout::BitField{"exponent", 23, 8},
                                    layout::BitField{"mantissa", 0, 23}};
  const layout::BitField& exponent = kFloatFields[1];
  const uint32_t after = before + (static_cast<uint32_t>(whole) << exponent.low);

  Canvas canvas(
      "Software exp2: a cubic for the fraction, an integer add for the rest",
      "The power of the whole part only moves the exponent field. Everything runs on the FMA and ALU pipes, and "
      "leaves the special function unit free.",
      kFromConstants);
  const Box x{330, 0, 180, 40};
  const Box left{90, 78, 240, 48};
  const Box right{510, 78, 300, 48};
  card(canvas, x, kS, fmt::format("x = −{}", -kX));
  card(canvas, left, kGrey, fmt::format("floor(x) = −{}", -whole));
  card(canvas, right, kP, fmt::format("fraction = {}", fraction),
       fmt::format("three FMAs give {:.5f}", cubic(fraction)));
  canvas.arrow({x.west(), {left.center().x, x.center().y}, left.north()});
  canvas.arrow({x.east(), {right.center().x, x.center().y}, right.north()});

  const Box word{90, 176, 720, 32};
  const std::vector<Box> old_fields = bit_fields(canvas, word, before, 32, kFloatFields);
  const std::vector<Box> new_fields = bit_fields(canvas, word.moved(0, 120), after, 32, kFloatFields);
  canvas.arrow({right.south(), {right.center().x, word.y - 3}});
  const Point sum = midpoint(old_fields[1].south(), new_fields[1].north());
  canvas.arrow({left.west(), {20, left.center().y}, {20, sum.y - 6}, sum.moved(-54, -6)});
  canvas.arrow({old_fields[1].south().moved(0, 22), new_fields[1].north().moved(0, -22)});
  canvas.pill(sum.moved(0, -6), fmt::format("{} − {} = {}", exponent.get(before), -whole, exponent.get(after)),
              Font{13}.bold());
  canvas.text({new_fields[2].center().x, sum.y}, "unchanged", kNote.centered());
  canvas.text({word.center().x, word.bottom() + 166},
              fmt::format("Result {:.6f}; the exact value is {:.6f}", std::bit_cast<float>(after), std::exp2(kX)),
              kHeading.centered());
  return canvas;
}

Canvas exp2_cubic() {
  constexpr double kBf16Rounding = 1.0 / 256;
  constexpr double kUnit = 1e-4;
  const auto error = [](double f) { return (cubic(static_cast<float>(f)) / std::exp2(f) - 1) / kUnit; };
  double worst = 0;
  for (int i = 0; i < 1000; ++i) worst = std::max(worst, std::abs(error(i / 1000.0)) * kUnit);
  Canvas canvas(
      fmt::format("The cubic's error is {:.0f} times smaller than P's rounding to BF16", kBf16Rounding / worst),
      fmt::format("1 + f ({} + f ({} + f {})) stands in for exp2(f) between 0 and 1. Its relative error stays "
                  "under {:.1e}; rounding to BF16 adds up to {:.1e}.",
                  b200attn::kExp2C1, b200attn::kExp2C2, b200attn::kExp2C3, worst, kBf16Rounding),
      kFromConstants);
  const Plot values{{56, 30, 320, 260}, {0, 1}, {1, 2}};
  const Plot errors{{506, 30, 320, 260}, {0, 1}, {-1, 1}};
  y_axis(canvas, values, "value");
  y_axis(canvas, errors, "relative error, in units of 0.0001");
  for (const Plot* plot : {&values, &errors}) x_axis(canvas, *plot, "fraction f", {0, 0.25, 0.5, 0.75, 1});
  canvas.line(curve(values, [](double f) { return std::exp2(f); }), {kP.medium(), 7});
  canvas.line(curve(values, [](double f) { return cubic(static_cast<float>(f)); }), {kInk, 1.5, true});
  canvas.line(curve(errors, error), kBoldPen);
  legend(canvas, {values.box.x, -4},
         {{kP.medium(), "exp2(f)", LegendEntry::Mark::line}, {kInk, "the cubic", LegendEntry::Mark::dashed_line}});
  canvas.text({errors.box.x, 7}, "The gap between them, magnified", Font{13});
  return canvas;
}

Canvas rebase_threshold() {
  constexpr int kTiles = 24;
  constexpr double kThreshold = b200attn::kRebaseThreshold;
  const Plot plot{{56, 0, kWidth - 56, 300}, {-0.5, kTiles - 0.5}, {0, 32}};
  std::vector<double> maxima;
  std::vector<double> references;
  std::vector<int> rebases;
  for (int tile = 0; tile < kTiles; ++tile) {
    maxima.push_back(2 + 0.85 * tile + 0.6 * (tile * tile * 3 % 7));
    const bool rebase = tile > 0 && maxima.back() - references.back() >= kThreshold;
    if (rebase) rebases.push_back(tile);
    references.push_back(tile == 0 || rebase ? maxima.back() : references.back());
  }
  Canvas canvas(
      fmt::format("Let the reference lag, and only {} of the next {} tiles rescale O", rebases.size(), kTiles - 1),
      fmt::format("P = exp2(score − reference) is right for any reference, since O and the row sum share it. It has "
                  "to move only when a score passes it by {}, which keeps P under {}.",
                  kThreshold, std::exp2(kThreshold)),
      "A made-up row whose scores climb, under the kernels' own threshold.");
  std::vector<Point> staircase;
  for (int tile = 0; tile < kTiles; ++tile) {
    const Point corner = plot.at(tile - 0.5, references[tile] + kThreshold);
    canvas.fill({corner.x, corner.y, plot.box.w / kTiles, plot.y(references[tile]) - corner.y}, kP.tint(0.22));
    staircase.push_back(plot.at(tile - 0.5, references[tile]));
    staircase.push_back(plot.at(tile + 0.5, references[tile]));
  }
  y_axis(canvas, plot, "scaled score, in log2 units", {0, 8, 16, 24, 32});
  const double y = x_axis(canvas, plot, "K/V tile", {0, 4, 8, 12, 16, 20});
  canvas.line(staircase, kBoldPen);
  for (int tile = 0; tile < kTiles; ++tile) canvas.dot(plot.at(tile, maxima[tile]), 4.5, kS);
  for (const int tile : rebases) {
    canvas.dot(plot.at(tile, maxima[tile]), 7, kO);
    canvas.text(plot.at(tile, maxima[tile]).moved(-14, -14), "O is rescaled", Font{13}.bold().flush_right());
  }
  legend(canvas, {plot.box.x, y + 8},
         {{kS, "the tile's largest score"},
          {kInk, "the reference", LegendEntry::Mark::line},
          {kP.tint(0.22), "room above it"}},
         780);
  return canvas;
}

}  // namespace b200sim::visualize
