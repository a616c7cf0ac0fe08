// The general kernel for Hopper. docs/hopper.md explains the design and gives its speed.
//
// A cluster of two persistent CTAs takes 256 query rows at a time. In each CTA one thread loads, and two warpgroups of
// 64 rows each keep Q, S, P and O in registers. While one warpgroup does softmax, the other has the tensor core.
#include "kernels/hopper/schedule.cuh"
#include "kernels/hopper/softmax.cuh"
#include "kernels/library/tensor_map.hpp"

namespace b200attn {
namespace hopper {
namespace {

constexpr int kWarpRows = 16;
constexpr int kLoaderWarps = 4;  // setmaxnreg works on whole warpgroups, so three of these idle
constexpr int kRowWarps = kTileRows / kWarpRows;
constexpr int kThreads = (kLoaderWarps + kRowWarps) * kWarpSize;
constexpr int kLoaderRegisters = 24;
constexpr int kRowRegisters = 240;
static_assert((kLoaderWarps * kLoaderRegisters + kRowWarps * kRowRegisters) * kWarpSize <= 65536);

// A tile is two TMA boxes side by side, each 64 columns wide: the 128 bytes that the swizzle spans.
constexpr int kBoxColumns = 64;
constexpr int kBoxRowBytes = 2 * kBoxColumns;
constexpr int kBoxBytes = kTileRows * kBoxRowBytes;
constexpr int kBoxes = kHeadDim / kBoxColumns;
constexpr int kTileBytes = kBoxes * kBoxBytes;
constexpr int kStepsPerBox = kBoxColumns / wgmma::kStepDepth;
static_assert(kBoxes == cluster::kCtas, "each CTA loads one box of a K or V tile for both");

constexpr int kSlots = 6;
constexpr int kEarlySteps = 4;  // of P V's eight, those issued before the next Q K^T
constexpr int kEarlyPairs = kEarlySteps * wgmma::kPairsPerStep;

struct Shared {
  uint8_t rows[kTileBytes];        // the next Q on its way to registers, then the last O on its way out
  uint8_t kv[kSlots][kTileBytes];  // a ring: K, V, K, V, ...

  Mbarrier q_full;              // the loader, and TMA's bytes
  Mbarrier rows_free;           // each row warp, once TMA has read its O
  Mbarrier kv_full[kSlots];     // the loader, and the bytes of both CTAs' copies
  Mbarrier kv_empty[kSlots];    // each row warp, once its product has read the slot
  Mbarrier peer_ready[kSlots];  // the other CTA's loader, once its own slot is empty
};
static_assert(sizeof(Shared) <= 227 * 1024);

struct Arguments {
  CUtensorMap q, k, v, o;
  Schedule schedule;
  float scale;  // times log2(e)
};

struct RingPosition {
  int slot = 0;
  uint32_t parity = 0;

  __device__ __forceinline__ void advance() {
    if (++slot == kSlots) {
      slot = 0;
      parity ^= 1;
    }
  }
};

// ---- The loader ----

__device__ __forceinline__ void load_kv_tile(Shared& shared, RingPosition& ring, const CUtensorMap& map,
                                             const Item& item, int tile) {
  mbarrier::wait(shared.kv_empty[ring.slot], ring.parity ^ 1);
  mbarrier::arrive_expecting(shared.kv_full[ring.slot], kTileBytes);
  cluster::arrive_at_peer(shared.peer_ready[ring.slot]);
  cluster::wait(shared.peer_ready[ring.slot], ring.parity);
  const int box = cluster::rank();
  cluster::multicast(shared_address(shared.kv[ring.slot]) + box * kBoxBytes, map, box * kBoxColumns, tile * kTileRows,
                     item.kv_head, item.batch, shared.kv_full[ring.slot]);
  ring.advance();
}

__device__ __forceinline__ void run_loader(Shared& shared, const Arguments& arguments) {
  RingPosition ring;
  for (int round = 0; arguments.schedule.has_item(round); ++round) {
    const Item item = arguments.schedule.item(round);
    mbarrier::wait(shared.rows_free, (round & 1) ^ 1);
    mbarrier::arrive_expecting(shared.q_full, kTileBytes);
#pragma unroll
    for (int box = 0; box < kBoxes; ++box) {
      tma::load(shared_address(shared.rows) + box * kBoxBytes, arguments.q, box * kBoxColumns, item.row, item.head,
                item.batch, shared.q_full);
    }
#pragma unroll 1
    for (int tile = 0; tile < item.kv_tiles; ++tile) {
      load_kv_tile(shared, ring, arguments.k, item, tile);
      load_kv_tile(shared, ring, arguments.v, item, tile);
    }
  }
}

// ---- The row warps ----

class RowWarp {
 public:
  __device__ __forceinline__ RowWarp(Shared& shared, const Arguments& arguments, int first_row)
      : shared_(shared), arguments_(arguments), first_row_(first_row) {}

