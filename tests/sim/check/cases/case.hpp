// A case is a kernel with one fault, and an argument that mends it. ../expected/NAME.txt is its report.
#pragma once

#include <cstdint>

struct Case {
  using Kernel = void (*)(bool fixed, uint32_t* global);
  Case(const char* name, Kernel kernel, int warps, int ctas);
};

/// The size of `global`, which starts as zeros.
inline constexpr int kGlobalWords = 4096;

#define CLUSTER_CASE(name, warps, ctas)                        \
  __global__ void name(bool fixed, uint32_t* global);          \
  static const Case name##_case(#name, name, (warps), (ctas)); \
  __global__ void __launch_bounds__((warps) * 32, 1) name(bool fixed, [[maybe_unused]] uint32_t* global)
#define CASE(name, warps) CLUSTER_CASE(name, warps, 1)
