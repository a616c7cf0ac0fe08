// The footprints of everything that touches the cluster's shared memory.
#pragma once

#include "sim/check/memory/deferred_accesses.hpp"
#include "sim/check/memory/operand_chunks.hpp"
#include "sim/check/memory/races.hpp"
#include "sim/check/memory/shadow.hpp"
#include "sim/check/values/value_check.hpp"

namespace b200sim::check {

class SharedMemory final : private Shadow::Judge {
 public:
  SharedMemory(const Ordering& order, Races& races, Reporter& reporter, ValueCheck& values)
      : order_(order), races_(races), reporter_(reporter), values_(values), shadow_(*this) {}
  void reset(const machine::Launch& launch);
  /// Every thread of a CTA has passed a barrier at which they all met.
  void pass_cta_barrier() {
    if (deferred_.pass_barrier()) shadow_.reset(cells_per_cta_);
  }

  /// `access` describes the whole instruction.
  void access_by_lanes(const machine::MemoryAccess& event, const Access& access);
  void copy(const machine::BulkCopy& copy, SharedAddress start, const Access& access);
  void read_operand(uint32_t cta, const machine::TensorCoreFootprint::SharedRead& read, const Access& access);
  void place_mbarrier(SharedAddress address, Access access);
  void remove_mbarrier(SharedAddress address, const Access& access);

 private:
  uint32_t conflict(const Access& earlier, const Access& later, uint32_t cell, Parts overlap) override;
  void judge_each_lane(const Access& earlier, const Access& later, uint32_t cell, Parts overlap);
  uint32_t cell_of(SharedAddress address) const {
    return machine::cta_of(address) * cells_per_cta_ + machine::offset_of(address) / layout::kChunkBytes;
  }
  void enter_deferred_accesses(const machine::AddressRange& range, const Access& access);
  void touch_by_lanes(const machine::MemoryAccess& event, const Access& access);
  /// Up to a chunk's bytes.
  void touch(const Access& access, SharedAddress address, uint32_t bytes);
  [[gnu::always_inline]] void touch_cell(uint32_t cell) { note_races(cell, shadow_.touch(cell)); }
  [[gnu::always_inline]] void note_races(uint32_t cell, uint32_t withheld) {
    if (withheld != 0) [[unlikely]]
      racy_cells_.emplace_back(cell, withheld);
  }
  /// Ends an access. A race on an MMA's operand matters only if the products of those rows are used.
  void hand_over_races();
  /// Whether the bytes are there already, by a store that is not ordered before this one.
  bool repeats_store(const Access& store, LaneMask lanes, SharedAddress address, const uint8_t* data,
                     uint32_t bytes) const;
  /// Takes the next lanes as one access, if they share out whole chunks and need no more care. Returns them, or 0.
  LaneMask touch_as_range(const machine::MemoryAccess& event, const Access& whole, LaneMask rest);
  bool has_unordered_store(const Access& store, uint32_t cell, Parts parts) const;
  /// True only if no pair of their lanes has anything to report.
  bool are_in_order(const Access& earlier, const Access& later) const;
  void judge(const Access& earlier, const Access& later, uint32_t cell, Parts overlap);
  bool is_same_instruction(const Access& earlier, const Access& later) const;

  const Ordering& order_;
  Races& races_;
  Reporter& reporter_;
  ValueCheck& values_;
  Shadow shadow_;
  DeferredAccesses deferred_;
  std::vector<std::pair<uint32_t, uint32_t>> racy_cells_;  ///< each with its withheld findings
  OperandChunks operand_chunks_;
  uint32_t cells_per_cta_ = 0;
  const machine::MemoryAccess* event_ = nullptr;  ///< the latest by lanes
  bool is_invalidating_ = false;
};

}  // namespace b200sim::check
