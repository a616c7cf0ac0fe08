#pragma once

#include <cuda.h>

#include "kernels/library/launch.hpp"

namespace b200attn {

/// What one TMA copy moves, and how it lands in shared memory.
struct Box {
  int rows;
  int columns;
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapL2promotion l2_promotion = CU_TENSOR_MAP_L2_PROMOTION_NONE;
};

/// A 4-D map with coordinates {column, row, head, batch}. Rows past the end load as zeros and are not stored.
CUtensorMap make_tensor_map(const Tensor& tensor, const Box& box);

}  // namespace b200attn
