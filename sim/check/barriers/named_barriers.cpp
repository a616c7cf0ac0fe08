#include "sim/check/barriers/named_barriers.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace b200sim::check {
namespace {

Scope scope_of(const machine::BarrierUse& use) {
  return use.id == machine::kClusterBarrier ? Scope::cluster : Scope::cta;
}

}  // namespace

void NamedBarriers::reset(uint32_t ctas) {
  barriers_.resize(ctas * machine::kNamedBarriers + 1);
  for (const std::unique_ptr<Barrier>& barrier : barriers_) {
    if (!barrier) continue;
    barrier->gathered->clear();
    barrier->arrivals.clear();
    barrier->previous.clear();
    barrier->has_had_waiter = false;
    barrier->held_report = nullptr;
  }
  exited_.resize(ctas);
  for (Channel& exited : exited_) exited.clear();
}

NamedBarriers::Barrier& NamedBarriers::barrier(uint32_t cta, uint32_t id) {
  auto& known = id == machine::kClusterBarrier ? barriers_.back() : barriers_[cta * machine::kNamedBarriers + id];
  if (!known) known = std::make_unique<Barrier>();
  return *known;
}

void NamedBarriers::arrive(const machine::BarrierUse& use) {
  Barrier& target = barrier(use.site.cta, use.id);
  const uint32_t everyone = order_.warps_per_cta() * machine::kWarpSize;
  const Arrival arrival{order_.access(use.site, false), use.threads == everyone ? 0 : use.threads};
  if (use.id != machine::kClusterBarrier) check(target, use.id, arrival);
  target.arrivals.push_back(arrival);
  order_.signal(use.site, *target.gathered, use.relaxed ? Order::relaxed : Order::release, scope_of(use));
}

void NamedBarriers::check(Barrier& barrier, uint32_t id, const Arrival& arrival) {
  const Site& site = arrival.access.site;
  if (!barrier.arrivals.empty() && barrier.arrivals.front().threads != arrival.threads) {
    const Arrival& first = barrier.arrivals.front();
    reporter_.report(Code::thread_count_mismatch, Level::error, site, first.access.site, [&](Finding& finding) {
      const auto count = [](uint32_t threads) { return threads == 0 ? "the whole CTA" : counted(threads, "thread"); };
      finding.message =
          fmt::format("barrier {} is used for {} and for {} at once", id, count(first.threads), count(arrival.threads));
      finding.locations[0].label = "arrives for " + count(arrival.threads);
      finding.locations[1].label = "has arrived for " + count(first.threads);
      finding.advice = {"give each group of warps an id of its own; __syncthreads() uses barrier 0"};
    });
  }
  const auto own = [&](const std::vector<Arrival>& arrivals) {
    return std::ranges::find(arrivals, arrival.access.warp, [](const Arrival& other) { return other.access.warp; });
  };
  // A warpgroup may prime a barrier for itself at the start, so two arrivals in one use prove nothing.
  if (const auto first = own(barrier.arrivals);
      first != barrier.arrivals.end() &&
      (!barrier.previous.empty() || line_key(first->access.site) == line_key(site))) {
    report_second_arrival(Level::suspect, id, first->access.site, site);
  }
  if (barrier.previous.empty()) return;
  // A warp that waited at a __syncthreads() knows of every arrival, so two of them are enough to tell.
  const auto knows = [&](const Arrival& earlier) { return order_.issued_before(earlier.access, arrival.access.warp); };
  const bool is_whole_cta = arrival.threads == 0 && barrier.previous.front().threads == 0;
  if (is_whole_cta && knows(barrier.previous.front()) && knows(barrier.previous.back())) return;
  const auto earlier = std::ranges::find_if_not(barrier.previous, knows);
  if (earlier == barrier.previous.end() || barrier.held_report) return;
  std::function<void()> report = [this, id, site, other = earlier->access.site] { report_substitute(id, site, other); };
  if (const auto first = own(barrier.previous); first != barrier.previous.end())
    report = [this, id, site, other = first->access.site] { report_second_arrival(Level::error, id, other, site); };
  // Who arrives in whose place matters only to a warp that waits.
  if (barrier.has_had_waiter) {
    report();
  } else {
    barrier.held_report = std::move(report);
  }
}

void NamedBarriers::report_substitute(uint32_t id, const Site& late, const Site& earlier) {
  reporter_.report(Code::barrier_id_shared, Level::error, late, earlier, [&](Finding& finding) {
    finding.message = fmt::format("{} can arrive at barrier {} in the place of {}", reporter_.warp_name(late), id,
                                  reporter_.warp_name(earlier));
    finding.locations[0].label = "nothing orders this after the barrier's previous use";
    finding.locations[1].label = "an arrival of the previous use";
    finding.notes = {"a barrier counts arrivals and does not know whose they are, so the wrong warps can meet"};
    finding.advice = {"give each group of warps an id of its own, and do not arrive again until the last use is over"};
  });
}

void NamedBarriers::report_second_arrival(Level level, uint32_t id, const Site& first, const Site& second) {
  reporter_.report(Code::barrier_id_shared, level, first, second, [&](Finding& finding) {
    finding.message = fmt::format("{} can arrive twice within one use of barrier {}", reporter_.warp_name(first), id);
    finding.locations[0].label = "arrives, and goes on without waiting";
    finding.locations[1].label = "arrives again, whether or not its partners have come";
    finding.notes = {
        "a barrier counts arrivals and does not know whose they are, so the second stands in for a partner"};
    finding.advice = {"wait here too, with bar.sync, or wait for a signal from the partners before arriving again"};
  });
}

void NamedBarriers::complete(uint32_t cta, uint32_t id) {
  Barrier& target = barrier(cta, id);
  if (target.arrivals.empty()) return;
  if (id == machine::kClusterBarrier) {
    for (const Channel& exited : exited_) target.gathered->join(exited);
  } else if (target.arrivals.front().threads == 0) {
    target.gathered->join(exited_[cta]);
  }
  std::swap(target.published, target.gathered);
  std::swap(target.previous, target.arrivals);
  target.gathered->clear();
  target.arrivals.clear();
  target.passes = 0;
}

bool NamedBarriers::pass(const machine::BarrierUse& use) {
  Barrier& target = barrier(use.site.cta, use.id);
  target.has_had_waiter = true;
  if (target.held_report) std::exchange(target.held_report, nullptr)();
  order_.observe(use.site, *target.published, use.relaxed ? Order::relaxed : Order::acquire, scope_of(use));
  if (use.id == machine::kClusterBarrier || use.threads != 0) return false;
  return ++target.passes == target.previous.size() &&
         std::ranges::all_of(target.previous, [](const Arrival& arrival) { return arrival.threads == 0; });
}

void NamedBarriers::exit(const Site& site) { order_.signal(site, exited_[site.cta], Order::release, Scope::cluster); }

}  // namespace b200sim::check
