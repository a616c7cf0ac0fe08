// Ways to place Q, K, V and O in device memory.
#pragma once

#include <array>

#include "kernels/harness/case.hpp"

namespace b200attn::harness {

struct Placement {
  int buffer;  ///< tensors with the same number share an allocation
  int64_t heads, rows, columns;
  Strides strides;
  int64_t offset = 0;  ///< of the first element, from the start of the allocation
  int64_t margin = 0;  ///< elements allocated after the last
};

enum TensorIndex { kQ, kK, kV, kO };
using Placements = std::array<Placement, 4>;

std::vector<Choice> layouts();
Placements place_tensors(const Case& test);

/// Everything but the pointers, the workspace and the stream.
Params make_params(const Case& test, int stage);

}  // namespace b200attn::harness
