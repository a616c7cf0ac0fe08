// The copies and products of stage 3, which every later kernel inherits.
#pragma once

#include "kernels/parts/tile.cuh"

namespace b200attn {

// The tensor core reads an operand as atoms, each 8 rows of 128 bytes. TMA and the tensor core both XOR the index of a
// 16-byte chunk with its row, which spreads a column of chunks over all the banks.
inline constexpr int kAtomRows = 8;
inline constexpr int kAtomColumns = 64;
inline constexpr int kAtomBytes = kAtomRows * kAtomColumns * kElementBytes;
inline constexpr int kSliceBytes = kTileRows / kAtomRows * kAtomBytes;     // a column of atoms
inline constexpr int kStripeBytes = kHeadDim / kAtomColumns * kAtomBytes;  // a row of atoms

// Q and K are stored slice by slice, V stripe by stripe.
// A K-major step stays inside one slice, so it has no use for LBO. MN-major LBO and SBO trade roles under a swizzle.
inline constexpr OperandLayout kKMajor = {.lbo = 0, .sbo = kAtomBytes, .swizzle = Swizzle::k128Bytes};
inline constexpr OperandLayout kMnMajor = {.lbo = kAtomBytes, .sbo = kStripeBytes, .swizzle = Swizzle::k128Bytes};
inline constexpr Box kSliceBox = {kTileRows, kAtomColumns, CU_TENSOR_MAP_SWIZZLE_128B};
inline constexpr Box kAtomBox = {kAtomRows, kAtomColumns, CU_TENSOR_MAP_SWIZZLE_128B};

/// TMA stores a box row by row, so a box one atom wide lands as a column of atoms.
__device__ __forceinline__ void load_slices(uint32_t tile, const CUtensorMap& map, TilePosition from, Mbarrier& ready) {
  for (int slice = 0; slice < kHeadDim / kAtomColumns; ++slice) {
    tma::load(tile + slice * kSliceBytes, map, slice * kAtomColumns, from.row, from.head, from.batch, ready);
  }
}

/// No box lands as a row of atoms, so each atom is a copy of its own.
__device__ __forceinline__ void load_stripes(uint32_t tile, const CUtensorMap& map, TilePosition from,
                                             Mbarrier& ready) {
#pragma unroll 1
  for (int stripe = 0; stripe < kTileRows / kAtomRows; ++stripe) {
    for (int atom = 0; atom < kHeadDim / kAtomColumns; ++atom) {
      tma::load(tile + stripe * kStripeBytes + atom * kAtomBytes, map, atom * kAtomColumns,
                from.row + stripe * kAtomRows, from.head, from.batch, ready);
    }
  }
}

/// S = Q K^T. A step takes a quarter of a slice of each: 32 bytes of every row.
__device__ __forceinline__ void multiply_qk(uint32_t s, SharedDescriptor q, SharedDescriptor k) {
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const int offset = step / 4 * kSliceBytes + step % 4 * kStepElements * kElementBytes;
    tcgen05::mma(s, q + offset, k + offset, kQkInstruction, step > 0);
  }
}

/// O = P V over steps [First, End), plus the old O if `accumulate`. A step takes 8 columns of P and 16 rows of V.
template <int First = 0, int End = kSteps>
__device__ __forceinline__ void multiply_pv(uint32_t o, uint32_t p, SharedDescriptor v, bool accumulate) {
#pragma unroll
  for (int step = First; step < End; ++step) {
    // SBO is the distance from 8 rows of V to the next 8.
    tcgen05::mma(o, p + step * kStepElements / 2, v + step * 2 * v.sbo(), kPvInstruction, accumulate || step > First);
  }
}

}  // namespace b200attn
