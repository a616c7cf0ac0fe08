// A case is a kernel with one fault, and an argument that fixes it. ../expected/NAME.txt is its report.
#pragma once

#include <cstdint>

struct Case {
  using Kernel = void (*)(bool fixed, uint32_t* global);
  Case(const char* name, Kernel kernel, int warps, int ctas, int clusters);
};

/// The size of `global`, which starts as zeros. A tensor map of it follows, with boxes of 32 words.
inline constexpr int kGlobalWords = 4096;

#define LAUNCH_CASE(name, warps, ctas, clusters)                           \
  __global__ void name(bool fixed, uint32_t* global);                      \
  static const Case name##_case(#name, name, (warps), (ctas), (clusters)); \
  __global__ void __launch_bounds__((warps) * 32, 1) name(bool fixed, [[maybe_unused]] uint32_t* global)
#define CASE(name, warps) LAUNCH_CASE(name, warps, 1, 1)
#define CLUSTER_CASE(name, warps, ctas) LAUNCH_CASE(name, warps, ctas, 1)
#define GRID_CASE(name, warps, blocks) LAUNCH_CASE(name, warps, 1, blocks)
