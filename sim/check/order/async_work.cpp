#include "sim/check/order/async_work.hpp"

namespace b200sim::check {
namespace {

constexpr uint32_t kWarpgroupWarps = 4;
/// More than any `wait_group` can leave pending. A later group covers the ones that are forgotten.
constexpr size_t kRememberedGroups = 128;

}  // namespace

void AsyncWork::reset() {
  queues_.clear();
  storing_lanes_.assign(order_.warp_count(), 0);
  warpgroups_.clear();
  cp_async_completions_.clear();
  commits_.clear();
}

void AsyncWork::Queue::close(const Site& site, machine::SharedAddress barrier) {
  groups.push_back({issued, site, barrier});
  if (groups.size() > kRememberedGroups) groups.pop_front();
}

uint32_t AsyncWork::key(const Site& site, Agent agent) const {
  if (agent == Agent::tmem_copy || agent == Agent::commit) agent = Agent::mma;
  const bool per_thread = agent == Agent::mma || agent == Agent::bulk_store;
  const uint32_t lane = per_thread ? machine::first_lane(site.lanes) : 0;
  return (order_.warp_of(site) * machine::kWarpSize + lane) << 8 | static_cast<uint32_t>(agent);
}

AsyncWork::Queue& AsyncWork::queue(const Site& site, Agent agent) {
  const auto [found, is_new] = queues_.try_emplace(key(site, agent));
  Queue& result = found->second;
  if (!is_new) return result;
  if (agent == Agent::cp_async) cp_async_completions_.resize(order_.warp_count());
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

Access AsyncWork::issue(const Site& site, Agent agent) {
  Access access = order_.access(site, agent == Agent::cp_async);
  Queue& own = queue(site, agent);
  access.agent = agent;
  access.done = {own.component, ++own.issued};
  if (agent == Agent::bulk_store) storing_lanes_[access.warp] |= site.lanes;
  return access;
}

template <typename Visit>
void AsyncWork::for_each_queue(const Site& site, machine::GroupKind kind, Visit visit) {
  if (kind != machine::GroupKind::bulk) {
    visit(queue(site, kind == machine::GroupKind::wgmma ? Agent::wgmma : Agent::cp_async));
    return;
  }
  for (const uint32_t lane : machine::each_lane(site.lanes & storing_lanes_[order_.warp_of(site)])) {
    visit(queue({site.cta, site.warp, machine::lane_bit(lane), site.op}, Agent::bulk_store));
  }
}

void AsyncWork::close_group(const Site& site, machine::GroupKind kind) {
  for_each_queue(site, kind, [&](Queue& queue) { queue.close(site); });
  if (kind == machine::GroupKind::wgmma) {
    warpgroups_.resize(order_.warp_count());
    order_.signal(site, warpgroups_[order_.warp_of(site) - site.warp % kWarpgroupWarps], Order::weak, Scope::cta);
  }
}

void AsyncWork::wait(const machine::GroupWait& wait) {
  if (wait.kind == machine::GroupKind::cp_async) {
    wait_for_cp_async(wait);
    return;
  }
  const WarpId warp = order_.warp_of(wait.site);
  for_each_queue(wait.site, wait.kind, [&](const Queue& queue) {
    if (queue.groups.size() <= wait.may_stay_pending) return;
    const uint32_t last = queue.groups[queue.groups.size() - 1 - wait.may_stay_pending].last;
    order_.observe(wait.site, {queue.component, last});
    if (wait.kind == machine::GroupKind::bulk && !wait.reads_only)
      order_.observe(wait.site, {queue.component + 1, last});
  });
  if (wait.kind == machine::GroupKind::wgmma && !warpgroups_.empty()) {
    order_.observe(wait.site, warpgroups_[warp - wait.site.warp % kWarpgroupWarps], Order::weak, Scope::cta);
  }
}

/// The warp has one queue, but a group belongs only to the lanes that committed it, and covers only their own copies.
void AsyncWork::wait_for_cp_async(const machine::GroupWait& wait) {
  const Queue& own = queue(wait.site, Agent::cp_async);
  const Access now = order_.access(wait.site, false);
  machine::PerLane<uint32_t> newer_groups{};
  LaneMask rest = wait.site.lanes;
  for (auto group = own.groups.rbegin(); group != own.groups.rend() && rest != 0; ++group) {
    Site covered = wait.site;
    covered.lanes = 0;
    for (const uint32_t lane : machine::each_lane(rest & group->site.lanes))
      covered.lanes |= newer_groups[lane]++ == wait.may_stay_pending ? machine::lane_bit(lane) : 0;
    if (covered.lanes != 0) cp_async_completions_[now.warp].push_back({covered, group->last, own.issued, now.done});
    rest &= ~covered.lanes;
  }
}

void AsyncWork::attach_cp_async(const Site& site, Stamp end_of_phase) {
  const uint32_t issued = queue(site, Agent::cp_async).issued;
  cp_async_completions_[order_.warp_of(site)].push_back({site, issued, issued, end_of_phase});
}

std::span<const AsyncWork::CpAsyncCompletion> AsyncWork::completions_since(const Access& cp_async) const {
  const std::vector<CpAsyncCompletion>& all = cp_async_completions_[cp_async.warp];
  return {std::ranges::lower_bound(all, cp_async.done.value, {}, &CpAsyncCompletion::issued), all.end()};
}

std::optional<Access> AsyncWork::known_completion(const Access& cp_async, WarpId warp) const {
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

const AsyncWork::CpAsyncCompletion* AsyncWork::next_completion(const Access& cp_async) const {
  const std::span<const CpAsyncCompletion> since = completions_since(cp_async);
  return since.empty() ? nullptr : &since.front();
}

Access AsyncWork::issue_commit(const machine::Commit& commit) {
  PendingCommit pending{commit.id, issue(commit.site, Agent::commit), std::move(performed_.message)};
  queue(commit.site, Agent::commit).close(commit.site, commit.barrier);
  order_.fence({.site = commit.site, .kind = machine::Fence::Kind::tcgen05_before});
  // The ISA does not say whether a commit releases its thread's stores, so no finding may rest on its not doing so.
  pending.message.clear();
  order_.signal(commit.site, pending.message, Order::release, Scope::cluster);
  order_.add_completion(pending.message, commit.site.cta, pending.access.done);
  return commits_.emplace_back(std::move(pending)).access;
}

void AsyncWork::perform_commit(machine::AsyncId id) {
  const auto found = std::ranges::find(commits_, id, &PendingCommit::id);
  if (found == commits_.end()) return;
  performed_ = std::move(*found);
  commits_.erase(found);
}

std::vector<AsyncWork::Group> AsyncWork::groups_covering(const Access& access) const {
  std::vector<Group> covering;
  for (const Group& group : queues_.at(key(access.site, access.agent)).groups) {
    if (group.last >= access.done.value && (group.site.lanes & access.site.lanes) != 0) covering.push_back(group);
  }
  return covering;
}

}  // namespace b200sim::check
