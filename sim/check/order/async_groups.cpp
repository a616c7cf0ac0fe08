#include "sim/check/order/async_groups.hpp"

namespace b200sim::check {
namespace {

constexpr uint32_t kWarpgroupWarps = 4;
/// More than any `wait_group` can leave pending. A later group covers the ones that are forgotten.
constexpr size_t kRememberedGroups = 128;

}  // namespace

void AsyncGroups::reset() {
  queues_.clear();
  storers_.clear();
  warpgroups_.clear();
  cp_async_completions_.clear();
  commits_.clear();
}

void AsyncGroups::Queue::close(const Site& site, machine::SharedAddress barrier) {
  groups.push_back({issued, site, barrier});
  if (groups.size() > kRememberedGroups) groups.pop_front();
}

/// A group belongs only to the lanes that committed it.
template <typename Visit>
void AsyncGroups::Queue::for_each_awaited(LaneMask lanes, uint32_t may_stay_pending, Visit visit) const {
  machine::PerLane<uint32_t> newer_groups{};
  for (auto group = groups.rbegin(); group != groups.rend() && lanes != 0; ++group) {
    LaneMask covered = 0;
    for (const uint32_t lane : machine::each_lane(lanes & group->site.lanes))
      covered |= newer_groups[lane]++ == may_stay_pending ? machine::lane_bit(lane) : 0;
    if (covered != 0) visit(covered, *group);
    lanes &= ~covered;
  }
}

uint64_t AsyncGroups::key(const Site& site, Agent agent) const {
  if (agent == Agent::tmem_copy || agent == Agent::commit) agent = Agent::mma;
  LaneMask owners = agent == Agent::bulk_store ? site.lanes : 0;
  if (agent == Agent::mma) owners = machine::lane_bit(machine::first_lane(site.lanes));
  return (uint64_t{order_.warp_of(site)} << machine::kWarpSize | owners) << 8 | static_cast<uint32_t>(agent);
}

AsyncGroups::Queue& AsyncGroups::queue(const Site& site, const Storers& storers) {
  return queue({site.cta, site.warp, storers.lanes, site.op}, Agent::bulk_store);
}

AsyncGroups::Queue& AsyncGroups::queue(const Site& site, Agent agent) {
  const auto [found, is_new] = queues_.try_emplace(key(site, agent));
  Queue& result = found->second;
  if (!is_new) return result;
  if (agent == Agent::cp_async) cp_async_completions_.resize(order_.warp_count());
  if (agent == Agent::bulk_store) {
    storers_.resize(order_.warp_count());
    storers_[order_.warp_of(site)].push_back({site.lanes});
  }
  if (agent == Agent::wgmma && site.warp % kWarpgroupWarps != 0) {
    // One counter serves the warpgroup: CUTLASS frees a stage when a single thread of it has waited.
    Site leader = site;
    leader.warp -= site.warp % kWarpgroupWarps;
    result.component = queue(leader, agent).component;
  } else {
    result.component = order_.add_components(agent == Agent::bulk_store ? 2 : 1);
  }
  return result;
}

Access AsyncGroups::issue(const Site& site, Agent agent) {
  Access access = order_.access(site, agent == Agent::cp_async);
  Queue& own = queue(site, agent);
  access.agent = agent;
  access.done = {own.component, ++own.issued};
  return access;
}

void AsyncGroups::close_group(const Site& site, machine::GroupKind kind) {
  if (kind == machine::GroupKind::cp_async) {
    queue(site, Agent::cp_async).close(site);
  } else if (kind == machine::GroupKind::wgmma) {
    queue(site, Agent::wgmma).close(site);
    warpgroups_.resize(order_.warp_count());
    order_.signal(site, warpgroups_[order_.warp_of(site) - site.warp % kWarpgroupWarps], Order::weak, Scope::cta);
  } else if (!storers_.empty()) {
    for (const Storers& storers : storers_[order_.warp_of(site)]) {
      if ((storers.lanes & site.lanes) != 0) queue(site, storers).close(site);
    }
  }
}

void AsyncGroups::wait(const machine::GroupWait& wait) {
  if (wait.kind == machine::GroupKind::cp_async) {
    wait_for_cp_async(wait);
  } else if (wait.kind == machine::GroupKind::wgmma) {
    wait_for_wgmma(wait);
  } else if (!storers_.empty()) {
    wait_for_stores(wait);
  }
}

void AsyncGroups::wait_for_wgmma(const machine::GroupWait& wait) {
  const Queue& own = queue(wait.site, Agent::wgmma);
  if (own.groups.size() > wait.may_stay_pending)
    order_.observe(wait.site, {own.component, own.groups[own.groups.size() - 1 - wait.may_stay_pending].last});
  if (warpgroups_.empty()) return;
  const WarpId leader = order_.warp_of(wait.site) - wait.site.warp % kWarpgroupWarps;
  order_.observe(wait.site, warpgroups_[leader], Order::weak, Scope::cta);
}

void AsyncGroups::wait_for_stores(const machine::GroupWait& wait) {
  for (Storers& storers : storers_[order_.warp_of(wait.site)]) {
    const LaneMask waiting = storers.lanes & wait.site.lanes;
    if (waiting == 0) continue;
    const Queue& own = queue(wait.site, storers);
    own.for_each_awaited(waiting, wait.may_stay_pending, [&](LaneMask lanes, const Group& group) {
      for (const uint32_t lane : machine::each_lane(lanes)) {
        storers.read[lane] = std::max(storers.read[lane], group.last);
        if (!wait.reads_only) storers.written[lane] = std::max(storers.written[lane], group.last);
      }
    });
    const auto observe_least = [&](const machine::PerLane<uint32_t>& awaited, Component component) {
      uint32_t by_all = UINT32_MAX;
      for (const uint32_t lane : machine::each_lane(storers.lanes)) by_all = std::min(by_all, awaited[lane]);
      if (by_all != 0) order_.observe(wait.site, {component, by_all});
    };
    observe_least(storers.read, own.component);
    if (!wait.reads_only) observe_least(storers.written, own.component + 1);
  }
}

/// The warp has one queue, but a lane's wait covers only its own copies.
void AsyncGroups::wait_for_cp_async(const machine::GroupWait& wait) {
  const Queue& own = queue(wait.site, Agent::cp_async);
  const Access now = order_.access(wait.site, false);
  own.for_each_awaited(wait.site.lanes, wait.may_stay_pending, [&](LaneMask lanes, const Group& group) {
    const Site covered{wait.site.cta, wait.site.warp, lanes, wait.site.op};
    cp_async_completions_[now.warp].push_back({covered, group.last, own.issued, now.done});
  });
}

void AsyncGroups::attach_cp_async(const Site& site, Stamp end_of_phase) {
  const uint32_t issued = queue(site, Agent::cp_async).issued;
  cp_async_completions_[order_.warp_of(site)].push_back({site, issued, issued, end_of_phase});
}

std::span<const AsyncGroups::CpAsyncCompletion> AsyncGroups::completions_since(const Access& cp_async) const {
  const std::vector<CpAsyncCompletion>& all = cp_async_completions_[cp_async.warp];
  return {std::ranges::lower_bound(all, cp_async.done.value, {}, &CpAsyncCompletion::issued), all.end()};
}

std::optional<Access> AsyncGroups::known_completion(const Access& cp_async, WarpId warp) const {
  Access result = cp_async;
  LaneMask rest = cp_async.site.lanes;
  for (const CpAsyncCompletion& completion : completions_since(cp_async)) {
    if (completion.last < cp_async.done.value || (completion.site.lanes & rest) == 0) continue;
    if (completion.stamp.component != warp && !order_.clock(warp).knows(completion.stamp)) continue;
    result.done = completion.stamp;
    result.site.lanes = completion.site.lanes & rest;
    rest &= ~completion.site.lanes;
    if (rest == 0) return result;
  }
  return std::nullopt;
}

const AsyncGroups::CpAsyncCompletion* AsyncGroups::next_completion(const Access& cp_async) const {
  const std::span<const CpAsyncCompletion> since = completions_since(cp_async);
  return since.empty() ? nullptr : &since.front();
}

Access AsyncGroups::issue_commit(const machine::Commit& commit) {
  PendingCommit pending{commit.id, issue(commit.site, Agent::commit), std::move(performed_.message)};
  queue(commit.site, Agent::commit).close(commit.site, commit.barrier);
  order_.fence({.site = commit.site, .kind = machine::Fence::Kind::tcgen05_before});
  // The ISA does not say whether a commit releases its thread's stores, so no finding may rest on its not doing so.
  pending.message.clear();
  order_.signal(commit.site, pending.message, Order::release, Scope::cluster);
  order_.add_completion(pending.message, commit.site.cta, pending.access.done);
  return commits_.emplace_back(std::move(pending)).access;
}

void AsyncGroups::perform_commit(machine::AsyncId id) {
  const auto found = std::ranges::find(commits_, id, &PendingCommit::id);
  if (found == commits_.end()) return;
  performed_ = std::move(*found);
  commits_.erase(found);
}

std::vector<AsyncGroups::Group> AsyncGroups::groups_covering(const Access& access) const {
  std::vector<Group> covering;
  for (const Group& group : queues_.at(key(access.site, access.agent)).groups) {
    if (group.last >= access.done.value && (group.site.lanes & access.site.lanes) != 0) covering.push_back(group);
  }
  return covering;
}

}  // namespace b200sim::check
