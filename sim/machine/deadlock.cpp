#include "sim/machine/deadlock.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace b200sim::machine {
namespace {

/// Warps of one CTA that wait for the same thing at the same op.
struct WaitGroup {
  Wait wait;
  uint64_t warps;
};

struct OwnCause {
  Code code;
  const char* advice;
};

/// For a wait that no arrival could end, and that is therefore the reason for the others.
std::optional<OwnCause> own_cause(const Wait& wait, const std::vector<Wait>& waits) {
  if (wait.kind == Wait::Kind::registers) {
    return OwnCause{
        Code::register_budget,
        "the warpgroups' counts may add up to no more than they did at launch; lower one with setmaxnreg.dec"};
  }
  if (wait.kind == Wait::Kind::tmem_columns)
    return OwnCause{Code::tmem_full, "free columns first, or make one allocation and divide it"};
  const bool others_wait_too = std::ranges::any_of(waits, [&](const Wait& other) {
    return other.kind != Wait::Kind::convergence && other.site.cta == wait.site.cta &&
           other.site.warp == wait.site.warp;
  });
  if (wait.kind != Wait::Kind::convergence || others_wait_too) return std::nullopt;
  return OwnCause{
      Code::divergent_warp,
      "every lane must reach a warp-wide instruction: make the branch around it uniform, with a vote if need be"};
}

std::vector<WaitGroup> group_waits(const std::vector<Wait>& waits) {
  std::vector<WaitGroup> groups;
  for (const Wait& wait : waits) {
    const auto same = std::ranges::find_if(groups, [&](const WaitGroup& group) {
      const Wait& other = group.wait;
      return other.site.op == wait.site.op && other.site.cta == wait.site.cta && other.object == wait.object &&
             other.value == wait.value;
    });
    if (same == groups.end()) {
      groups.push_back({wait, 1ULL << wait.site.warp});
    } else {
      same->warps |= 1ULL << wait.site.warp;
    }
  }
  // A wait at a barrier that everyone must reach is mostly an effect of some other wait.
  std::ranges::stable_partition(groups, [](const WaitGroup& group) { return group.wait.kind == Wait::Kind::mbarrier; });
  std::ranges::stable_partition(groups,
                                [&](const WaitGroup& group) { return own_cause(group.wait, waits).has_value(); });
  return groups;
}

std::string awaited(const Cluster& cluster, const Wait& wait) {
  switch (wait.kind) {
    case Wait::Kind::mbarrier:
      return fmt::format("parity {} of mbarrier `{}`", wait.value, cluster.shared_name(wait.object, 8));
    case Wait::Kind::barrier:
      return wait.object == kClusterBarrier ? "the cluster barrier" : fmt::format("barrier {}", wait.object);
    case Wait::Kind::convergence:
      return fmt::format("lane{} {} to reach this warp-wide instruction", std::has_single_bit(wait.value) ? "" : "s",
                         describe_bits(wait.value));
    case Wait::Kind::tmem_columns: return fmt::format("{} free columns of tensor memory", wait.value);
    case Wait::Kind::warpgroup: return fmt::format("the rest of the warpgroup to commit wgmma group {}", wait.value);
    default: return fmt::format("registers, to rise to {} a thread", wait.value);
  }
}

std::string barrier_state(const Cluster& cluster, const Wait& wait) {
  const Cta& cta = cluster.ctas[wait.site.cta];
  if (wait.object == kClusterBarrier) {
    std::string absent;
    for (const Cta& member : cluster.ctas) {
      uint64_t warps = 0;
      for (const Warp& warp : member.warps)
        warps |= uint64_t{(warp.live & ~member.at_cluster_barrier[warp.index]) != 0} << warp.index;
      if (warps != 0)
        absent += fmt::format("{}warps {} of CTA {}", absent.empty() ? "" : "; ", describe_bits(warps), member.rank);
    }
    return "the cluster barrier still lacks " + absent;
  }
  const NamedBarrier& barrier = cta.barriers[wait.object];
  const auto live_warps = std::ranges::count_if(cta.warps, [](const Warp& warp) { return warp.live != 0; });
  return fmt::format("barrier {} has {} of the {} threads that it waits for", wait.object, barrier.warps * kWarpSize,
                     barrier.threads != 0 ? barrier.threads : live_warps * kWarpSize);
}

std::string register_state(const Cluster& cluster, const Wait& wait) {
  const Cta& cta = cluster.ctas[wait.site.cta];
  std::string held;
  for (size_t warp = 0; warp < cta.warps.size(); warp += 4) {
    held += fmt::format("{}{}", warp == 0 ? "" : " + ", cta.warps[warp].register_count);
  }
  return fmt::format(
      "the launch gave {} registers a thread; the warpgroups now hold {}, so {} are spare and this one needs {} more",
      cluster.launch().kernel->register_limit, held, cta.spare_registers[wait.site.warp % 4],
      wait.value - cta.warps[wait.site.warp].register_count);
}

std::string state_of(const Cluster& cluster, const Wait& wait) {
  switch (wait.kind) {
    case Wait::Kind::mbarrier: {
      const MbarrierState* state = cluster.find_mbarrier(wait.object);
      const std::string name = cluster.shared_name(wait.object, 8);
      if (state == nullptr) return fmt::format("`{}` has been invalidated", name);
      return fmt::format("`{}` is in phase {}, with {} of {} arrivals and {} bytes still to come", name, state->phase,
                         state->pending, state->expected, state->pending_bytes);
    }
    case Wait::Kind::barrier: return barrier_state(cluster, wait);
    case Wait::Kind::convergence:
    case Wait::Kind::warpgroup: return {};
    case Wait::Kind::tmem_columns:
      return fmt::format("the CTA already holds {} of the {} columns",
                         32 * std::popcount(cluster.ctas[wait.site.cta].tmem_in_use), kTmemColumns);
    default: return register_state(cluster, wait);
  }
}

}  // namespace

Finding describe_deadlock(const Cluster& cluster) {
  Finding finding{.code = Code::deadlock, .stopped_kernel = true};
  const std::vector<Wait> waits = cluster.waits();
  const std::vector<WaitGroup> groups = group_waits(waits);
  const std::optional<OwnCause> cause = own_cause(groups.at(0).wait, waits);
  if (cause) {
    finding.code = cause->code;
    finding.advice.emplace_back(cause->advice);
  }
  for (const auto& [wait, warps] : groups) {
    if (cause && wait.kind != groups[0].wait.kind) continue;
    const bool is_one = std::has_single_bit(warps);
    const std::string label = fmt::format("{} {}{} {} for {}", is_one ? "warp" : "warps", describe_bits(warps),
                                          cluster.ctas.size() > 1 ? fmt::format(" of CTA {}", wait.site.cta) : "",
                                          is_one ? "waits" : "wait", awaited(cluster, wait));
    if (finding.locations.empty()) finding.message = "no warp can go on: " + label;
    finding.locations.push_back(cluster.locate(wait.site, label));
    const std::string state = state_of(cluster, wait);
    if (!state.empty() && std::ranges::count(finding.notes, state) == 0) finding.notes.push_back(state);
  }
  // With several waits, the first is no likelier to be the cause than any other.
  if (!cause && finding.locations.size() > 1) {
    finding.message =
        fmt::format("no warp can go on: there are {} waits, and none of them can end", finding.locations.size());
  }
  return finding;
}

}  // namespace b200sim::machine