  __device__ __forceinline__ void run() {
    const Schedule& schedule = arguments_.schedule;
    Item item = schedule.item(0);
    take_q(0);
    tma::fence_async_proxy();  // in later rounds store_output's fence lies between these reads and the next copy
    const int first_k = start_scores();
    wgmma::wait<0>();
    release(first_k);

    for (int round = 0;; ++round) {
      read_scores(item, 0);
      Softmax softmax(arguments_.scale, s_, p_);
#pragma unroll
      for (float& value : o_) value = 0;
      free_rows();

      int v = acquire();
#pragma unroll 1
      for (int tile = 1; tile < item.kv_tiles; ++tile) v = advance_tile(softmax, item, tile, v);

      if (!schedule.has_item(round + 1)) {
        start_output(v, 0, wgmma::kSteps);
        wgmma::wait<0>();
        store_output(softmax, item);
        break;
      }
      // The next item's first scores go with this item's last product, so the tensor core sees no seam.
      take_q(round + 1);
      start_output(v, 0, wgmma::kSteps);
      const int k = start_scores();
      const Item next = schedule.item(round + 1);
      wgmma::wait<0>();
      release(v);
      release(k);
      store_output(softmax, item);
      item = next;
    }
    if (elect_one()) tma::wait_stores_done();
  }

 private:
  /// Adds the previous tile's P V to O and turns this tile's scores into P. Returns the slot of this tile's V.
  ///
  /// Q K^T goes in the middle of P V. When the scores arrive, the early part of P has been read and can be overwritten,
  /// while the rest of P V still runs: softmax overlaps the warpgroup's own product without a second copy of P.
  __device__ __forceinline__ int advance_tile(Softmax& softmax, const Item& item, int tile, int previous_v) {
    start_output(previous_v, 0, kEarlySteps);
    const int k = start_scores();
    continue_output(previous_v, kEarlySteps, wgmma::kSteps);

    wgmma::wait<1>();
    release(k);
    read_scores(item, tile);
    softmax.exponentiate(s_, p_, 0, kEarlyPairs);
    wgmma::pin(p_, 0, kEarlyPairs);
    const int v = acquire();  // here, because ptxas would lift the next wait above the exponentials but for this loop

    wgmma::wait<0>();
    wgmma::pin(o_);
    wgmma::pin(s_);
    release(previous_v);
    softmax.exponentiate(s_, p_, kEarlyPairs, wgmma::kPairs);
    softmax.finish_tile(s_, p_, o_);
    return v;
  }

  __device__ __forceinline__ int acquire() {
    const int slot = ring_.slot;
    cluster::wait(shared_.kv_full[slot], ring_.parity);
    ring_.advance();
    return slot;
  }

  __device__ __forceinline__ void release(int slot) { mbarrier::arrive_as_warp(shared_.kv_empty[slot]); }

  /// Starts S = Q K^T on the ring's next tile, and returns its slot.
  __device__ __forceinline__ int start_scores() {
    const int slot = acquire();
    const uint32_t k = wgmma::descriptor_low(shared_address(shared_.kv[slot]), 0);
    wgmma::fence();
#pragma unroll
    for (int step = 0; step < wgmma::kSteps; ++step) {
      const int offset = step / kStepsPerBox * kBoxBytes + step % kStepsPerBox * 2 * wgmma::kStepDepth;
      wgmma::multiply<wgmma::Major::kK>(s_, q_, step, k, offset, step > 0);
    }
    wgmma::commit();
    return slot;
  }

  /// Starts these steps of O += P V.
  __device__ __forceinline__ void start_output(int slot, int first_step, int end_step) {
    wgmma::pin(o_);
    wgmma::pin(p_);
    wgmma::fence();
    continue_output(slot, first_step, end_step);
  }

  __device__ __forceinline__ void continue_output(int slot, int first_step, int end_step) {
    const uint32_t v = wgmma::descriptor_low(shared_address(shared_.kv[slot]), kBoxBytes);
#pragma unroll
    for (int step = first_step; step < end_step; ++step) {
      wgmma::multiply<wgmma::Major::kN>(o_, p_, step, v, step * wgmma::kStepDepth * kBoxRowBytes, true);
    }
    wgmma::commit();
  }

