// The general kernel for Hopper. docs/hopper.md explains the design and gives its speed.
//
// A cluster of two persistent CTAs takes 256 query rows at a time. In each CTA one thread loads, and two warpgroups of
// 64 rows each keep Q, S, P and O in registers. While one warpgroup does softmax, the other has the tensor core.
#include "kernels/hopper/ring.cuh"
#include "kernels/library/tensor_map.hpp"

namespace b200attn {
namespace hopper {

/// Lets one warpgroup do softmax at a time. Left alone, the two can settle into sharing the special function unit, and
/// then into queueing for the tensor core together.
template <bool Enabled>
class SoftmaxTurns {
 public:
  __device__ __forceinline__ explicit SoftmaxTurns(int first_row) : warpgroup_(first_row / (kTileRows / 2)) {}

  /// Warpgroup 0 goes first, and at the end takes the turn that is left over.
  __device__ __forceinline__ void begin() const {
    if (warpgroup_ == 1) pass();
  }
  __device__ __forceinline__ void end() const {
    if (warpgroup_ == 0) take();
  }

  __device__ __forceinline__ void take() const {
    if constexpr (Enabled) named_barrier_sync(1 + warpgroup_, kRowWarps * kWarpSize);
  }
  __device__ __forceinline__ void pass() const {
    if constexpr (Enabled) named_barrier_arrive(2 - warpgroup_, kRowWarps * kWarpSize);
  }

 private:
  int warpgroup_;
};

template <typename Form, bool HasKeyMask>
class RowWarp {
 public:
  __device__ __forceinline__ RowWarp(Shared<Form>& shared, const Arguments& arguments, int first_row)
      : shared_(shared), arguments_(arguments), first_row_(first_row), turns_(first_row) {}

  __device__ __forceinline__ void run() {
    const Schedule& schedule = arguments_.schedule;
    turns_.begin();
    Item item = schedule.item(0);
    const int first_q = take_q();
    const int first_k = start_scores();
    release_q(first_q);
    wgmma::wait<0>();
    release(first_k);

    for (int round = 0;; ++round) {
      read_scores(item, 0, load_biases(item, 0));
      Softmax<Form> softmax(arguments_.scale, s_, p_);
#pragma unroll
      for (float& value : o_) value = 0;

      int v = acquire();
#pragma unroll 1
      for (int tile = 1; tile < item.kv_tiles; ++tile) v = advance_tile(softmax, item, tile, v);

      if (!schedule.has_item(round + 1)) {
        start_output(v, 0, kKeySteps);
        wgmma::wait<0>();
        store_output(softmax, item);
        break;
      }
      // The next item's first scores go with this item's last product, so the tensor core sees no seam.
      const int q = take_q();
      start_output(v, 0, kKeySteps);
      const int k = start_scores();
      release_q(q);
      const Item next = schedule.item(round + 1);
      wgmma::wait<0>();
      release(v);
      release(k);
      store_output(softmax, item);
      item = next;
    }
    turns_.end();
    if (elect_one()) tma::wait_stores_done();
  }

 private:
  static constexpr int kHeadSteps = Form::kHeadDim / wgmma::kStepDepth;
  static constexpr int kEarlySteps = kHeadSteps / 2;  // of P V's eight, those issued before the next Q K^T
  static constexpr int kEarlyPairs = kEarlySteps * wgmma::kPairsPerStep;
  /// At head size 128 the products are long enough to keep the warpgroups apart, and barriers only cost time.
  static constexpr bool kTakesTurns = Form::kHeadDim == 64;

  /// Adds the previous tile's P V to O and turns this tile's scores into P. Returns the slot of this tile's V.
  ///
  /// Q K^T goes in the middle of P V. When the scores arrive, the early part of P has been read and can be overwritten,
  /// while the rest of P V still runs: softmax overlaps the warpgroup's own product without a second copy of P.
  __device__ __forceinline__ int advance_tile(Softmax<Form>& softmax, const Item& item, int tile, int previous_v) {
    start_output(previous_v, 0, kEarlySteps);
    const int k = start_scores();
    continue_output(previous_v, kEarlySteps, kKeySteps);
    const TileBiases biases = load_biases(item, tile);

    wgmma::wait<1>();
    release(k);
    turns_.take();
    read_scores(item, tile, biases);
    softmax.exponentiate(s_, p_, 0, kEarlyPairs);
    wgmma::pin(p_, 0, kEarlyPairs);
    const int v = acquire();  // here, because ptxas would lift the next wait above the exponentials but for this loop

    wgmma::wait<0>();
    wgmma::pin(o_);
    wgmma::pin(s_);
    release(previous_v);
    softmax.exponentiate(s_, p_, kEarlyPairs, kScorePairs);
    if constexpr (kTakesTurns) wgmma::pin(p_);
    turns_.pass();
    softmax.finish_tile(s_, p_, o_);
    return v;
  }

