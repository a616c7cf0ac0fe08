#include "sim/check/barriers/mbarriers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/check/order/practices.hpp"
#include "sim/machine/footprint.hpp"

namespace b200sim::check {
namespace {

Mbarrier::Share& share_of(Mbarrier& barrier, const Site& site, Stamp known_by) {
  Mbarrier::Phase& shares = barrier.shares(barrier.phase);
  auto found = std::ranges::find_if(shares, [&](const Mbarrier::Share& share) {
    return share.site.op == site.op && share.site.warp == site.warp && share.site.cta == site.cta;
  });
  if (found == shares.end()) found = shares.insert(found, {.site = site});
  found->known_by = known_by;
  ++found->times;
  return *found;
}

/// By a wait, first or second hand, or by knowing of everything that the phase consisted of.
bool knows_end(const Clock& clock, const Mbarrier& barrier, uint64_t phase) {
  return clock.knows(barrier.end_of(phase)) ||
         std::ranges::all_of(barrier.shares(phase), [&](const auto& share) { return clock.knows(share.known_by); });
}

}  // namespace

const Mbarrier* Mbarriers::find(SharedAddress address) const {
  const auto found = barriers_.find(address);
  return found == barriers_.end() ? nullptr : &found->second;
}

const Mbarrier* Mbarriers::find_by_component(Component component) const {
  for (const auto& [address, barrier] : barriers_) {
    if (barrier.component == component) return &barrier;
  }
  return nullptr;
}

void Mbarriers::init(const Site& site, SharedAddress address, uint32_t count) {
  const auto [found, is_new] = barriers_.try_emplace(address);
  Mbarrier& barrier = found->second;
  const bool was_used = barrier.phase != 0 || !barrier.shares(0).empty();
  if (barrier.is_live && was_used && !check_idle(barrier, site, "mbarrier.init")) {
    reporter_.report(Code::live_mbarrier, Level::warning, site, barrier.init.site, [&](Finding& finding) {
      finding.message = fmt::format("{} is initialised again while it is live", reporter_.barrier_name(address));
      finding.locations[0].label = "initialised again";
      finding.locations[1].label = "first initialised here";
      finding.advice = {"run mbarrier.inval on it first, or keep the barrier and carry its parity on"};
    });
  }
  barrier = {.address = address,
             .is_live = true,
             .init = order_.access(site, true),
             .count = count,
             .component = is_new ? order_.add_components(1) : barrier.component,
             .earlier_phases = static_cast<uint32_t>(barrier.earlier_phases + barrier.phase)};
  barrier.users.resize(order_.warp_count());
}

void Mbarriers::invalidate(const Site& site, SharedAddress address) {
  if (Mbarrier* barrier = use(site, address)) {
    check_idle(*barrier, site, "mbarrier.inval");
    barrier->is_live = false;
  }
}

void Mbarriers::fence_inits(const Site& site) {
  for (auto& [address, barrier] : barriers_) {
    barrier.init_is_fenced |= order_.issued_before(barrier.init, order_.warp_of(site));
  }
}

bool Mbarriers::check_idle(const Mbarrier& barrier, const Site& site, std::string_view instruction) {
  const WarpId warp = order_.warp_of(site);
  const Clock& clock = order_.clock(warp);
  Site user;
  for (const Mbarrier::User& other : barrier.users) {
    if (other.last_use.site.op != nullptr && !order_.issued_before(other.last_use, warp)) user = other.last_use.site;
  }
  for (const Mbarrier::Share& share : barrier.shares(barrier.phase)) {
    if (barrier.copies_in_flight != 0 && share.copied_bytes != 0 && !clock.knows(share.known_by)) user = share.site;
  }
  if (user.op == nullptr) return false;
  reporter_.report(Code::mbarrier_in_use, Level::error, site, user, [&](Finding& finding) {
    finding.message =
        fmt::format("{} runs on {} while it may still be in use", instruction, reporter_.barrier_name(barrier.address));
    finding.locations[0].label = "the barrier's life ends here";
    finding.locations[1].label = "nothing orders this use before that";
    finding.advice = {"wait for its last phase, and synchronise with every warp that uses it, first"};
  });
  return true;
}

Mbarrier* Mbarriers::use(const Site& site, SharedAddress address) {
  const auto found = barriers_.find(address);
  if (found == barriers_.end() || !found->second.is_live) return nullptr;
  Mbarrier& barrier = found->second;
  const Access access = order_.access(site, false);
  Access& last_use = barrier.users[access.warp].last_use;
  if (last_use.site.op == nullptr || last_use.site.lanes != site.lanes) check_init(barrier, access);
  last_use = access;
  return &barrier;
}

void Mbarriers::check_init(const Mbarrier& barrier, const Access& use) {
  const Access& init = barrier.init;
  const bool is_remote = init.site.cta != use.site.cta;
  const auto report = [&](Level level, std::string_view fault, std::string_view advice) {
    reporter_.report(Code::init_not_ordered, level, use.site, init.site, [&](Finding& finding) {
      finding.message = fmt::format("{} uses {}, but {}", reporter_.warp_name(use.site),
                                    reporter_.barrier_name(barrier.address), fault);
      finding.locations[0].label = "used here";
      finding.locations[1].label = "initialised here";
      finding.advice = {std::string(advice)};
    });
  };
  constexpr std::string_view kClusterFix =
      "after the init, run fence.mbarrier_init.release.cluster, then barrier.cluster.arrive and .wait in every CTA";
  if (!order_.issued_before(init, use.warp)) {
    report(Level::error, "nothing orders its initialisation first",
           is_remote ? kClusterFix : "put __syncthreads() between the init and the first use");
  } else if (is_remote && !barrier.init_is_fenced && !order_.clock(use.warp, ClockKind::released).knows(init.done)) {
    report(level_of(Practice::relaxed_between_ctas), "its initialisation was never released to the cluster",
           kClusterFix);
  }
}

void Mbarriers::check_previous_phase(Mbarrier& barrier, const Site& site, const Clock& clock, std::string_view what) {
  if (barrier.phase == 0 || knows_end(clock, barrier, barrier.phase - 1)) return;
  const Mbarrier::Phase& previous = barrier.shares(barrier.phase - 1);
  const auto unknown = std::ranges::find_if(previous, [&](const auto& share) { return !clock.knows(share.known_by); });
  reporter_.report(Code::early_arrival, Level::warning, site, unknown->site, [&](Finding& finding) {
    const uint64_t phase = barrier.phase;
    finding.message = fmt::format("{} in phase {} of {} could as well have been counted in phase {}", what, phase,
                                  reporter_.barrier_name(barrier.address), phase - 1);
    finding.locations[0].label = fmt::format("nothing orders this after the end of phase {}", phase - 1);
    finding.locations[1].label = fmt::format("phase {} needed this", phase - 1);
    finding.notes = {fmt::format("the barrier was initialised for {} a phase, at {}", counted(barrier.count, "arrival"),
                                 line_of(barrier.init.site))};
    finding.advice = {"check that the count covers everyone who arrives, and that nobody can arrive twice in a phase"};
  });
}

void Mbarriers::check_scope(const Mbarrier& barrier, const Site& site, machine::Scope scope, const Site& other) {
  if (scope != machine::Scope::cta) return;
  reporter_.report(Code::narrow_scope, level_of(Practice::cta_scope_between_ctas), site, other, [&](Finding& finding) {
    finding.message =
        fmt::format("{} links two CTAs, but is used with CTA scope", reporter_.barrier_name(barrier.address));
    finding.locations[0].label = "the scope is .cta";
    if (other.op != nullptr) finding.locations[1].label = "another CTA arrives here";
    finding.advice = {"add .cluster to the arrival and to the wait"};
  });
}

Stamp Mbarriers::issue_copy(const machine::BulkCopy& copy) {
  Mbarrier* barrier = use(copy.site, *copy.barrier);
  if (barrier == nullptr) return {};
  // A copy's completion shows that the issuer got this far, but releases none of its stores. The ISA makes no such
  // exception for st.async.
  const bool releases = copy.site.op->info.is(machine::OpClass::async_store);
  order_.signal(copy.site, barrier->gathered, releases ? Order::release : Order::weak, Scope::cluster);
  check_previous_phase(*barrier, copy.site, order_.clock(order_.warp_of(copy.site)), "a copy");
  const Stamp done = barrier->end_of(barrier->phase);
  share_of(*barrier, copy.site, done).copied_bytes += machine::CopyFootprint(copy).moved_bytes();
  ++barrier->copies_in_flight;
  return done;
}

void Mbarriers::update(const machine::MbarrierUpdate& update) {
  last_update_ = update.site;
  if (update.async != 0) {
    const auto found = barriers_.find(update.address);
    if (found == barriers_.end()) return;
    Mbarrier& barrier = found->second;
    if (const AsyncGroups::PendingCommit& commit = work_.performed_commit(); update.arrivals != 0) {
      check_previous_phase(barrier, update.site, commit.message.executed(), "a commit's arrival");
      barrier.gathered.join(commit.message);
      order_.add_completion(barrier.gathered, machine::cta_of(barrier.address), commit.access.done);
      share_of(barrier, update.site, commit.access.done).arrivals += update.arrivals;
    } else if (barrier.copies_in_flight != 0) {
      --barrier.copies_in_flight;
    }
    return;
  }

  Mbarrier* barrier = use(update.site, update.address);
  if (barrier == nullptr) return;
  const Access arrival = order_.access(update.site, false);
  const bool is_remote = machine::cta_of(update.address) != update.site.cta;
  order_.signal(update.site, barrier->gathered, update.arrivals != 0 ? update.order : Order::relaxed, update.scope);
  if (update.after_cp_async) work_.attach_cp_async(update.site, barrier->end_of(barrier->phase));
  if (is_remote) {
    barrier->remote_arrival = update.site;
    check_scope(*barrier, update.site, update.scope, {});
  }
  check_previous_phase(*barrier, update.site, order_.clock(arrival.warp), "an arrival");
  Mbarrier::Share& share = share_of(*barrier, update.site, arrival.issued());
  share.arrivals += update.arrivals;
  share.expected_bytes += update.expected_bytes;
  share.copied_bytes += update.completed_bytes;
}

void Mbarriers::end_phase(SharedAddress address) {
  Mbarrier& barrier = barriers_.at(address);
  if (barrier.copies_in_flight != 0) report_too_few_bytes(barrier);
  check_waiters(barrier);
  order_.add_completion(barrier.gathered, machine::cta_of(address), barrier.end_of(barrier.phase));
  barrier.published = barrier.gathered;
  barrier.shares(++barrier.phase).clear();
}

void Mbarriers::report_too_few_bytes(const Mbarrier& barrier) {
  Site promise = last_update_;
  Site copy;
  uint32_t expected = 0;
  uint32_t copied = 0;
  for (const Mbarrier::Share& share : barrier.shares(barrier.phase)) {
    if (share.expected_bytes != 0) promise = share.site;
    if (share.copied_bytes != 0) copy = share.site;
    expected += share.expected_bytes;
    copied += share.copied_bytes;
  }
  reporter_.report(Code::too_few_bytes, Level::error, promise, copy, [&](Finding& finding) {
    finding.message = fmt::format("phase {} of {} expects {} bytes, but its copies bring {}: it ends before they land",
                                  barrier.phase, reporter_.barrier_name(barrier.address), expected, copied);
    finding.locations[0].label = expected == 0 ? "the phase ends here" : "bytes are promised here";
    if (copy.op != nullptr) finding.locations[1].label = "a copy of that phase";
    finding.notes = {describe_bytes(barrier.shares(barrier.phase), reporter_)};
    finding.advice = {fmt::format("expect all {} bytes before the phase's last arrival", copied)};
    finding.facts = {{"expected_bytes", expected}, {"copied_bytes", copied}};
  });
}

// A wait for the phase before must come before this one ends, since that flips the parity back.
void Mbarriers::check_waiters(const Mbarrier& barrier) {
  const Mbarrier::User* late = nullptr;
  bool some_wait_holds_it_back = barrier.phase == 0;
  for (uint32_t warp = 0; warp < barrier.users.size(); ++warp) {
    const Mbarrier::User& user = barrier.users[warp];
    if (user.wait.op == nullptr || user.phases_seen != barrier.phase) continue;
    if (barrier.gathered.executed().knows({warp, user.wait_epoch})) {
      some_wait_holds_it_back = true;
    } else if (late == nullptr) {
      late = &user;
    }
  }
  if (late == nullptr) return;
  const Level level = some_wait_holds_it_back ? level_of(Practice::bystander_waits) : Level::error;
  reporter_.report(Code::phase_overrun, level, late->wait, last_update_, [&](Finding& finding) {
    finding.message = fmt::format("{} can run two phases ahead of {}, which would then miss its phase",
                                  reporter_.barrier_name(barrier.address), reporter_.warp_name(late->wait));
    finding.locations[0].label = fmt::format("waits for parity {}", late->parity);
    finding.locations[1].label = fmt::format("ends phase {} without knowing that the wait is over", barrier.phase);
    finding.notes = {"a wait sees only the parity, so one that comes two phases late blocks, perhaps for good"};
    finding.advice = {"hold the next phase back until every waiter has passed, with a second (\"empty\") barrier",
                      "or let only the warps that hold it back wait on this one"};
  });
}

void Mbarriers::wait_succeeded(const machine::MbarrierWait& wait) {
  Mbarrier* barrier = use(wait.site, wait.address);
  if (barrier == nullptr) return;
  const WarpId warp = order_.warp_of(wait.site);
  const uint64_t seen = barrier->phase;
  Mbarrier::User& user = barrier->users[warp];
  if (seen >= 2 && !knows_end(order_.clock(warp), *barrier, seen - 2)) {
    const bool others_followed = barrier->phases_waited_for.value_or(0) + 1 >= seen;
    const Site& ender = barrier->shares(seen - 2).back().site;
    reporter_.report(
        Code::phase_skipped, others_followed ? Level::warning : Level::error, wait.site, ender, [&](Finding& finding) {
          finding.message =
              fmt::format("{} waits for phase {} of {} without knowing that phase {} has ended",
                          reporter_.warp_name(wait.site), seen - 1, reporter_.barrier_name(wait.address), seen - 2);
          finding.locations[0].label = fmt::format("waits for parity {}", wait.parity);
          finding.locations[1].label = fmt::format("part of phase {}", seen - 2);
          finding.notes = {
              fmt::format("a wait sees only the parity, so during phase {} this one passes at once", seen - 2)};
          finding.advice = {"wait for every phase in turn, flipping the parity each time"};
        });
  }
  if (barrier->remote_arrival.op != nullptr) check_scope(*barrier, wait.site, wait.scope, barrier->remote_arrival);
  order_.observe(wait.site, barrier->published, wait.order, wait.scope);
  has_relaxed_waits_ |= wait.order == Order::relaxed;
  const bool is_repeat = seen == user.phases_seen && (seen == 0 || (user.wait.lanes & wait.site.lanes) != 0);
  user = {user.last_use, wait.site, user.last_use.epoch, wait.parity, seen, is_repeat};
  barrier->phases_waited_for = seen;
}

bool Mbarriers::note_suspect_wait(const Access& access, Finding& finding) const {
  const Mbarrier* suspect = nullptr;
  const auto recency = [&](const Mbarrier& barrier) {
    return std::pair(barrier.users[access.warp].wait_epoch, barrier.address);
  };
  for (const auto& [address, barrier] : barriers_) {
    const Mbarrier::User& user = barrier.users[access.warp];
    if (!user.saw_nothing_new || user.wait_epoch > access.epoch || (user.phases_seen == 0 && access.writes)) continue;
    if (suspect == nullptr || recency(barrier) > recency(*suspect)) suspect = &barrier;
  }
  if (suspect == nullptr) return false;
  const Mbarrier::User& user = suspect->users[access.warp];
  const std::string name = reporter_.barrier_name(suspect->address);
  const std::string why = user.phases_seen == 0
                              ? fmt::format("{} was fresh", name)
                              : fmt::format("the warp had already seen phase {} of {} end", user.phases_seen - 1, name);
  finding.locations.push_back(reporter_.view().locate(
      user.wait, fmt::format("passed at once with parity {}: is the parity right?", user.parity)));
  finding.notes.push_back(fmt::format("the wait at {} waited for nothing, since {}", line_of(user.wait), why));
  return true;
}

std::string describe_bytes(const Mbarrier::Phase& phase, const Reporter& reporter) {
  struct Line {
    Site site;
    uint32_t times = 0;
    uint32_t bytes = 0;
  };
  std::string text;
  for (const bool copies : {false, true}) {
    std::vector<Line> lines;
    for (const Mbarrier::Share& share : phase) {
      const uint32_t bytes = copies ? share.copied_bytes : share.expected_bytes;
      if (bytes == 0) continue;
      if (lines.empty() || line_key(lines.back().site) != line_key(share.site) ||
          lines.back().site.cta != share.site.cta || lines.back().site.warp != share.site.warp) {
        lines.push_back({share.site});
      }
      lines.back().times += share.times;
      lines.back().bytes += bytes;
    }
    if (lines.empty()) text += copies ? "no copy was issued\n" : "no bytes were promised\n";
    for (const Line& line : lines) {
      text += fmt::format("{} {} bytes{} at {} ({})\n", copies ? "copied" : "promised", line.bytes,
                          line.times == 1 ? "" : fmt::format(" in {} parts", line.times), line_of(line.site),
                          reporter.warp_name(line.site));
    }
  }
  text.pop_back();
  return text;
}

}  // namespace b200sim::check
