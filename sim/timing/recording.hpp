// What one cluster did, warp by warp, and what depended on what. It holds no times: the order in which the simulator
// ran things is one legal order, not the card's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/machine/events.hpp"
#include "sim/timing/program.hpp"
#include "sim/trace/trace.hpp"

namespace b200sim::timing {

struct Step {
  enum class Kind : uint8_t {
    block,          ///< `index` in Program::blocks; the steps up to the next one are its events
    shared_access,  ///< `amount` passes through the banks; `index` in shared_ranges
    cached_load,    ///< `amount` lines, all in L1
    global_load,    ///< `amount` bytes
    global_store,   ///< `amount` clocks of the SM's port
    arrive,         ///< `index` in signals
    arrive_after_cp_async,
    wait,  ///< `index` in phases, or kNone; `amount` is the barrier
    copy,  ///< `index` in operations, as for the next three
    mma,
    tmem_copy,
    commit,
    tmem_load,   ///< `amount` columns; `index` in tmem_accesses
    tmem_store,  ///< likewise
    tmem_store_wait,
    tmem_allocate,  ///< `amount` columns from column `index`
    tmem_free,      ///< likewise
    group_commit,   ///< `index` is the machine::GroupKind
    group_wait,     ///< likewise; `amount` groups may stay pending
    group_wait_read,
  };
  Kind kind;
  uint32_t op = 0;
  uint32_t index = 0;
  uint32_t amount = 0;
};

/// One round of an mbarrier, a named barrier or the cluster's barrier. It ends when all its signals have landed.
struct Phase {
  uint32_t barrier = 0;
  uint64_t number = 0;
  uint32_t signals = 0;
};

struct Signal {
  uint32_t phase = 0;
  uint32_t arrivals = 0;
  uint32_t expected_bytes = 0;
  uint32_t completed_bytes = 0;
};

/// Asynchronous work.
struct Operation {
  uint32_t detail = 0;            ///< in copies, mmas or tmem_copies
  std::vector<uint32_t> signals;  ///< that it sends when it is complete
};

struct SharedRange {
  bool is_store;
  uint32_t begin;
  uint32_t end;
};

struct Recording {
  uint64_t cluster = 0;
  uint32_t warps_per_cta = 0;
  std::vector<std::vector<Step>> warps;  ///< CTA by CTA
  std::vector<trace::Barrier> barriers;
  std::vector<Phase> phases;
  std::vector<Signal> signals;
  std::vector<Operation> operations;
  std::vector<machine::BulkCopy> copies;
  std::vector<machine::Mma> mmas;
  std::vector<machine::TmemCopy> tmem_copies;
  // Only for a trace.
  std::vector<machine::TmemAccess> tmem_accesses;
  std::vector<SharedRange> shared_ranges;

  uint32_t tmem_columns = 0;                ///< the most that a CTA held
  uint64_t l2_bytes = 0;                    ///< moved between the cluster and L2
  std::map<uint64_t, uint64_t> footprints;  ///< the size of each tensor or allocation touched, by address
  uint64_t instructions = 0;

  uint32_t ctas() const { return warps.size() / warps_per_cta; }
};

/// A multicast is recorded once for each destination, but the engine and L2 see only the first.
inline bool repeats_multicast(const machine::BulkCopy& copy) {
  return copy.multicast != 0 && machine::cta_of(copy.shared) != machine::first_lane(copy.multicast);
}

}  // namespace b200sim::timing
