// Stage 7, compute pipeline. A Q tile's next QK follows its PV at once, without waiting for the other Q tile's softmax.
// The two tiles fall out of step, so the tensor core can work for one while the other is in softmax.
#include "kernels/parts/accumulator.cuh"
#include "kernels/parts/ladder_arguments.cuh"
#include "kernels/parts/swizzled_tiles.cuh"

namespace b200attn {
namespace {

// Sizes
constexpr int kQTiles = 2;
constexpr int kSlots = 3;
constexpr int kLoadWarp = kQTiles * kWarpsPerTile;  // the softmax warps come first
constexpr int kMmaWarp = kLoadWarp + 1;
constexpr int kThreads = (kMmaWarp + 1) * kWarpSize;

// Shared memory, in bytes
constexpr int kQOffset = 0;
constexpr int kRingOffset = kQOffset + kQTiles * kTileBytes;
constexpr int kSharedBytes = kRingOffset + kSlots * kTileBytes;

// Tensor memory, in columns
constexpr int kSColumn = 0;
constexpr int kPColumn = kSColumn;  // the low half of S
constexpr int kOColumn = kSColumn + kQTiles * kTileColumns;
constexpr int kTmemColumns = kOColumn + kQTiles * kTileColumns;

/// One role's way round the ring. The tokens K(0), V(0), K(1), V(1) ... take the slots in turn.
struct RingCursor {
  uint32_t phases[kSlots] = {};  ///< the parity that each slot's next wait is for
  int next = 0;

  __device__ explicit RingCursor(uint32_t phase) : phases{phase, phase, phase} {}

  /// Waits on the next token's barrier, and returns its slot.
  __device__ int acquire(Mbarrier (&barriers)[kSlots]) {
    const int slot = next;
    tcgen05::wait(barriers[slot], phases[slot]);
    phases[slot] ^= 1;
    next = slot == kSlots - 1 ? 0 : slot + 1;
    return slot;
  }
};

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
    stage07_compute_pipeline(const __grid_constant__ LadderArguments args) {
  __shared__ Mbarrier q_ready;           // TMA has delivered Q
  __shared__ Mbarrier kv_ready[kSlots];  // TMA has delivered a K or V tile
  __shared__ Mbarrier kv_free[kSlots];   // the last MMA that reads it has finished
  __shared__ Mbarrier s_ready[kQTiles];  // QK has finished, and so has the PV before it
  __shared__ Mbarrier p_ready[kQTiles];  // each softmax warp has written P and rescaled O
  __shared__ Mbarrier o_ready[kQTiles];  // the last PV has finished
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
  const uint32_t ring_smem = tile_memory() + kRingOffset;
  const uint32_t s_tmem = tmem_base + kSColumn;
  const uint32_t p_tmem = tmem_base + kPColumn;
  const uint32_t o_tmem = tmem_base + kOColumn;

  if (warp == kLoadWarp) {
    if (elect_one()) {
      RingCursor ring(1);  // on a fresh barrier, a wait for parity 1 passes at once
      const WorkItem item = args.work_item(blockIdx.x);
      mbarrier::arrive_expecting(q_ready, kQTiles * kTileBytes);
      for (int q = 0; q < kQTiles; ++q) load_slices(q_smem + q * kTileBytes, args.q_map, item.q_tile(q), q_ready);
      for (int tile = 0; tile < args.kv_tiles; ++tile) {
        const int k = ring.acquire(kv_free);
        mbarrier::arrive_expecting(kv_ready[k], kTileBytes);
        load_slices(ring_smem + k * kTileBytes, args.k_map, item.kv_tile(tile), kv_ready[k]);
        const int v = ring.acquire(kv_free);
        mbarrier::arrive_expecting(kv_ready[v], kTileBytes);
        load_stripes(ring_smem + v * kTileBytes, args.v_map, item.kv_tile(tile), kv_ready[v]);
      }
    }
  } else if (warp == kMmaWarp) {
    if (elect_one()) {
      RingCursor ring(0);
      const auto issue_qk = [&](int q, int k) {
        multiply_qk(s_tmem + q * kTileColumns, {q_smem + q * kTileBytes, kKMajor},
                    {ring_smem + k * kTileBytes, kKMajor});
        tcgen05::commit(s_ready[q]);
        if (q == kQTiles - 1) tcgen05::commit(kv_free[k]);
      };
      const auto issue_pv = [&](int q, int v, int tile) {
        tcgen05::wait(p_ready[q], tile % 2);
        multiply_pv(o_tmem + q * kTileColumns, p_tmem + q * kTileColumns, {ring_smem + v * kTileBytes, kMnMajor},
                    tile > 0);
        if (q == kQTiles - 1) tcgen05::commit(kv_free[v]);
        if (tile == args.kv_tiles - 1) tcgen05::commit(o_ready[q]);
      };

      tcgen05::wait(q_ready, 0);
      const int first_k = ring.acquire(kv_ready);  // prologue
      issue_qk(0, first_k);
      issue_qk(1, first_k);
      // QK overwrites the P that the PV before it reads. That needs no wait: one thread's MMAs keep this order.
      for (int tile = 0; tile < args.kv_tiles - 1; ++tile) {
        const int v = ring.acquire(kv_ready);
        issue_pv(0, v, tile);
        const int k = ring.acquire(kv_ready);
        issue_qk(0, k);
        issue_pv(1, v, tile);
        issue_qk(1, k);
      }
      const int last_v = ring.acquire(kv_ready);  // drain
      issue_pv(0, last_v, args.kv_tiles - 1);
      issue_pv(1, last_v, args.kv_tiles - 1);
    }
  } else {  // softmax: a thread owns one row
    const int q = warp / kWarpsPerTile;
    const uint32_t own = tmem::lanes_of(warp) + q * kTileColumns;
    const float scale = args.scale;
    float row_max = -kInfinity;
    float row_sum = 0;
    for (int tile = 0; tile < args.kv_tiles; ++tile) {
      tcgen05::wait(s_ready[q], tile % 2);
      const float new_max = fmaxf(row_max, max_score(s_tmem + own) * scale);
      const float rescale = __expf(row_max - new_max);
      row_max = new_max;
      if (tile > 0) rescale_output<8>(o_tmem + own, rescale);
      row_sum = row_sum * rescale + write_probabilities(s_tmem + own, p_tmem + own, scale, row_max);
      tcgen05::arrive_as_warp(p_ready[q]);
    }
    const WorkItem item = args.work_item(blockIdx.x);
    tcgen05::wait(o_ready[q], 0);
    write_output(o_tmem + own, row_sum, args.output_row(item.q_tile(q), tmem::own_row()));
  }

  __syncwarp();
  tcgen05::sync_cta();
  if (warp == 0) tmem::deallocate(tmem_base, kTmemColumns);
}

template <>
void launch_stage<7>(const Problem& problem) {
  const LadderArguments args(problem, kQTiles, kSliceBox, kAtomBox);
  launch_kernel(stage07_compute_pipeline, args.items, kThreads, kSharedBytes, problem.stream, args);
}

}  // namespace b200attn
