#include "sim/check/order/ordering.hpp"

namespace b200sim::check {
namespace {

using machine::kAllLanes;
using machine::kWarpSize;

/// A warp gets a component for each of this many sets of lanes. Further sets are taken lane by lane.
constexpr size_t kMostLaneSets = 4;

constexpr size_t index_of(Scope scope) { return static_cast<size_t>(scope); }

}  // namespace

void Ordering::FenceState::clear() {
  std::ranges::for_each(released, &Clock::clear);
  std::ranges::for_each(unacquired, &Clock::clear);
  epoch = {};
}

[[gnu::noinline]] void Ordering::WarpState::split_groups(LaneMask chosen) {
  for (uint32_t index = 0, count = group_count; index < count; ++index) {
    if ((groups[index].lanes & chosen) == 0 || (groups[index].lanes & ~chosen) == 0) continue;
    if (group_count == groups.size()) groups.emplace_back();
    LaneGroup& part = groups[group_count++];
    part = groups[index];
    part.lanes &= chosen;
    groups[index].lanes &= ~chosen;
  }
}

[[gnu::noinline]] void Ordering::WarpState::merge_equal_groups() {
  for (uint32_t index = group_count; index-- > 1;) {
    const LaneGroup& group = groups[index];
    for (LaneGroup& other : lane_groups().first(index)) {
      if (other.clock != group.clock || other.fences != group.fences) continue;
      other.lanes |= group.lanes;
      if (index != --group_count) std::swap(groups[index], groups[group_count]);
      break;
    }
  }
}

template <typename Visit>
void Ordering::WarpState::update_groups(LaneMask chosen, Visit visit) {
  ++revision;
  if (chosen != lanes) split_groups(chosen);
  uint32_t updated = 0;
  for (LaneGroup& group : lane_groups()) {
    if ((group.lanes & chosen) == 0) continue;
    visit(group);
    ++updated;
  }
  if (updated > 1) merge_equal_groups();
}

void Ordering::reset(uint32_t ctas, uint32_t threads_per_cta) {
  warps_per_cta_ = (threads_per_cta + kWarpSize - 1) / kWarpSize;
  components_ = warp_count_ = ctas * warps_per_cta_;
  has_peers_ = ctas > 1;
  warps_.resize(warp_count_);
  for (uint32_t index = 0; index < warp_count_; ++index) {
    WarpState& warp = warps_[index];
    warp.lanes = kAllLanes >> (kWarpSize - std::min(kWarpSize, threads_per_cta - index % warps_per_cta_ * kWarpSize));
    warp.clocks.clear();
    std::ranges::for_each(warp.fences, &FenceState::clear);
    if (warp.groups.empty()) warp.groups.emplace_back();
    warp.group_count = 1;
    warp.groups[0].lanes = warp.lanes;
    warp.groups[0].clock.clear();
    warp.groups[0].fences.clear();
    warp.lane_components.clear();
    warp.epoch = 1;
    warp.has_fenced = false;
  }
}

uint32_t Ordering::end_epoch(WarpId warp) {
  WarpState& state = warps_[warp];
  ++state.revision;
  state.clocks[ClockKind::executed].learn({warp, state.epoch});
  return state.epoch++;
}

void Ordering::learn_lanes(Clock& clock, WarpId warp, LaneMask lanes, uint32_t epoch) {
  WarpState& state = warps_[warp];
  if (epoch == 0) return;
  if (lanes == state.lanes) {
    clock.learn({warp, epoch});
    return;
  }
  std::vector<LaneComponent>& components = state.lane_components;
  if (const auto found = std::ranges::find(components, lanes, &LaneComponent::lanes); found != components.end()) {
    clock.learn({found->component, epoch});
  } else if (components.size() < kMostLaneSets || std::has_single_bit(lanes)) {
    components.push_back({lanes, add_components(1)});
    clock.learn({components.back().component, epoch});
  } else {
    for (const uint32_t lane : machine::each_lane(lanes)) learn_lanes(clock, warp, machine::lane_bit(lane), epoch);
  }
}

LaneMask Ordering::unknown_lanes(const Clock& clock, Stamp stamp, LaneMask lanes) const {
  if (clock.knows(stamp)) return 0;
  if (stamp.component >= warp_count_) return lanes;
  for (const LaneComponent& some : warps_[stamp.component].lane_components) {
    if (clock.knows({some.component, stamp.value})) lanes &= ~some.lanes;
  }
  return lanes;
}

/// Sends the kinds of clock that take no account of scopes, and returns the epoch that the signal ends.
uint32_t Ordering::send_unscoped(const Site& site, Clocks& to, Order order, Scope scope) {
  using enum ClockKind;
  const WarpId warp = warp_of(site);
  WarpState& state = warps_[warp];
  const Stamp now{warp, end_epoch(warp)};
  if (releases(order)) {
    state.clocks.learn<released, scoped>(now);
    if (scope == Scope::gpu) fence_lanes(site, gpu_released, now.value);
    to[relayed].join(state.clocks[relayed]);
  } else if (order != Order::weak) {
    to[relayed].join(state.fences_of(relayed).released[0]);
  }
  to.join<executed, acquired>(state.clocks);
  to.join<shared_proxy_fenced, gpu_acquired>(state.clocks);
  to[signalled].learn(now);
  return now.value;
}

/// Sends what the signal releases to the threads that are `audience` away.
void Ordering::send_scoped(const Site& site, uint32_t epoch, Order order, Scope audience, Clock& scoped, Clock& exact) {
  if (order == Order::weak) return;
  const WarpId warp = warp_of(site);
  WarpState& state = warps_[warp];
  const size_t fence = index_of(audience);
  scoped.join(releases(order) ? state.clocks[ClockKind::scoped] : state.fences_of(ClockKind::scoped).released[fence]);
  for (const LaneGroup& group : state.lane_groups()) {
    if ((group.lanes & site.lanes) == 0) continue;
    exact.join(releases(order) ? group.clock : group.fences.released[fence]);
    if (!releases(order)) learn_lanes(exact, warp, group.lanes & site.lanes, group.fences.epoch[fence]);
  }
  if (releases(order)) learn_lanes(exact, warp, site.lanes, epoch);
}

[[gnu::flatten]] void Ordering::signal(const Site& site, Channel& to, Order order, Scope scope) {
  using enum ClockKind;
  const uint32_t epoch = send_unscoped(site, to.to_cluster, order, scope);
  if (has_peers_) send_scoped(site, epoch, order, Scope::cta, to.within(site.cta, scoped), to.within(site.cta, exact));
  if (widened(scope) != Scope::cta)
    send_scoped(site, epoch, order, Scope::cluster, to.to_cluster[scoped], to.to_cluster[exact]);
}

Frontier Ordering::signal_grid(const Site& site, Order order, Scope scope) {
  Clocks sent;
  const uint32_t epoch = send_unscoped(site, sent, order, scope);
  if (scope == Scope::gpu) send_scoped(site, epoch, order, scope, sent[ClockKind::scoped], sent[ClockKind::exact]);
  Frontier result;
  for (const ClockKind kind : kKindsFrom<ClockKind::executed, ClockKind::gpu_acquired>) {
    if (sent[kind].is_empty()) continue;
    for (Component component = 0; component < std::max(warp_count_, sent[kind].size()); ++component)
      append_entries(result, kind, sent[kind], {component, UINT32_MAX});
  }
  return result;
}

[[gnu::flatten]] void Ordering::observe(const Site& site, const Channel& from, Order order, Scope scope) {
  using enum ClockKind;
  const WarpId warp = warp_of(site);
  WarpState& state = warps_[warp];
  const Clocks& sent = from.to_cluster;
  state.clocks.join<executed, released>(sent);
  state.clocks.join<shared_proxy_fenced, signalled>(sent);
  ++state.revision;
  if (order == Order::weak) return;

  for (const ClockKind kind : {acquired, relayed})
    (acquires(order) ? state.clocks[kind] : state.fences_of(kind).unacquired[0]).join(sent[kind]);
  const auto receive = [&](ClockKind kind, Clock& clock, FenceState& fences) {
    const auto target = [&](Scope distance) -> Clock& {
      return acquires(order) ? clock : fences.unacquired[index_of(distance)];
    };
    if (has_peers_) target(Scope::cta).join(from.within(site.cta, kind));
    if (widened(scope) != Scope::cta) target(Scope::cluster).join(sent[kind]);
  };
  receive(scoped, state.clocks[scoped], state.fences_of(scoped));
  state.update_groups(site.lanes, [&](LaneGroup& group) { receive(exact, group.clock, group.fences); });
  if (acquires(order) && scope == Scope::gpu) raise(warp, gpu_acquired);
}

uint32_t Ordering::observe_grid(const Site& site, Order order, Scope scope) {
  const uint32_t epoch = end_epoch(warp_of(site));
  if (acquires(order) && scope == Scope::gpu) raise(warp_of(site), ClockKind::gpu_acquired);
  return epoch;
}

void Ordering::observe(const Site& site, Stamp completion) {
  WarpState& state = warps_[warp_of(site)];
  state.clocks.learn<ClockKind::executed, ClockKind::scoped>(completion);
  state.update_groups(site.lanes, [&](LaneGroup& group) { group.clock.learn(completion); });
}

void Ordering::add_completion(Channel& to, uint32_t cta, Stamp completion) const {
  for (const ClockKind kind : kOrderKinds) {
    to.to_cluster[kind].learn(completion);
    if (has_peers_ && kind >= ClockKind::scoped) to.within(cta, kind).learn(completion);
  }
}

void Ordering::sync_lanes(const Site& site) {
  const WarpId warp = warp_of(site);
  WarpState& state = warps_[warp];
  const uint32_t epoch = end_epoch(warp);
  scratch_.clear();
  learn_lanes(scratch_, warp, site.lanes, epoch);
  if (state.group_count > 1) {
    for (const LaneGroup& group : state.lane_groups()) {
      if ((group.lanes & site.lanes) != 0) scratch_.join(group.clock);
    }
  }
  state.update_groups(site.lanes, [&](LaneGroup& group) { group.clock.join(scratch_); });
}

void Ordering::exit(const Site& site) {
  WarpState& state = warps_[warp_of(site)];
  for (uint32_t index = state.group_count; index-- > 0;) {
    state.groups[index].lanes &= ~site.lanes;
    if (state.groups[index].lanes == 0 && index != --state.group_count)
      std::swap(state.groups[index], state.groups[state.group_count]);
  }
}

void Ordering::fence_memory(const machine::Fence& fence) {
  using enum ClockKind;
  const WarpId warp = warp_of(fence.site);
  WarpState& state = warps_[warp];
  const Stamp now{warp, end_epoch(warp)};
  const auto apply = [&](Clock& clock, FenceState& fences, Scope scope) {
    for (size_t distance = 0; acquires(fence.order) && distance <= index_of(scope); ++distance) {
      clock.join(fences.unacquired[distance]);
      fences.unacquired[distance].clear();
    }
    for (size_t distance = 0; releases(fence.order) && distance <= index_of(scope); ++distance) {
      fences.released[distance] = clock;
      fences.epoch[distance] = now.value;
    }
  };
  if (releases(fence.order)) state.clocks.learn<released, scoped>(now);
  for (const ClockKind kind : {acquired, relayed}) apply(state.clocks[kind], state.fences_of(kind), Scope::cta);
  apply(state.clocks[scoped], state.fences_of(scoped), widened(fence.scope));
  state.update_groups(fence.site.lanes,
                      [&](LaneGroup& group) { apply(group.clock, group.fences, widened(fence.scope)); });
  if (fence.scope == Scope::gpu && releases(fence.order)) fence_lanes(fence.site, gpu_released, now.value);
  if (fence.scope == Scope::gpu && acquires(fence.order)) raise(warp, gpu_acquired);
  state.has_fenced = true;
}

/// Of its own warp, a fence covers only the lanes that run it and those that they have met.
[[gnu::noinline]] void Ordering::fence_lanes(const Site& site, ClockKind kind, uint32_t epoch) {
  const WarpId warp = warp_of(site);
  Clock& fenced = warps_[warp].clocks[kind];
  const Stamp own{warp, fenced[warp]};
  raise(warp, kind);
  fenced.set(own);
  learn_lanes(fenced, warp, site.lanes, epoch);
  if (site.lanes == warps_[warp].lanes) return;
  for (const LaneGroup& group : warps_[warp].lane_groups()) {
    if ((group.lanes & site.lanes) != 0) fenced.join(group.clock);
  }
}

void Ordering::fence(const machine::Fence& fence) {
  using Kind = machine::Fence::Kind;
  const WarpId warp = warp_of(fence.site);
  switch (fence.kind) {
    case Kind::memory: fence_memory(fence); break;
    case Kind::proxy_async:
      if (fence.space != ptx::Space::global) fence_lanes(fence.site, ClockKind::shared_proxy_fenced, end_epoch(warp));
      if (fence.space != ptx::Space::shared) fence_lanes(fence.site, ClockKind::global_proxy_fenced, end_epoch(warp));
      break;
    case Kind::proxy_tensormap:
      end_epoch(warp);
      if (releases(fence.order)) raise(warp, ClockKind::tensormap_released);
      if (acquires(fence.order)) raise(warp, ClockKind::tensormap_acquired);
      break;
    case Kind::tcgen05_before:
      warps_[warp].clocks[ClockKind::tcgen05_fenced].learn({warp, end_epoch(warp)});
      warps_[warp].has_fenced = true;
      break;
    case Kind::tcgen05_after: raise(warp, ClockKind::after_tcgen05_fence); break;
    default: break;
  }
}

MissingEdge Ordering::find_missing_edge(const Access& earlier, const Access& later) const {
  const WarpState& state = warps_[later.warp];
  const Stamp stamp = earlier.done;
  const bool is_epoch = stamp.component < warp_count_;
  const bool same_warp = stamp.component == later.warp;
  if (!same_warp && !state.clocks[ClockKind::scoped].knows(stamp)) {
    constexpr std::array kFailures{Missing::signal, Missing::release, Missing::acquire, Missing::relay, Missing::scope};
    size_t kind = 0;
    while (state.clocks[kOrderKinds[kind]].knows(stamp)) ++kind;
    return {kFailures[kind]};
  }
  if ((is_epoch && earlier.is_collective) || (same_warp && later.is_collective)) return {};

  // Lanes that touch one address in one instruction count as one thread. Those that share a bulk store each make it.
  const LaneMask needed =
      same_warp && !is_joint_store(later) ? earlier.site.lanes & ~later.site.lanes : earlier.site.lanes;
  LaneMask unknown_to_all = needed;
  LaneMask unknown_to_some = 0;
  LaneMask uninformed = 0;
  for (const LaneGroup& group : state.lane_groups()) {
    const LaneMask unknown = unknown_lanes(group.clock, stamp, needed);
    unknown_to_all &= unknown;
    if (unknown == 0 || (group.lanes & later.site.lanes) == 0) continue;
    unknown_to_some |= unknown;
    uninformed |= group.lanes & later.site.lanes;
  }
  if (uninformed == 0) return {};
  if (same_warp) return {Missing::lanes, unknown_to_some};
  if (unknown_to_all != 0) return {Missing::lanes, unknown_to_all};
  return later.is_collective ? MissingEdge{} : MissingEdge{Missing::lanes, 0, uninformed};
}

void Ordering::append_entries(Frontier& into, ClockKind kind, const Clock& clock, Stamp limit) const {
  const uint32_t whole = std::min(clock[limit.component], limit.value);
  if (whole != 0) into.entries.push_back({kind, limit.component, whole, kAllLanes});
  if (limit.component >= warp_count_) return;
  for (const LaneComponent& some : warps_[limit.component].lane_components) {
    if (const uint32_t value = std::min(clock[some.component], limit.value); value > whole)
      into.entries.push_back({kind, limit.component, value, some.lanes});
  }
}

[[gnu::flatten]] void Ordering::frontier(const Site& site, std::span<const Stamp> limits, Frontier& into) const {
  const WarpState& state = warps_[warp_of(site)];
  into.entries.clear();
  for (const ClockKind kind : kKindsFrom<ClockKind::executed, ClockKind::gpu_acquired>) {
    if (kind != ClockKind::exact && state.clocks[kind].is_empty()) continue;
    for (const Stamp limit : limits) {
      if (kind != ClockKind::exact) append_entries(into, kind, state.clocks[kind], limit);
      for (const LaneGroup& group : state.lane_groups()) {
        if (kind == ClockKind::exact && (group.lanes & site.lanes) != 0) append_entries(into, kind, group.clock, limit);
      }
    }
  }
}

}  // namespace b200sim::check
