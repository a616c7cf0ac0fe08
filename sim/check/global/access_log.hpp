// Everything that one cluster read and wrote in global memory, compressed.
//
// The addresses of one instruction are a base and a shape, which is a few runs of bytes. An instruction that repeats
// its shape at a constant stride, in a loop or from warp to warp, extends its record instead of adding one.
#pragma once

#include <list>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/check/order/grid_order.hpp"
#include "sim/machine/finding.hpp"

namespace b200sim::check {

/// Bytes that adjoin. Its lanes share them out in order, or else each touches them all.
struct ByteRun {
  int64_t offset = 0;  ///< from the record's base
  uint32_t bytes = 0;
  LaneMask lanes = 0;

  bool operator==(const ByteRun&) const = default;
};

struct AccessRecord {
  Access access;  ///< the first
  const GridPast* past = nullptr;
  uint64_t allocation = 0;  ///< its start
  uint64_t base = 0;
  uint64_t checksum = 0;  ///< of the addresses and bytes that stores wrote
  uint32_t first_run = 0;
  uint32_t run_count = 0;

  // How each repeat differs from the one before.
  int64_t stride = 0;
  uint32_t count = 1;
  uint32_t epoch_step = 0;
  uint32_t done_step = 0;
  bool steps_warps = false;

  uint8_t lane_bytes = 0;  ///< 0 for a copy
  Scope scope = Scope::gpu;
  bool is_store = false;   ///< and not an atomic or a reduction
  bool reads_map = false;  ///< a copy's use of its tensor map
  bool before_wait = false;
  bool after_trigger = false;

  Access access_at(uint32_t repeat) const;
  uint64_t base_at(uint32_t repeat) const { return base + stride * repeat; }
  /// When repeats touch the same bytes in one warp, the last stands for them all.
  uint32_t first_distinct_repeat() const { return stride == 0 && !steps_warps ? count - 1 : 0; }
};

struct AccessLog {
  ClusterId cluster = 0;
  std::vector<machine::Dim3> blocks;  ///< by rank
  std::vector<AccessRecord> records;
  std::vector<ByteRun> runs;
  std::list<GridPast> pasts;
  bool triggers = false;
  bool waits_before_trigger = false;

  std::span<const ByteRun> runs_of(const AccessRecord& record) const {
    return std::span(runs).subspan(record.first_run, record.run_count);
  }
  /// Calls `visit(address, run, repeat)`.
  template <typename Visit>
  void for_each_run(const AccessRecord& record, Visit visit) const {
    for (uint32_t repeat = record.first_distinct_repeat(); repeat < record.count; ++repeat) {
      for (const ByteRun& run : runs_of(record)) visit(record.base_at(repeat) + run.offset, run, repeat);
    }
  }
  size_t memory_used() const { return records.size() * sizeof(AccessRecord) + runs.size() * sizeof(ByteRun); }
};

/// Adds up over any set of stores, in any order. A store of `lane_bytes` is summed in pieces of at most 8.
uint64_t checksum_of(uint64_t address, const uint8_t* data, uint32_t bytes, uint32_t lane_bytes);

class AccessLogger {
 public:
  void reset(uint32_t warps);
  /// Returns the index of the record that has the access as its last repeat.
  uint32_t add(const AccessRecord& record, std::span<const ByteRun> runs);

  AccessLog& log() { return log_; }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  uint32_t row_of(const AccessRecord& record);
  uint32_t intern(std::span<const ByteRun> runs);

  AccessLog log_;
  uint32_t warps_ = 0;
  /// For each instruction that has been met, a row of `latest_`, which has a record for each warp.
  std::unordered_map<uintptr_t, uint32_t> rows_;
  std::array<std::pair<uintptr_t, uint32_t>, 64> recent_rows_{};  ///< a cache of that
  std::vector<uint32_t> latest_;
  std::unordered_map<uint64_t, uint32_t> shapes_;  ///< the first run, by a hash of them all
};

}  // namespace b200sim::check
