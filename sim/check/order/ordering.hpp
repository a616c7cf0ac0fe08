// Happens-before among the warps of a cluster.
#pragma once

#include <array>
#include <vector>

#include "sim/check/order/access.hpp"
#include "sim/machine/events.hpp"

namespace b200sim::check {

/// Every clock has each of these counters for each warp. A warp's epoch ends whenever it signals or fences.
enum class Plane : uint8_t {
  signalled,        ///< epochs heard of from the warp itself; never passed on
  released,         ///< epochs whose loads and stores are ordered by a release
  executed,         ///< epochs known to have run, if only through relaxed signals
  proxy_fenced,     ///< epochs with a `fence.proxy.async` after them
  tcgen05_fenced,   ///< epochs with a `tcgen05.fence::before_thread_sync` after them
  cp_async_done,    ///< `cp.async` copies that are complete
  cp_async_fenced,  ///< those of them with a `fence.proxy.async` afterwards
  tmem_load_used,   ///< `tcgen05.ld`s whose registers have been read
  tmem_load_done,   ///< `tcgen05.ld`s that were waited for
  tmem_store_done,  ///< `tcgen05.st`s that were waited for
  count,
};

/// Clocks are kept for whole warps. For lanes there is only a short history of which took part in each signal and in
/// the latest waits: enough to see that one lane spoke, or listened, for others that it had not met.
class Ordering {
 public:
  void reset(uint32_t ctas, uint32_t warps_per_cta, bool strict);

  uint32_t warp_count() const { return warps_.size(); }
  uint32_t warps_per_cta() const { return warps_per_cta_; }
  WarpId warp_of(const Site& site) const { return site.cta * warps_per_cta_ + site.warp; }
  Component component(Plane plane, WarpId warp) const { return static_cast<uint32_t>(plane) * warp_count() + warp; }
  Component add_components(uint32_t count) { return (components_ += count) - count; }

  Clock& clock(WarpId warp) { return warps_[warp].clock; }
  const Clock& clock(WarpId warp) const { return warps_[warp].clock; }
  /// The warp's clock when it last ran that fence. Kept only in strict mode.
  Clock& at_tcgen05_fence(WarpId warp) { return warps_[warp].at_tcgen05_fence; }
  const Clock& at_proxy_fence(WarpId warp) const { return warps_[warp].at_proxy_fence; }
  /// Whether a fence has given the warp's relaxed stores something to release.
  bool has_fenced(WarpId warp) const { return warps_[warp].has_fenced; }

  /// An ordinary access that the site makes now.
  Access access(const Site& site, bool writes) const;
  Stamp stamp(Plane plane, const Access& access) const { return {component(plane, access.warp), access.epoch}; }
  /// Whether `earlier` is known to have been issued before what `warp` does now.
  bool issued_before(const Access& earlier, WarpId warp) const {
    return earlier.warp == warp || clock(warp).knows(stamp(Plane::executed, earlier));
  }

  /// Passes on what the warp knows. A relaxed signal does not release the warp's own loads and stores.
  void signal(const Site& site, Clock& to, bool releases);
  void observe(const Site& site, const Clock& from, bool acquires);
  void observe(const Site& site, Stamp stamp) { inform(site).clock.learn(stamp); }
  void sync_lanes(const Site& site);
  void fence(const machine::Fence& fence);

  /// The lanes of `earlier` that took no part in the signals by which `later`'s lanes know of it.
  LaneMask silent_lanes(const Access& earlier, const Access& later) const;
  /// The lanes of `earlier` for which the proxy fence that `warp` knows of was another lane's.
  LaneMask unfenced_lanes(const Access& earlier, WarpId warp) const;
  /// The lanes of `later` that know of `stamp` only because other lanes of their warp waited.
  LaneMask unaware_lanes(const Access& later, Stamp stamp) const;

 private:
  static constexpr uint32_t kHistory = 64;

  struct EpochEnd {
    LaneMask signalled = 0;
    LaneMask signalled_or_fenced = 0;
  };
  struct WarpState {
    Clock clock;
    Clock unacquired;  ///< seen by relaxed operations, for the next fence to acquire
    Clock at_tcgen05_fence;
    Clock at_proxy_fence;
    /// While only some lanes have waited: those lanes, and what the others know.
    LaneMask informed = machine::kAllLanes;
    Clock uninformed;
    uint32_t epoch = 1;
    bool has_fenced = false;
    std::array<EpochEnd, kHistory> history;
  };

  WarpState& inform(const Site& site);
  /// Returns the epoch that ended.
  uint32_t end_epoch(WarpId warp, LaneMask signalled, LaneMask fenced);
  void raise_plane(Clock& clock, Plane plane, Plane to) const;
  LaneMask absent_lanes(const Access& access, LaneMask lanes, uint32_t last_epoch, LaneMask EpochEnd::* role) const;

  std::vector<WarpState> warps_;
  uint32_t warps_per_cta_ = 0;
  uint32_t components_ = 0;
  bool strict_ = false;
};

}  // namespace b200sim::check
