#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/machine/events.hpp"
#include "sim/machine/finding.hpp"
#include "sim/machine/warp.hpp"

namespace b200sim::machine {

class Cluster;

/// What a wait that timed out, or a poll of a stalled grid, counts for towards the instruction limit. Each takes far
/// longer than an instruction, and so a retry loop that never repeats its state reaches the limit in seconds.
inline constexpr uint64_t kTicksPerRetry = 64;

struct NamedBarrier {
  uint32_t warps = 0;       ///< that have arrived
  uint32_t threads = 0;     ///< that it waits for; 0 for all
  uint32_t votes = 0;       ///< `bar.red`: the threads that took part,
  uint32_t true_votes = 0;  ///< and those whose predicate was true

  bool operator==(const NamedBarrier&) const = default;
};

/// The 128 lanes of one column lie together, so that a warp's share of a column is a register.
struct alignas(64) TmemColumn : std::array<uint32_t, kTmemLanes> {};

/// A field that a loop can change, and that steers a later op, must also be compared in spin_detector.cpp.
struct Cta {
  Cluster* cluster = nullptr;
  uint32_t rank = 0;
  Dim3 index;
  std::vector<Warp> warps;
  std::vector<uint8_t> shared;  ///< indexed by offset
  uint64_t instructions = 0;
  uint64_t waiting_ticks = 0;  ///< spent in `try_wait`s that timed out

  std::array<NamedBarrier, kNamedBarriers> barriers{};
  std::vector<LaneMask> at_cluster_barrier;  ///< for each warp: arrived in the phase that is open
  /// Registers per thread that `setmaxnreg.dec` has given up. Warp w draws on entry w % 4.
  std::array<uint32_t, 4> spare_registers{};

  std::array<uint32_t, 32> wgmma_groups{};  ///< that each warp has committed

  std::vector<TmemColumn> tmem;
  uint32_t tmem_in_use = 0;  ///< a bit for every 32 columns
  uint32_t tmem_starts = 0;  ///< those of the bits at which an allocation begins
  bool may_allocate_tmem = true;

  bool lets_dependents_start = false;  ///< it has executed `griddepcontrol.launch_dependents`
  bool has_seen_cancel_fail = false;   ///< a `query_cancel` has told it that a `try_cancel` failed

  /// The CTA's clock, which the instruction limit also goes by.
  uint64_t ticks() const { return instructions + waiting_ticks; }
};

}  // namespace b200sim::machine
