// Figures from Iaroslav Elistratov, "B200 Attention Explained: From Scratch to Near-SOTA in 60 Diagrams (CUDA/PTX)",
// 2026. They were measured there, on one B200, for that article's kernels. They are not measurements of ours.
#pragma once

#include <array>

namespace b200attn::published {

inline constexpr int kSms = 148;

struct Shape {
  int batch, heads, length;
  double fa4_tflops;  ///< stock FlashAttention-4 (beta4) in the same runs
};

inline constexpr std::array<Shape, 3> kShapes = {{{8, 16, 4096, 1484}, {4, 16, 8192, 1528}, {2, 16, 16384, 1554}}};

/// [stage - 1][shape]
inline constexpr double kPercentOfFa4[18][3] = {
    {14.2, 14.1, 13.7}, {15.1, 15.0, 15.0}, {25.9, 25.9, 26.2}, {26.6, 26.4, 26.5}, {40.5, 40.3, 41.3},
    {48.6, 48.6, 48.4}, {58.2, 58.5, 58.0}, {64.1, 64.1, 63.8}, {69.3, 70.1, 70.6}, {72.9, 73.7, 73.6},
    {81.7, 83.0, 83.3}, {84.9, 85.8, 86.3}, {87.2, 88.1, 88.4}, {90.7, 90.3, 89.8}, {92.3, 92.5, 92.0},
    {93.4, 93.7, 93.7}, {93.7, 94.0, 94.1}, {94.4, 94.4, 94.1}};

}  // namespace b200attn::published
