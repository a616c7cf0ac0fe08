#include "sim/check/order/ordering.hpp"

namespace b200sim::check {

void Ordering::reset(uint32_t ctas, uint32_t warps_per_cta, bool strict) {
  warps_.resize(ctas * warps_per_cta);
  for (WarpState& warp : warps_) {
    for (Clock* clock : {&warp.clock, &warp.unacquired, &warp.at_tcgen05_fence, &warp.at_proxy_fence}) clock->clear();
    warp.informed = machine::kAllLanes;
    warp.epoch = 1;
    warp.has_fenced = false;
  }
  warps_per_cta_ = warps_per_cta;
  components_ = component(Plane::count, 0);
  strict_ = strict;
}

Access Ordering::access(const Site& site, bool writes) const {
  Access access{.site = site, .writes = writes, .warp = warp_of(site)};
  access.epoch = warps_[access.warp].epoch;
  access.done = stamp(Plane::released, access);
  return access;
}

uint32_t Ordering::end_epoch(WarpId warp, LaneMask signalled, LaneMask fenced) {
  WarpState& state = warps_[warp];
  state.history[state.epoch % kHistory] = {signalled, signalled | fenced};
  state.clock.learn({component(Plane::executed, warp), state.epoch});
  return state.epoch++;
}

void Ordering::signal(const Site& site, Clock& to, bool releases) {
  const WarpId warp = warp_of(site);
  const uint32_t epoch = end_epoch(warp, site.lanes, 0);
  if (releases) clock(warp).learn({component(Plane::released, warp), epoch});
  to.join(clock(warp), component(Plane::released, 0));
  to.learn({component(Plane::signalled, warp), epoch});
}

Ordering::WarpState& Ordering::inform(const Site& site) {
  WarpState& state = warps_[warp_of(site)];
  if (state.informed == machine::kAllLanes && site.lanes != machine::kAllLanes) {
    state.uninformed = state.clock;
    state.informed = 0;
  }
  state.informed |= site.lanes;
  return state;
}

void Ordering::sync_lanes(const Site& site) {
  end_epoch(warp_of(site), site.lanes, 0);
  warps_[warp_of(site)].informed |= site.lanes;
}

void Ordering::observe(const Site& site, const Clock& from, bool acquires) {
  WarpState& state = inform(site);
  if (acquires) {
    state.clock.join(from);
    return;
  }
  const Component released = component(Plane::released, 0);
  const Component rest = component(Plane::executed, 0);
  state.clock.join(from, 0, released);
  state.unacquired.join(from, released, rest);
  state.clock.join(from, rest);
}

void Ordering::raise_plane(Clock& clock, Plane plane, Plane to) const {
  for (uint32_t warp = 0; warp < warp_count(); ++warp)
    clock.learn({component(plane, warp), clock[component(to, warp)]});
}

void Ordering::fence(const machine::Fence& fence) {
  using Kind = machine::Fence::Kind;
  const WarpId warp = warp_of(fence.site);
  WarpState& state = warps_[warp];
  if (fence.kind == Kind::memory) {
    state.clock.learn({component(Plane::released, warp), end_epoch(warp, 0, 0)});
    state.clock.join(state.unacquired);
    state.has_fenced = true;
  } else if (fence.kind == Kind::proxy_async && fence.space != ptx::Space::global) {
    end_epoch(warp, 0, fence.site.lanes);
    raise_plane(state.clock, Plane::proxy_fenced, Plane::executed);
    raise_plane(state.clock, Plane::cp_async_fenced, Plane::cp_async_done);
    if (strict_) state.at_proxy_fence = state.clock;
  } else if (fence.kind == Kind::tcgen05_before) {
    state.clock.learn({component(Plane::tcgen05_fenced, warp), end_epoch(warp, 0, 0)});
    state.has_fenced = true;
  } else if (fence.kind == Kind::tcgen05_after && strict_) {
    state.at_tcgen05_fence = state.clock;
  }
}

LaneMask Ordering::absent_lanes(const Access& access, LaneMask lanes, uint32_t last_epoch,
                                LaneMask EpochEnd::* role) const {
  const WarpState& state = warps_[access.warp];
  if (access.is_collective || state.epoch - access.epoch > kHistory) return 0;
  for (uint32_t epoch = access.epoch; epoch <= last_epoch && lanes != 0; ++epoch) {
    lanes &= ~(state.history[epoch % kHistory].*role);
  }
  return lanes;
}

LaneMask Ordering::silent_lanes(const Access& earlier, const Access& later) const {
  LaneMask lanes = earlier.site.lanes;
  if (earlier.warp == later.warp) lanes = later.is_collective ? 0 : lanes & ~later.site.lanes;
  const uint32_t known = clock(later.warp)[component(Plane::executed, earlier.warp)];
  return absent_lanes(earlier, lanes, known, &EpochEnd::signalled);
}

LaneMask Ordering::unaware_lanes(const Access& later, Stamp stamp) const {
  const WarpState& state = warps_[later.warp];
  const LaneMask lanes = later.site.lanes & ~state.informed;
  return lanes == 0 || later.is_collective || state.uninformed.knows(stamp) ? 0 : lanes;
}

LaneMask Ordering::unfenced_lanes(const Access& earlier, WarpId warp) const {
  const uint32_t fenced = clock(warp)[component(Plane::proxy_fenced, earlier.warp)];
  return absent_lanes(earlier, earlier.site.lanes, fenced, &EpochEnd::signalled_or_fenced);
}

}  // namespace b200sim::check
