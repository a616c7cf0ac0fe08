// Junk that reaches the output, an address or a branch. Most fixed twins still read it, and then discard it.
#include <mma.h>

#include "tests/sim/check/cases/tensor_core.cuh"

// Warp 0 scans 32 totals, of which only four exist. The junk flows only to higher lanes.
CASE(scan_result_past_the_last_warp, 4) {
  __shared__ uint32_t totals[32];
  const int lane = threadIdx.x % 32;
  if (lane == 0) totals[threadIdx.x / 32] = 1;
  __syncthreads();
  if (warp_index() == 0) {
    uint32_t sum = totals[lane];
    for (int step = 1; step < 32; step *= 2) {
      const uint32_t lower = __shfl_up_sync(~0U, sum, step);
      if (lane >= step) sum += lower;
    }
    totals[lane] = sum;
  }
  __syncthreads();
  global[threadIdx.x] = totals[fixed ? 3 : 31];
}

CASE(butterfly_in_a_partial_warp, 1) {
  constexpr uint32_t kLive = 20;
  if (threadIdx.x >= kLive) return;
  uint32_t sum = threadIdx.x;
  for (uint32_t step = 16; step != 0; step /= 2) {
    const uint32_t other = __shfl_down_sync((1U << kLive) - 1, sum, step);
    if (!fixed || threadIdx.x + step < kLive) sum += other;
  }
  if (threadIdx.x == 0) global[0] = sum;
}

CASE(local_bins_never_cleared, 1) {
  uint32_t bins[16];
  for (uint32_t bin = 0; bin < global[64] + (fixed ? 16 : 4); ++bin) bins[bin] = 0;
  bins[threadIdx.x % 16] += 1;
  global[threadIdx.x] = bins[(threadIdx.x + global[65]) % 16];
}

CASE(unwritten_index, 1) {
  __shared__ uint32_t order[32];
  if (fixed || threadIdx.x < 16) order[threadIdx.x] = threadIdx.x;
  __syncthreads();
  global[threadIdx.x] = global[64 + order[31 - threadIdx.x] % 32];
}

CASE(histogram_with_too_few_bins, 2) {
  __shared__ uint32_t bins[32];
  __shared__ uint32_t weights[64];
  if (threadIdx.x < 32) bins[threadIdx.x] = 0;
  weights[threadIdx.x] = 10;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x & (fixed ? 31 : 63)], 1);
  __syncthreads();
  if (threadIdx.x < 32) global[threadIdx.x] = bins[threadIdx.x] * weights[threadIdx.x];
}

// Eight lanes fill each word, four bits apiece. An `or` alone leaves the bits that should be 0 as they were.
CASE(nibbles_never_cleared, 1) {
  __shared__ uint32_t words[4];
  keep(words);
  const uint32_t shift = threadIdx.x % 8 * 4;
  if (fixed) atomicAnd(&words[threadIdx.x / 8], ~(15U << shift));
  atomicOr(&words[threadIdx.x / 8], 5U << shift);
  __syncthreads();
  global[threadIdx.x] = words[threadIdx.x / 8];
}

CASE(copy_longer_than_its_tile, 1) {
  __shared__ alignas(16) uint32_t tile[32];
  __shared__ alignas(16) uint32_t next[32];
  __shared__ Mbarrier full;
  init_for_cta(full, 1);
  keep(next);
  if (threadIdx.x == 0) expect_and_load(tile, global, fixed ? 128 : 192, full);
  mbarrier::wait(full, 0);
}

// The MMA has 128 rows but the tile only 32, so the others are the next stage, which a copy is filling.
CASE(padding_rows_in_flight_are_stored, 4) {
  constexpr uint32_t kTileBytes = 32 * 32;
  __shared__ alignas(128) uint8_t stages[4][kTileBytes];
  __shared__ Operand<kN> b;
  __shared__ Mbarrier full[2];
  __shared__ Mbarrier done;
  init_for_cta(full[0], 1);
  init_for_cta(full[1], 1);
  init_for_cta(done, 1);
  b.clear();
  tma::fence_async_proxy();
  const uint32_t d = begin_tmem();
  if (threadIdx.x == 0) {
    for (int stage = 0; stage < 2; ++stage) expect_and_load(stages[stage], global + 1024, kTileBytes, full[stage]);
    mbarrier::wait(full[0], 0);
    tcgen05::mma(d, SharedDescriptor{shared_address(stages), {128, 256, Swizzle::kNone}}, b.descriptor(), kProduct,
                 false);
    commit_and_wait(done);
    mbarrier::wait(full[1], 0);
  }
  __syncwarp();
  tcgen05::sync_cta();
  const float value = start_load(d + own_lanes());
  tmem::wait_loads();
  if (threadIdx.x < (fixed ? 32 : 64)) use(value, global);
  end_tmem(d);
}

// As Triton does in a loop's first turn: it loads the accumulator before any MMA, and then selects zero.
CASE(accumulator_loaded_before_any_mma, 4) {
  const uint32_t d = begin_tmem();
  const float old = start_load(d + own_lanes());
  tmem::wait_loads();
  const float scaled = old * __uint_as_float(global[512]);
  use(fixed ? 0 : scaled, global);
  end_tmem(d);
}