  __device__ __forceinline__ int acquire() {
    const int slot = ring_.slot;
    cluster::wait(shared_.full[slot], ring_.parity);
    ring_.advance();
    return slot;
  }

  __device__ __forceinline__ void release(int slot) { mbarrier::arrive_as_warp(shared_.empty[slot]); }

  /// Starts S = Q K^T on the ring's next tile, and returns its slot.
  __device__ __forceinline__ int start_scores() {
    const int slot = acquire();
    const uint32_t k = wgmma::descriptor_low(shared_address(shared_.ring[slot]), 0);
    wgmma::fence();
#pragma unroll
    for (int step = 0; step < kHeadSteps; ++step) {
      const int offset = step / kStepsPerBox * kBoxBytes + step % kStepsPerBox * 2 * wgmma::kStepDepth;
      wgmma::multiply<Form, wgmma::Major::kK>(s_, q_, step, k, offset, step > 0);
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
    const uint32_t v = wgmma::descriptor_low(shared_address(shared_.ring[slot]), kBoxBytes);
#pragma unroll
    for (int step = first_step; step < end_step; ++step) {
      wgmma::multiply<Form, wgmma::Major::kN>(o_, p_, step, v, step * wgmma::kStepDepth * kBoxRowBytes, true);
    }
    wgmma::commit();
  }

  __device__ __forceinline__ TileBiases load_biases(const Item& item, int tile) const {
    return HasKeyMask ? TileBiases(arguments_.mask, item.batch, item.head, tile) : TileBiases();
  }

  /// After the wait for S: applies the key mask, and hides the keys past the end and those after a causal row's last.
  __device__ __forceinline__ void read_scores(const Item& item, int tile, const TileBiases& biases) {
    wgmma::pin(s_);
    if (HasKeyMask && biases.any()) add_biases(s_, biases);
    const CausalMask& causal = arguments_.schedule.causal;
    const int first_key = tile * kTileKeys;
    if (first_key + kTileKeys > causal.visible_keys(item.row + first_row_)) [[unlikely]] {
      const int row = item.row + first_row_ + lane_index() / 4;
      mask(s_, causal.visible_keys(row) - first_key, causal.visible_keys(row + 8) - first_key);
    }
  }

  /// This lane's address for one step's slice of the warp's rows of a tile, which are swizzled.
  __device__ __forceinline__ uint32_t slice_address(const uint8_t* tile, int step) const {
    const int row = first_row_ + lane_index() % kWarpRows;
    const int chunk = 2 * (step % kStepsPerBox) + lane_index() / kWarpRows;
    return shared_address(tile) + step / kStepsPerBox * kBoxBytes + row * kBoxRowBytes + 16 * (chunk ^ (row & 7));
  }

  /// Moves the ring's next tile to registers, and returns its slot.
  __device__ __forceinline__ int take_q() {
    const int slot = acquire();
#pragma unroll
    for (int step = 0; step < kHeadSteps; ++step) wgmma::load_slice(q_, step, slice_address(shared_.ring[slot], step));
    return slot;
  }

  __device__ __forceinline__ void release_q(int slot) {
    tma::fence_async_proxy();  // ordinary loads read Q, and TMA will overwrite it
    release(slot);
  }

  /// Each warp sends its own rows, so that none waits for another.
  __device__ __forceinline__ void store_output(const Softmax<Form>& softmax, const Item& item) {
    wgmma::pin(o_);
    const float sums[kRowsPerLane] = {softmax.sum(0), softmax.sum(1)};
    const float factors[kRowsPerLane] = {normalizer(sums[0]), normalizer(sums[1])};
    if (arguments_.lse.wanted() && lane_index() % 4 == 0) {
#pragma unroll
      for (int row = 0; row < kRowsPerLane; ++row) {
        arguments_.lse.store(item.batch, item.head, item.row + first_row_ + lane_index() / 4 + 8 * row,
                             softmax.log_sum_exp(row, sums[row]));
      }
    }
    __syncwarp();
    if (elect_one()) tma::wait_stores_read();  // the previous item's O may still be on its way out
    __syncwarp();
#pragma unroll
    for (int step = 0; step < kHeadSteps; ++step) {
      uint32_t slice[wgmma::kPairsPerStep];
#pragma unroll
      for (int i = 0; i < wgmma::kPairsPerStep; ++i) {
        const int pair = step * wgmma::kPairsPerStep + i;
        const float factor = factors[pair % kRowsPerLane];
        slice[i] = Form::pack(o_[2 * pair] * factor, o_[2 * pair + 1] * factor);
      }
      wgmma::store_slice(slice, slice_address(shared_.output, step));
    }
    tma::fence_async_proxy();
    __syncwarp();
    if (elect_one()) {
#pragma unroll
      for (int box = 0; box < Shared<Form>::kBoxes; ++box) {
        tma::store(arguments_.o, box * kBoxColumns, item.row + first_row_, item.head, item.batch,
                   shared_address(shared_.output) + box * kBoxBytes + first_row_ * kBoxRowBytes);
      }
      tma::commit_stores();
    }
  }

  Shared<Form>& shared_;
  const Arguments& arguments_;
  int first_row_;  // within the CTA's tile
  SoftmaxTurns<kTakesTurns> turns_;
  RingPosition<Form> ring_;
  wgmma::Operand<Form::kHeadDim> q_ = {};
  Scores s_ = {};
  Probabilities p_ = {};
  wgmma::Accumulator<Form::kHeadDim> o_ = {};
};

template <typename Form, bool HasKeyMask>
__global__ void __launch_bounds__(kThreads, 1) __cluster_dims__(cluster::kCtas)
    hopper_attention(const __grid_constant__ Arguments arguments) {
  static_assert(sizeof(Shared<Form>) <= 227 * 1024);
  extern __shared__ __align__(1024) uint8_t hopper_shared_bytes[];
  auto& shared = *reinterpret_cast<Shared<Form>*>(hopper_shared_bytes);
  const int warp = warp_index();

  if (threadIdx.x == 0) {
    mbarrier::init(shared.full, 1);
    if constexpr (HasKeyMask) mbarrier::init(shared.landed, 1);
    mbarrier::init(shared.empty, kRowWarps);
    mbarrier::init(shared.peer_ready, 1);
  } else if (threadIdx.x == kWarpSize) {
    tma::prefetch_map(arguments.q);
    tma::prefetch_map(arguments.k);
    tma::prefetch_map(arguments.v);
    tma::prefetch_map(arguments.o);
  }
  cluster::sync();

  if (warp < kLoaderWarps) {
    shrink_registers<kLoaderRegisters>();
    if (warp == 0 && elect_one()) run_loader<Form, HasKeyMask>(shared, arguments);
    if (HasKeyMask && warp == 1) run_mask_warp(shared, arguments);
  } else {
    grow_registers<kRowRegisters>();
    RowWarp<Form, HasKeyMask>(shared, arguments, (warp - kLoaderWarps) * kWarpRows).run();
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
  with_form(problem, [&]<typename Form>(Form) {
    const Arguments arguments = {.q = map(problem.q, kTileRows),
                                 .k = map(problem.k, Shared<Form>::kMulticastRows),
                                 .v = map(problem.v, Shared<Form>::kMulticastRows),
                                 .o = map(problem.o, kWarpRows),
                                 .schedule = make_schedule(problem),
                                 .mask = KeyMask(problem),
                                 .lse = LseOutput(problem),
                                 .scale = problem.scale * kLog2E};
    launch_kernel(problem.key_mask.data != nullptr ? hopper_attention<Form, true> : hopper_attention<Form, false>,
                  arguments.schedule.clusters * cluster::kCtas, kThreads, sizeof(Shared<Form>), problem.stream,
                  arguments);
  });
}

}  // namespace b200attn
