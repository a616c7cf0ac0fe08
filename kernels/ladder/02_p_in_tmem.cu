// Stage 2, P in TMEM. P overwrites the scores it was made from, two BF16 values to a column, and PV reads it there. K's
// buffer is now free as soon as QK ends, which stage 6 will use.
#include "kernels/parts/accumulator.cuh"
#include "kernels/parts/ladder_arguments.cuh"

namespace b200attn {
namespace {

// Sizes
constexpr int kQTiles = 1;
constexpr int kThreads = kWarpsPerTile * kWarpSize;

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

// The tensor core reads an operand as atoms, each 8 rows of 16 bytes stored one after the other.
constexpr int kAtomRows = 8;
constexpr int kAtomColumns = 8;
constexpr int kAtomBytes = kAtomRows * kAtomColumns * kElementBytes;
constexpr int kSliceBytes = kTileRows / kAtomRows * kAtomBytes;     // a column of atoms
constexpr int kStripeBytes = kHeadDim / kAtomColumns * kAtomBytes;  // a row of atoms

// Q and K are stored slice by slice, V stripe by stripe.
constexpr OperandLayout kKMajor = {.lbo = kSliceBytes, .sbo = kAtomBytes, .swizzle = Swizzle::kNone};
constexpr OperandLayout kMnMajor = {.lbo = kStripeBytes, .sbo = kAtomBytes, .swizzle = Swizzle::kNone};
constexpr Box kSliceBox = {kTileRows, kAtomColumns};
constexpr Box kAtomBox = {kAtomRows, kAtomColumns};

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

/// S = Q K^T. A step takes two slices of each.
__device__ __forceinline__ void multiply_qk(uint32_t s, SharedDescriptor q, SharedDescriptor k) {
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const int offset = step * 2 * kSliceBytes;
    tcgen05::mma(s, q + offset, k + offset, kQkInstruction, step > 0);
  }
}

/// O = P V, plus the old O if `accumulate`. A step takes 8 columns of P and two stripes of V.
__device__ __forceinline__ void multiply_pv(uint32_t o, uint32_t p, SharedDescriptor v, bool accumulate) {
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    tcgen05::mma(o, p + step * kStepElements / 2, v + step * 2 * kStripeBytes, kPvInstruction, accumulate || step > 0);
  }
}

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
    stage02_p_in_tmem(const __grid_constant__ LadderArguments args) {
  __shared__ Mbarrier q_ready;   // TMA has delivered Q
  __shared__ Mbarrier kv_ready;  // TMA has delivered K and V
  __shared__ Mbarrier s_ready;   // QK has finished
  __shared__ Mbarrier o_ready;   // PV has finished
  __shared__ uint32_t tmem_base;

  const int warp = warp_index();
  if (threadIdx.x == 0) {
    mbarrier::init(q_ready, 1);
    mbarrier::init(kv_ready, 1);
    mbarrier::init(s_ready, 1);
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
  const WorkItem item = args.work_item(blockIdx.x);

  if (warp == 0 && elect_one()) {
    mbarrier::arrive_expecting(q_ready, kTileBytes);
    load_slices(q_smem, args.q_map, item.q_tile(0), q_ready);
    tcgen05::wait(q_ready, 0);
  }

  const uint32_t own = tmem::lanes_of(warp);
  const float scale = args.scale;
  float row_max = -kInfinity;
  float row_sum = 0;
  for (int tile = 0; tile < args.kv_tiles; ++tile) {
    const uint32_t phase = tile % 2;
    if (warp == 0 && elect_one()) {
      mbarrier::arrive_expecting(kv_ready, 2 * kTileBytes);
      load_slices(k_smem, args.k_map, item.kv_tile(tile), kv_ready);
      load_stripes(v_smem, args.v_map, item.kv_tile(tile), kv_ready);
      tcgen05::wait(kv_ready, phase);
      multiply_qk(s_tmem, {q_smem, kKMajor}, {k_smem, kKMajor});
      tcgen05::commit(s_ready);
    }
    __syncwarp();

    tcgen05::wait(s_ready, phase);
    const float new_max = fmaxf(row_max, max_score(s_tmem + own) * scale);
    const float rescale = __expf(row_max - new_max);
    row_max = new_max;
    if (tile > 0) rescale_output<8>(o_tmem + own, rescale);
    row_sum = row_sum * rescale + write_probabilities(s_tmem + own, p_tmem + own, scale, row_max);
    tcgen05::sync_cta();

    if (warp == 0 && elect_one()) {
      multiply_pv(o_tmem, p_tmem, {v_smem, kMnMajor}, tile > 0);
      tcgen05::commit(o_ready);
    }
    __syncwarp();
    tcgen05::wait(o_ready, phase);
  }
  write_output(o_tmem + own, row_sum, args.output_row(item.q_tile(0), tmem::own_row()));

  tcgen05::sync_cta();
  if (warp == 0) tmem::deallocate(tmem_base, kTmemColumns);
}

template <>
void launch_stage<2>(const Problem& problem) {
  const LadderArguments args(problem, kQTiles, kSliceBox, kAtomBox);
  launch_kernel(stage02_p_in_tmem, args.items, kThreads, kSharedBytes, problem.stream, args);
}

}  // namespace b200attn