// `sinf` branches on its argument. That is harmless in the lanes whose result is never stored.
CASE(sine_of_padding_is_stored, 1) {
  __shared__ float angles[32];
  if (threadIdx.x < 20) angles[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const float sine = sinf(angles[31 - threadIdx.x]);
  PTX("" ::"f"(sine));
  if (threadIdx.x >= (fixed ? 12 : 11)) global[threadIdx.x] = __float_as_uint(sine);
}

// Junk crosses a recursive call in a saved register, and the result comes back through a frame.
__device__ __noinline__ uint32_t sum_of_first(const uint32_t* words, uint32_t count, uint32_t wanted) {
  const uint32_t own = *words;
  const uint32_t rest = count == 1 ? 0 : sum_of_first(words + 1, count - 1, wanted - (wanted != 0 ? 1 : 0));
  return 3 * rest + (wanted != 0 ? own : 0);
}

CASE(heap_block_is_partly_written, 1) {
  if (threadIdx.x != 0) return;
  auto* words = static_cast<uint32_t*>(malloc(4 * sizeof(uint32_t)));
  words[0] = words[1] = 1;
  global[sum_of_first(words, 4 + global[2], fixed ? 2 : 3) % 2] = 1;
  free(words);
}

CASE(wmma_rows_past_the_tile_are_stored, 1) {
  using namespace nvcuda;
  __shared__ alignas(32) __half a[16][16];
  __shared__ alignas(32) __half b[16][16];
  __shared__ alignas(32) float d[16][16];
  for (int i = threadIdx.x; i < 256; i += 32) {
    if (i / 16 < 11) a[i / 16][i % 16] = 1;
    b[i / 16][i % 16] = 1;
  }
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a_part;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> b_part;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::load_matrix_sync(a_part, a[0], 16);
  wmma::load_matrix_sync(b_part, b[0], 16);
  wmma::fill_fragment(sums, 0);
  wmma::mma_sync(sums, a_part, b_part, sums);
  wmma::store_matrix_sync(d[0], sums, 16, wmma::mem_col_major);
  __syncthreads();
  if (threadIdx.x < (fixed ? 11 : 12)) global[threadIdx.x] = __float_as_uint(d[13][threadIdx.x]);
}

// Each lane takes the next one's cells, so the junk moves from row 8 to row 7.
CASE(unwritten_row_is_shifted_in, 4) {
  BEGIN_PRODUCT(1);
  __shared__ uint32_t unwritten[32];
  uint32_t words[8] = {};
  keep(unwritten);
  words[0] = lane_index() == 8 ? unwritten[threadIdx.x / 4] : 0;
  tmem::store(d + own_lanes(), words);
  tmem::wait_stores();
  tcgen05::sync_cta();
  if (threadIdx.x == 0) {
    PTX("tcgen05.shift.cta_group::1.down [%0];" ::"r"(d));
    commit_and_wait(done);
  }
  __syncwarp();
  tcgen05::sync_cta();
  const float value = start_load(d + own_lanes());
  tmem::wait_loads();
  if (threadIdx.x == (fixed ? 8 : 7)) use(value, global);
  end_tmem(d);
}

// A sparse MMA has twice the K, but still one scale factor for each row. Only the first of each word's four is written.
CASE(sparse_mma_takes_an_unwritten_scale, 4) {
  constexpr uint32_t kSparseProduct = 128 / 16 << 24 | 1 << 23 | kN / 8 << 17 | 1 << 2;
  constexpr uint32_t kSecondScaleOfB = 1 << 4;
  __shared__ Operand<2 * kN> b;
  __shared__ alignas(128) uint8_t scales[32][16];
  b.clear();
  scales[lane_index()][4 * warp_index()] = 127;
  BEGIN_PRODUCT(1);
  constexpr uint32_t kMetadata[8] = {0x44444444, 0x44444444};
  tmem::store(d + own_lanes() + kN + 8, kMetadata);
  tmem::wait_stores();
  tcgen05::sync_cta();
  if (threadIdx.x == 0) {
    const SharedDescriptor factors{shared_address(scales), {16, 128, Swizzle::kNone}};
    const SharedDescriptor wide_b{shared_address(&b), {16 * kN, 128, Swizzle::kNone}};
    PTX("tcgen05.cp.cta_group::1.32x128b.warpx4 [%0], %1;" ::"r"(d + kN), "l"(factors.bits()));
    PTX("tcgen05.mma.sp.cta_group::1.kind::mxf8f6f4.block_scale [%0], %1, %2, [%0 + 40], %3, [%0 + 32], [%0 + 32], "
        "0;" : : "r"(d),
        "l"(product.a.descriptor().bits()), "l"(wide_b.bits()), "r"(kSparseProduct | (fixed ? 0 : kSecondScaleOfB)));
    commit_and_wait(done);
  }
  store_product(d, global);
  end_tmem(d);
}
