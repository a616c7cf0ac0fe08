// The tile that every kernel works in: 128 rows of Q, K or V, by the whole head dimension.
#pragma once

#include "kernels/library/tensor_map.hpp"
#include "kernels/ptx/tcgen05.cuh"
#include "kernels/ptx/tma.cuh"

namespace b200attn {

inline constexpr int kTileRows = 128;
inline constexpr int kElementBytes = 2;
inline constexpr int kTileBytes = kTileRows * kHeadDim * kElementBytes;

/// Of S and O alike: one FP32 value to a column of tensor memory, one row to a lane.
inline constexpr int kTileColumns = 128;
static_assert(kTileColumns == kTileRows && kTileColumns == kHeadDim, "QK and PV share one MMA shape");

/// A warp reaches 32 lanes of tensor memory, so a tile takes four.
inline constexpr int kWarpsPerTile = kTileRows / kWarpSize;

/// One MMA sums over 16 elements, so a product of two tiles takes eight steps.
inline constexpr int kStepElements = 16;
inline constexpr int kSteps = kTileColumns / kStepElements;

// QK sums along K's rows, which are contiguous; PV sums down V's columns, which are not.
inline constexpr uint32_t kQkInstruction = instruction_descriptor(kTileRows, kTileColumns, Major::kK);
inline constexpr uint32_t kPvInstruction = instruction_descriptor(kTileRows, kTileColumns, Major::kMN);

/// A tile's first row in its tensor.
struct TilePosition {
  int row, head, batch;
};

/// The SM's dynamic shared memory. A 128-byte swizzle repeats every 1024 bytes, and each tile must start with it.
__device__ __forceinline__ uint32_t tile_memory() {
  extern __shared__ __align__(1024) uint8_t tiles[];
  return shared_address(tiles);
}

}  // namespace b200attn
