// The two passes over O in tensor memory. Each thread handles one row; `o` includes the warp's lanes.
#pragma once

#include "kernels/parts/tile.cuh"
#include "kernels/ptx/f32x2.cuh"
#include "kernels/ptx/math.cuh"
#include "kernels/ptx/tmem.cuh"

namespace b200attn {

/// O *= factor, `Width` columns at a time. Complete on return.
template <int Width>
__device__ __forceinline__ void rescale_output(uint32_t o, float factor) {
#pragma unroll
  for (int column = 0; column < kTileColumns; column += Width) {
    float values[Width];
    tmem::load<Width>(o + column, values);
    tmem::wait_loads();
    uint32_t scaled[Width];
#pragma unroll
    for (int i = 0; i < Width; i += 2) {
      const float2 pair = f32x2::multiply({values[i], values[i + 1]}, f32x2::both(factor));
      scaled[i] = __float_as_uint(pair.x);
      scaled[i + 1] = __float_as_uint(pair.y);
    }
    tmem::store(o + column, scaled);
  }
  tmem::wait_stores();
}

/// Calls `write(chunk, bits)` with each 16-byte chunk of the row O * factor, rounded to BF16.
template <typename Write>
__device__ __forceinline__ void read_output(uint32_t o, float factor, const Write& write) {
#pragma unroll
  for (int column = 0; column < kTileColumns; column += 32) {
    float values[32];
    tmem::load<32>(o + column, values);
    tmem::wait_loads();
    const auto packed = [&](int i) {
      const float2 pair = f32x2::multiply({values[i], values[i + 1]}, f32x2::both(factor));
      return pack_bf16(pair.x, pair.y);
    };
#pragma unroll
    for (int i = 0; i < 32; i += 8) {
      write((column + i) / 8, uint4{packed(i), packed(i + 2), packed(i + 4), packed(i + 6)});
    }
  }
}

/// Writes O / row_sum to a row of global memory.
__device__ __forceinline__ void write_output(uint32_t o, float row_sum, uint16_t* row) {
  read_output(o, hardware_reciprocal(row_sum),
              [row](int chunk, uint4 bits) { reinterpret_cast<uint4*>(row)[chunk] = bits; });
}

}  // namespace b200attn