  /// After the wait for S: hides the keys past the end, and those that a causal row may not see.
  __device__ __forceinline__ void read_scores(const Item& item, int tile) {
    wgmma::pin(s_);
    const Schedule& schedule = arguments_.schedule;
    const int first_key = tile * kTileRows;
    if (first_key + kTileRows > schedule.visible_keys(item.row + first_row_)) [[unlikely]] {
      const int row = item.row + first_row_ + lane_index() / 4;
      mask(s_, schedule.visible_keys(row) - first_key, schedule.visible_keys(row + 8) - first_key);
    }
  }

  /// This lane's address for one step's slice of the warp's rows, which are swizzled.
  __device__ __forceinline__ uint32_t slice_address(int step) const {
    const int row = first_row_ + lane_index() % kWarpRows;
    const int chunk = 2 * (step % kStepsPerBox) + lane_index() / kWarpRows;
    return shared_address(shared_.rows) + step / kStepsPerBox * kBoxBytes + row * kBoxRowBytes +
           16 * (chunk ^ (row & 7));
  }

  __device__ __forceinline__ void take_q(int round) {
    mbarrier::wait(shared_.q_full, round & 1);
#pragma unroll
    for (int step = 0; step < wgmma::kSteps; ++step) wgmma::load_slice(q_, step, slice_address(step));
  }

  __device__ __forceinline__ void free_rows() {
    if (elect_one()) {
      tma::wait_stores_read();
      mbarrier::arrive(shared_.rows_free);
    }
  }

  /// Each warp sends its own rows, so that none waits for another.
  __device__ __forceinline__ void store_output(const Softmax& softmax, const Item& item) {
    wgmma::pin(o_);
    const float normalizer[kRowsPerLane] = {softmax.normalizer(0), softmax.normalizer(1)};
    __syncwarp();
#pragma unroll
    for (int step = 0; step < wgmma::kSteps; ++step) {
      uint32_t slice[wgmma::kPairsPerStep];
#pragma unroll
      for (int i = 0; i < wgmma::kPairsPerStep; ++i) {
        const int pair = step * wgmma::kPairsPerStep + i;
        const float factor = normalizer[pair % kRowsPerLane];
        slice[i] = pack_bf16(o_[2 * pair] * factor, o_[2 * pair + 1] * factor);
      }
      wgmma::store_slice(slice, slice_address(step));
    }
    tma::fence_async_proxy();
    __syncwarp();
    if (elect_one()) {
#pragma unroll
      for (int box = 0; box < kBoxes; ++box) {
        tma::store(arguments_.o, box * kBoxColumns, item.row + first_row_, item.head, item.batch,
                   shared_address(shared_.rows) + box * kBoxBytes + first_row_ * kBoxRowBytes);
      }
      tma::commit_stores();
    }
  }

  Shared& shared_;
  const Arguments& arguments_;
  int first_row_;  // within the CTA's tile
  RingPosition ring_;
  wgmma::Operand q_ = {}, p_ = {};
  wgmma::Accumulator s_ = {}, o_ = {};
};

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads, 1) __cluster_dims__(cluster::kCtas)
    hopper_attention(const __grid_constant__ Arguments arguments) {
  extern __shared__ __align__(1024) uint8_t hopper_shared_bytes[];
  Shared& shared = *reinterpret_cast<Shared*>(hopper_shared_bytes);
  const int warp = warp_index();

  if (threadIdx.x == 0) {
    mbarrier::init(shared.q_full, 1);
    mbarrier::init(shared.rows_free, kRowWarps);
    mbarrier::init(shared.kv_full, 1);
    mbarrier::init(shared.kv_empty, kRowWarps);
    mbarrier::init(shared.peer_ready, 1);
  }
  cluster::sync();

  if (warp < kLoaderWarps) {
    shrink_registers<kLoaderRegisters>();
    if (warp == 0 && elect_one()) run_loader(shared, arguments);
  } else {
    grow_registers<kRowRegisters>();
    RowWarp(shared, arguments, (warp - kLoaderWarps) * kWarpRows).run();
  }
  __syncwarp();
  cluster::sync();  // a CTA must outlive the copies that it sends to the other
}

}  // namespace hopper

void launch_hopper(const Problem& problem) {
  using namespace hopper;
  const auto map = [](const Tensor& tensor, int rows) {
    return make_tensor_map(tensor, {rows, kBoxColumns, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B});
  };
  const Schedule schedule = make_schedule(problem);
  const Arguments arguments = {.q = map(problem.q, kTileRows),
                               .k = map(problem.k, kTileRows),
                               .v = map(problem.v, kTileRows),
                               .o = map(problem.o, kWarpRows),
                               .schedule = schedule,
                               .scale = problem.scale * kLog2E};
  launch_kernel(hopper_attention, schedule.clusters * cluster::kCtas, kThreads, sizeof(Shared), problem.stream,
                arguments);
}

}  // namespace b200attn
