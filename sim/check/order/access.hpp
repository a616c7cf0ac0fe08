#pragma once

#include <bit>
#include <cstdint>

#include "sim/check/order/clock.hpp"
#include "sim/machine/op.hpp"

namespace b200sim::check {

using machine::LaneMask;
using machine::Order;
using machine::Scope;
using machine::Site;

/// A warp's number in its cluster. It is also the component that counts the warp's epochs.
using WarpId = uint16_t;

/// Whether the two have a thread in common.
constexpr bool is_same_thread(const Site& a, const Site& b) {
  return a.cta == b.cta && a.warp == b.warp && (a.lanes & b.lanes) != 0;
}

/// What touches memory.
enum class Agent : uint8_t {
  thread,
  cp_async,
  mbarrier,     ///< stands for a live mbarrier's eight bytes
  async_store,  ///< `st.async` and `red.async`, which use the generic proxy
  bulk_load,
  bulk_store,
  wgmma,
  mma,
  tmem_copy,
  commit,
  tmem_load_store,
  tmem_free,
};

constexpr bool uses_async_proxy(Agent agent) { return agent >= Agent::bulk_load && agent <= Agent::tmem_copy; }
constexpr bool is_tensor_core(Agent agent) { return agent == Agent::mma || agent == Agent::tmem_copy; }

/// Access::shape for a `tcgen05.shift`, and for what `.ashift` writes.
inline constexpr uint32_t kShiftShape = ~0U;

/// In Access::shape, says that the chunks are swizzled: that of its lane number i is the first lane's cell XOR i.
inline constexpr uint32_t kSwizzledChunks = 1U << 31;

/// One operation's reading or writing, as the shadow memories remember it.
struct Access {
  Site site;
  Agent agent = Agent::thread;
  bool writes = false;
  bool is_strong = false;      ///< atomic, volatile, relaxed or more: two such do not race
  bool is_collective = false;  ///< the warp's as a whole, and no lane's in particular
  bool is_duplicate = false;   ///< stores the bytes that another thread stores too, with no order between them
  uint8_t lane_bytes = 0;      ///< if not 0, its lanes share out whole 16-byte chunks in order, this many bytes each
  WarpId warp = 0;
  uint32_t epoch = 0;  ///< the warp's, at issue. An epoch ends whenever the warp signals or fences
  Stamp done;          ///< the access is over before any thread whose clock includes this
  uint32_t shape = 0;  ///< an MMA's accumulator: its address, M and N. With `lane_bytes`, the first lane's cell

  Stamp issued() const { return {warp, epoch}; }
};

/// Whether several lanes asked for this one bulk store.
constexpr bool is_joint_store(const Access& access) {
  return access.agent == Agent::bulk_store && !std::has_single_bit(access.site.lanes);
}

/// Whether each byte that both touch has the same lanes in both.
constexpr bool has_same_lanes(const Access& a, const Access& b) {
  return a.site.lanes == b.site.lanes && a.lane_bytes == b.lane_bytes && (a.lane_bytes == 0 || a.shape == b.shape);
}

/// The weakest link of the best chain from one access to another, worst first.
enum class Missing : uint8_t {
  signal,   ///< there is no chain
  release,  ///< nothing released the access
  acquire,  ///< a receiver did not acquire
  relay,    ///< a thread passed the news on without a release of its own
  scope,    ///< a release or an acquire does not reach the other thread
  lanes,    ///< a lane sent or received for others that it had not met
  nothing,
};

struct MissingEdge {
  Missing what = Missing::nothing;
  /// With Missing::lanes, one of these is set.
  LaneMask earlier_lanes = 0;  ///< no chain leads from these
  LaneMask later_lanes = 0;    ///< the chain leads to other lanes of the warp, but not to these
};

}  // namespace b200sim::check
