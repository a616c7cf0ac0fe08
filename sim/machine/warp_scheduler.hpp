// Runs a warp whose lanes may be at different ops. The lanes at the lowest op go first, which makes them reconverge.
#pragma once

#include <vector>

#include "sim/machine/events.hpp"
#include "sim/machine/warp.hpp"

namespace b200sim::machine {

/// Slots after the kernel's own, for lanes that meet at different instructions.
inline constexpr uint32_t kStagingSlots = 8;

/// Those of the lanes that the op's guard lets through.
inline LaneMask guarded_lanes(const Warp& warp, const Op& op, LaneMask lanes) {
  return op.guard == kNoSlot ? lanes : lanes & (warp.lanes_where(op.guard) ^ (op.guard_negated ? kAllLanes : 0));
}

/// Runs about this many ops, or until no lane can run. True if the warp may be spinning: it polled, or can run on.
bool run_warp(Warp& warp, uint32_t budget);
/// Executes the one op at which these lanes suspended the warp.
void run_suspended_op(Warp& warp, LaneMask together);

void append_convergence_waits(const Warp& warp, std::vector<Wait>& waits);

/// Barriers stop counting on lanes that exit. Defined with the barrier instructions.
void release_barriers_after_exit(Cta& cta);

}  // namespace b200sim::machine
