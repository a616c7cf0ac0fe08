// Stage 4, warp specialization. Loading and issuing MMAs get a warp each, and the roles hand work to each other through
// mbarriers. Nothing overlaps yet, but now it can. Stage 3's copies and products have moved to swizzled_tiles.cuh.
#include "kernels/parts/accumulator.cuh"
#include "kernels/parts/ladder_arguments.cuh"
#include "kernels/parts/swizzled_tiles.cuh"

namespace b200attn {
namespace {

// Sizes
constexpr int kQTiles = 1;
constexpr int kLoadWarp = kQTiles * kWarpsPerTile;  // the softmax warps come first
constexpr int kMmaWarp = kLoadWarp + 1;
constexpr int kThreads = (kMmaWarp + 1) * kWarpSize;

// Shared memory, in bytes
constexpr int kQOffset = 0;
constexpr int kKOffset = kQOffset + kQTiles * kTileBytes;
constexpr int kVOffset = kKOffset + kTileBytes;
constexpr int kSharedBytes = kVOffset + kTileBytes;

// Tensor memory, in columns
constexpr int kSColumn = 0;
constexpr int kPColumn = kSColumn;  // the low half of S
constexpr int kOColumn = kSColumn + kQTiles * kTileColumns;
constexpr int kTmemColumns = kOColumn + kQTiles * kTileColumns;

/// The first pass over this thread's row of S.
__device__ __forceinline__ float max_score(uint32_t s) {
  float largest = -kInfinity;
#pragma unroll
  for (int column = 0; column < kTileColumns; column += 8) {
    float scores[8];
    tmem::load<8>(s + column, scores);
    tmem::wait_loads();
#pragma unroll
    for (const float score : scores) largest = fmaxf(largest, score);
  }
  return largest;
}

/// The second pass: writes this thread's row of P = exp(S * scale - row_max), and returns its sum.
__device__ __forceinline__ float write_probabilities(uint32_t s, uint32_t p, float scale, float row_max) {
  float sum = 0;
#pragma unroll
  for (int column = 0; column < kTileColumns; column += 16) {
    float scores[16];
    tmem::load<8>(s + column, scores);
    tmem::load<8>(s + column + 8, scores + 8);
    tmem::wait_loads();
    uint32_t packed[8];
#pragma unroll
    for (int i = 0; i < 16; i += 2) {
      const float2 x = {scores[i] * scale - row_max, scores[i + 1] * scale - row_max};
      const float2 pair = {__expf(x.x), __expf(x.y)};
      sum += pair.x;
      sum += pair.y;
      packed[i / 2] = pack_bf16(pair.x, pair.y);
    }
    tmem::store(p + column / 2, packed);  // advances half as fast as the loads, so it hits only scores already read
  }
  tmem::wait_stores();
  return sum;
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    stage04_warp_specialization(const __grid_constant__ LadderArguments args) {
  __shared__ Mbarrier q_ready;   // TMA has delivered Q
  __shared__ Mbarrier kv_ready;  // TMA has delivered K and V
  __shared__ Mbarrier kv_free;   // the last MMA that reads them has finished
  __shared__ Mbarrier s_ready;   // QK has finished, and so has the PV before it
  __shared__ Mbarrier p_ready;   // each softmax warp has written P and rescaled O
  __shared__ Mbarrier o_ready;   // the last PV has finished
  __shared__ uint32_t tmem_base;

  const int warp = warp_index();
  if (threadIdx.x == 0) {
    mbarrier::init(q_ready, 1);
    mbarrier::init(kv_ready, 1);
    mbarrier::init(kv_free, 1);
    mbarrier::init(s_ready, 1);
    mbarrier::init(p_ready, kWarpsPerTile);
    mbarrier::init(o_ready, 1);
  }
  __syncwarp();
  if (warp == 0) tmem::allocate(tmem_base, kTmemColumns);
  tcgen05::sync_cta();

  const uint32_t q_smem = tile_memory() + kQOffset;
  const uint32_t k_smem = tile_memory() + kKOffset;
  const uint32_t v_smem = tile_memory() + kVOffset;
  const uint32_t s_tmem = tmem_base + kSColumn;
  const uint32_t p_tmem = tmem_base + kPColumn;
  const uint32_t o_tmem = tmem_base + kOColumn;

  if (warp == kLoadWarp) {
    if (elect_one()) {
      const WorkItem item = args.work_item(blockIdx.x);
      mbarrier::arrive_expecting(q_ready, kQTiles * kTileBytes);
      load_slices(q_smem, args.q_map, item.q_tile(0), q_ready);
      for (int tile = 0; tile < args.kv_tiles; ++tile) {
        mbarrier::wait(kv_free, (tile + 1) % 2);  // the first wait, for parity 1, passes at once
        mbarrier::arrive_expecting(kv_ready, 2 * kTileBytes);
        load_slices(k_smem, args.k_map, item.kv_tile(tile), kv_ready);
        load_stripes(v_smem, args.v_map, item.kv_tile(tile), kv_ready);
      }
    }
  } else if (warp == kMmaWarp) {
    if (elect_one()) {
      tcgen05::wait(q_ready, 0);
      for (int tile = 0; tile < args.kv_tiles; ++tile) {
        tcgen05::wait(kv_ready, tile % 2);
        multiply_qk(s_tmem, {q_smem, kKMajor}, {k_smem, kKMajor});
        tcgen05::commit(s_ready);
        tcgen05::wait(p_ready, tile % 2);
        multiply_pv(o_tmem, p_tmem, {v_smem, kMnMajor}, tile > 0);
        tcgen05::commit(kv_free);
      }
      tcgen05::commit(o_ready);
    }
  } else {  // softmax: a thread owns one row
    const uint32_t own = tmem::lanes_of(warp);
    const float scale = args.scale;
    float row_max = -kInfinity;
    float row_sum = 0;
    for (int tile = 0; tile < args.kv_tiles; ++tile) {
      tcgen05::wait(s_ready, tile % 2);
      const float new_max = fmaxf(row_max, max_score(s_tmem + own) * scale);
      const float rescale = __expf(row_max - new_max);
      row_max = new_max;
      if (tile > 0) rescale_output<8>(o_tmem + own, rescale);
      row_sum = row_sum * rescale + write_probabilities(s_tmem + own, p_tmem + own, scale, row_max);
      tcgen05::arrive_as_warp(p_ready);
    }
    const WorkItem item = args.work_item(blockIdx.x);
    tcgen05::wait(o_ready, 0);
    write_output(o_tmem + own, row_sum, args.output_row(item.q_tile(0), tmem::own_row()));
  }

  __syncwarp();
  tcgen05::sync_cta();
  if (warp == 0) tmem::deallocate(tmem_base, kTmemColumns);
}

template <>
void launch_stage<4>(const Problem& problem) {
  const LadderArguments args(problem, kQTiles, kSliceBox, kAtomBox);
  launch_kernel(stage04_warp_specialization, args.items, kThreads, kSharedBytes, problem.stream, args);
}

}  // namespace b200attn
