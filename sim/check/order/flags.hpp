// Hand-offs through a word of shared or global memory: release and acquire, or fences around relaxed accesses.
#pragma once

#include <list>
#include <memory>
#include <unordered_map>
#include <utility>

#include "sim/check/order/grid_order.hpp"
#include "sim/check/order/ordering.hpp"
#include "sim/machine/kernel.hpp"

namespace b200sim::check {

/// Whether the access reads a value and does something with it. Most atomics' results are never used.
bool reads_flag(const machine::MemoryAccess& access, const machine::Kernel& kernel);

class Flags {
 public:
  /// `grid` is null if the launch has one cluster.
  Flags(Ordering& order, GridOrder* grid) : order_(order), grid_(grid) {}
  void reset(ClusterId cluster);

  /// For a strong access that `reads_flag`, before the access is checked against others.
  void read(const machine::MemoryAccess& access);
  /// For a strong write, afterwards.
  void write(const machine::MemoryAccess& access);
  /// After Ordering::fence.
  void fence(const machine::Fence& fence);

  /// Whether a strong read has seen a signal at this address.
  bool was_observed(ptx::Space space, uint64_t address) const;
  /// What the lanes have received from other clusters; null if nothing. It lasts as long as `take_pasts` is kept.
  const GridPast* past(const Site& site);
  std::list<GridPast> take_pasts() { return std::exchange(pasts_, {}); }

 private:
  using Message = std::shared_ptr<const Channel>;

  struct Flag {
    Message message;
    /// The latest release operation, which its thread's later stores still carry.
    Message released;
    Site releaser;
    Version version = 0;  ///< in the grid, if other clusters can write it too
    bool is_observed = false;
  };
  struct Unacquired {
    Version version;
    LaneMask lanes;
    Scope scope;
    bool is_narrowly_acquired = false;  ///< by a fence that does not reach the other cluster
  };
  struct WarpState {
    std::vector<Unacquired> unacquired;  ///< relaxed reads of other clusters' signals
    GridOrder::Receipt latest;
    uint32_t receipts = 0;
    const GridPast* past = nullptr;
    uint32_t past_revision = 0;
    LaneMask past_lanes = 0;
  };

  /// Null if another cluster has stored to the flag since.
  Message message_in(const Flag& flag, uint64_t address);
  bool is_worth_following(const machine::MemoryAccess& access);
  void read_from_grid(const machine::MemoryAccess& access);
  void add_receipt(const GridOrder::Receipt& receipt);

  Ordering& order_;
  GridOrder* grid_;
  ClusterId cluster_ = 0;
  std::unordered_map<uint64_t, Flag> flags_;
  bool has_shared_flags_ = false;
  uint32_t bare_signals_ = 0;

  std::vector<WarpState> warps_;
  std::vector<Stamp> last_receipts_;  ///< of each warp that has one, in order
  Version newest_version_ = 0;
  std::list<GridPast> pasts_;
  Frontier scratch_;
};

}  // namespace b200sim::check
