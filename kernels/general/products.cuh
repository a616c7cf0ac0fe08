// The general kernel's copies and products, for any Form. Q, K and V all lie in shared memory slice by slice.
#pragma once

#include "kernels/family/form.cuh"
#include "kernels/parts/swizzled_tiles.cuh"
#include "kernels/ptx/f32x2.cuh"
#include "kernels/ptx/tmem.cuh"

namespace b200attn::general {

inline constexpr int kTileKeys = kTileRows;  ///< of K or V, and so the columns of S
inline constexpr int kKeySteps = kTileKeys / kStepElements;

/// V in slices, as K is. Only the offsets need say so.
inline constexpr OperandLayout kMnMajorSlices = {.lbo = kSliceBytes, .sbo = kAtomBytes, .swizzle = Swizzle::k128Bytes};

template <typename Form>
struct Tiles {
  static constexpr int kSlices = Form::kHeadDim / kAtomColumns;
  static constexpr int kBytes = kSlices * kSliceBytes;

  __device__ __forceinline__ static void load(uint32_t tile, const CUtensorMap& map, TilePosition from,
                                              Mbarrier& ready) {
    for (int slice = 0; slice < kSlices; ++slice) {
      tma::load(tile + slice * kSliceBytes, map, slice * kAtomColumns, from.row, from.head, from.batch, ready);
    }
  }

  /// S = Q K^T. A step takes a quarter of a slice of each: 32 bytes of every row.
  __device__ __forceinline__ static void multiply_qk(uint32_t s, SharedDescriptor q, SharedDescriptor k) {
#pragma unroll
    for (int step = 0; step < Form::kHeadDim / kStepElements; ++step) {
      const int offset = step / 4 * kSliceBytes + step % 4 * kStepElements * kElementBytes;
      tcgen05::mma(s, q + offset, k + offset, kQk, step > 0);
    }
  }

  /// O = P V over steps [First, End), plus the old O if `accumulate`. A step takes 8 columns of P and 16 rows of V.
  template <int First, int End>
  __device__ __forceinline__ static void multiply_pv(uint32_t o, uint32_t p, SharedDescriptor v, bool accumulate) {
#pragma unroll
    for (int step = First; step < End; ++step) {
      tcgen05::mma(o, p + step * kStepElements / 2, v + step * 2 * v.sbo(), kPv, accumulate || step > First);
    }
  }

  /// O *= factor for this warp's 32 rows. Complete on return.
  __device__ __forceinline__ static void rescale_output(uint32_t o, float factor) {
#pragma unroll
    for (int column = 0; column < Form::kHeadDim; column += 16) {
      float values[16];
      load_scaled(o + column, factor, values);
      uint32_t bits[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) bits[i] = __float_as_uint(values[i]);
      tmem::store(o + column, bits);
    }
    tmem::wait_stores();
  }

  /// Writes this warp's 32 rows of O * factor to `staging`, swizzled as the tensor map expects.
  __device__ __forceinline__ static void stage_output(uint32_t o, float factor, uint32_t staging) {
    if (elect_one()) tma::wait_stores_read();  // the previous tile may still be on its way out
    __syncwarp();
    const int row = lane_index();
#pragma unroll
    for (int column = 0; column < Form::kHeadDim; column += 32) {
      float values[32];
      load_scaled(o + column, factor, values);
      const auto packed = [&](int i) { return Form::pack(values[i], values[i + 1]); };
#pragma unroll
      for (int i = 0; i < 32; i += 8) {
        const int chunk = (column + i) / 8;
        const int swizzled = (chunk % 8) ^ (row % kAtomRows);
        store_shared(staging + chunk / 8 * kSliceBytes + row * 128 + swizzled * 16, packed(i), packed(i + 2),
                     packed(i + 4), packed(i + 6));
      }
    }
    tma::fence_async_proxy();
    __syncwarp();
  }

  /// Each warp stores its own rows, so that no warp waits for another. TMA drops those past the end of Q.
  __device__ __forceinline__ static void store_output(const CUtensorMap& map, TilePosition to, uint32_t staging) {
    if (elect_one()) {
      for (int slice = 0; slice < kSlices; ++slice) {
        tma::store(map, slice * kAtomColumns, to.row, to.head, to.batch, staging + slice * kSliceBytes);
      }
      tma::commit_stores();
    }
    __syncwarp();
  }

 private:
  // instruction_descriptor gives BF16 operands. A's format is in bits 7-9, and B's in bits 10-12.
  static constexpr uint32_t kFormatChange = (Bf16::kDescriptorFormat ^ Form::kDescriptorFormat) * (1 << 7 | 1 << 10);
  static constexpr uint32_t kQk = instruction_descriptor(kTileRows, kTileKeys, Major::kK) ^ kFormatChange;
  static constexpr uint32_t kPv = instruction_descriptor(kTileRows, Form::kHeadDim, Major::kMN) ^ kFormatChange;

  template <int Width>
  __device__ __forceinline__ static void load_scaled(uint32_t o, float factor, float (&values)[Width]) {
    tmem::load<Width>(o, values);
    tmem::wait_loads();
#pragma unroll
    for (int i = 0; i < Width; i += 2) {
      const float2 pair = f32x2::multiply({values[i], values[i + 1]}, f32x2::both(factor));
      values[i] = pair.x;
      values[i + 1] = pair.y;
    }
  }
};

}  // namespace b200attn::general
