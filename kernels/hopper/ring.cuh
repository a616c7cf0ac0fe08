// The Hopper kernel's sizes, its ring of tiles in shared memory, and the two warps that fill the ring.
#pragma once

#include "kernels/family/form.cuh"
#include "kernels/hopper/schedule.cuh"
#include "kernels/hopper/softmax.cuh"

namespace b200attn::hopper {

inline constexpr int kWarpRows = 16;
inline constexpr int kLoaderWarps = 4;  // setmaxnreg works on whole warpgroups, so two or three of these idle
inline constexpr int kRowWarps = kTileRows / kWarpRows;
inline constexpr int kThreads = (kLoaderWarps + kRowWarps) * kWarpSize;
inline constexpr int kLoaderRegisters = 24;
inline constexpr int kRowRegisters = 240;
static_assert((kLoaderWarps * kLoaderRegisters + kRowWarps * kRowRegisters) * kWarpSize <= 65536);

// A tile is one or two TMA boxes side by side, each 64 columns wide: the 128 bytes that the swizzle spans.
inline constexpr int kBoxColumns = 64;
inline constexpr int kBoxRowBytes = 2 * kBoxColumns;
inline constexpr int kBoxBytes = kTileRows * kBoxRowBytes;
inline constexpr int kStepsPerBox = kBoxColumns / wgmma::kStepDepth;

inline constexpr int kKeySteps = kTileKeys / wgmma::kStepDepth;

template <typename Form>
struct Shared {
  static constexpr int kBoxes = Form::kHeadDim / kBoxColumns;
  static constexpr int kTileBytes = kBoxes * kBoxBytes;
  static constexpr int kSlots = 12 / kBoxes;
  /// Each CTA loads half of a K or V tile for both: one of two boxes, or half the rows of the only one.
  static constexpr int kMulticastRows = kTileRows * kBoxes / cluster::kCtas;

  uint8_t output[kTileBytes];        // O on its way out
  uint8_t ring[kSlots][kTileBytes];  // for each item: Q, K, V, K, V, ...

  Mbarrier full[kSlots];        // the loader and TMA's bytes; with a key mask, the mask warp
  Mbarrier landed[kSlots];      // with a key mask, the loader and TMA's bytes
  Mbarrier empty[kSlots];       // each row warp, once it has read the slot
  Mbarrier peer_ready[kSlots];  // the other CTA's loader, once its own slot is empty
};

struct Arguments {
  CUtensorMap q, k, v, o;
  Schedule schedule;
  KeyMask mask;
  LseOutput lse;
  float scale;  // times log2(e)
};

template <typename Form>
struct RingPosition {
  int slot = 0;
  uint32_t parity = 0;

  __device__ __forceinline__ void advance() {
    if (++slot == Shared<Form>::kSlots) {
      slot = 0;
      parity ^= 1;
    }
  }
};

template <typename Form, bool HasKeyMask>
__device__ __forceinline__ void run_loader(Shared<Form>& shared, const Arguments& arguments) {
  constexpr int kTileBytes = Shared<Form>::kTileBytes;
  RingPosition<Form> ring;
  // Q is not multicast, but goes through the handshake as well, which keeps the phases of a slot's barriers in step.
  const auto fill_slot = [&](const auto& copy) {
    Mbarrier& landed = HasKeyMask ? shared.landed[ring.slot] : shared.full[ring.slot];
    mbarrier::wait(shared.empty[ring.slot], ring.parity ^ 1);
    mbarrier::arrive_expecting(landed, kTileBytes);
    cluster::arrive_at_peer(shared.peer_ready[ring.slot]);
    cluster::wait(shared.peer_ready[ring.slot], ring.parity);
    copy(shared_address(shared.ring[ring.slot]), landed);
    ring.advance();
  };
  for (int round = 0; arguments.schedule.has_item(round); ++round) {
    const Item item = arguments.schedule.item(round);
    fill_slot([&](uint32_t slot, Mbarrier& landed) {
#pragma unroll
      for (int box = 0; box < Shared<Form>::kBoxes; ++box) {
        tma::load(slot + box * kBoxBytes, arguments.q, box * kBoxColumns, item.row, item.head, item.batch, landed);
      }
    });
    const auto load_tile = [&](const CUtensorMap& map, int tile) {
      fill_slot([&](uint32_t slot, Mbarrier& landed) {
        const unsigned row = cluster::rank() * Shared<Form>::kMulticastRows;  // counting on from box to box
        cluster::multicast(slot + row * kBoxRowBytes, map, row / kTileRows * kBoxColumns,
                           tile * kTileRows + row % kTileRows, item.kv_head, item.batch, landed);
      });
    };
#pragma unroll 1
    for (int tile = 0; tile < item.kv_tiles; ++tile) {
      load_tile(arguments.k, tile);
      load_tile(arguments.v, tile);
    }
  }
}

/// With a key mask, every slot passes through this warp, which clears the rows of V that the mask hides.
template <typename Form>
__device__ __forceinline__ void run_mask_warp(Shared<Form>& shared, const Arguments& arguments) {
  RingPosition<Form> ring;
  const auto pass_on = [&](const TileBiases* biases) {
    cluster::wait(shared.landed[ring.slot], ring.parity);
    if (biases != nullptr) biases->zero_hidden_rows<Shared<Form>::kBoxes>(shared_address(shared.ring[ring.slot]));
    mbarrier::arrive_as_warp(shared.full[ring.slot]);
    ring.advance();
  };
  for (int round = 0; arguments.schedule.has_item(round); ++round) {
    const Item item = arguments.schedule.item(round);
    pass_on(nullptr);  // Q
#pragma unroll 1
    for (int tile = 0; tile < item.kv_tiles; ++tile) {
      pass_on(nullptr);  // K
      const TileBiases biases(arguments.mask, item.batch, item.head, tile);
      pass_on(&biases);
    }
  }
}

}  // namespace b200attn::hopper
