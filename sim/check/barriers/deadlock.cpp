#include "sim/check/barriers/deadlock.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace b200sim::check {
namespace {

using machine::Wait;

/// Why one mbarrier's phase does not end. Most only wait for a warp that is itself stuck; a cause does not.
struct Stall {
  enum class Cause : uint8_t { none, arrivals, missed_phase, bytes };
  Cause cause = Cause::none;
  Site waiter;
  std::string headline;
  std::string account;
  std::string advice;
  Site culprit;
  std::string culprit_label;
};

class Explainer {
 public:
  Explainer(const Ordering& order, const Reporter& reporter, const std::vector<Wait>& waits)
      : order_(order), reporter_(reporter), waits_(waits) {}

  Stall explain(const Wait& wait, const Mbarrier& barrier, const machine::MbarrierState& state) const {
    const std::string name = reporter_.barrier_name(barrier.address);
    Stall stall{.waiter = wait.site};
    stall.account = fmt::format("{} is in phase {}, with {} of {}", name, state.phase, state.expected - state.pending,
                                counted(state.expected, "arrival"));
    add_arrivals(stall, barrier, state, name);
    add_missed_phase(stall, barrier, wait, name);
    if (state.pending_bytes != 0) add_bytes(stall, barrier, state, name);
    return stall;
  }

 private:
  /// The warps of one CTA that arrive from one source line.
  struct Arrivers {
    Site site;
    uint64_t warps = 0;
    uint32_t arrivals = 0;
  };

  static std::vector<Arrivers> arrivers(const Mbarrier::Phase& phase, const Mbarrier::Phase& except = {}) {
    std::vector<Arrivers> groups;
    for (const Mbarrier::Share& share : phase) {
      const auto same_warp = [&](const Mbarrier::Share& other) {
        return other.arrivals != 0 && other.site.cta == share.site.cta && other.site.warp == share.site.warp;
      };
      if (share.arrivals == 0 || std::ranges::any_of(except, same_warp)) continue;
      auto group = std::ranges::find_if(groups, [&](const Arrivers& other) {
        return other.site.cta == share.site.cta && line_key(other.site) == line_key(share.site);
      });
      if (group == groups.end()) group = groups.insert(group, {share.site});
      group->warps |= uint64_t{1} << share.site.warp;
      group->arrivals += share.arrivals;
    }
    return groups;
  }

  const Wait* wait_of(const Site& warp) const {
    const auto found = std::ranges::find_if(waits_, [&](const Wait& wait) {
      return wait.site.cta == warp.cta && wait.site.warp == warp.warp && (wait.site.lanes & warp.lanes) != 0;
    });
    return found == waits_.end() ? nullptr : &*found;
  }

  void add_arrivals(Stall& stall, const Mbarrier& barrier, const machine::MbarrierState& state,
                    const std::string& name) const {
    const Mbarrier::Phase& current = barrier.shares(barrier.phase);
    for (const Arrivers& group : arrivers(current)) {
      stall.account += fmt::format("\n{} from {} at {}", counted(group.arrivals, "arrival"),
                                   reporter_.warps_name(group.site.cta, group.warps), line_of(group.site));
    }
    if (state.pending == 0) return;
    if (barrier.phase == 0 && state.pending < state.expected) {
      stall.cause = Stall::Cause::arrivals;
      stall.headline = fmt::format("{} needs {} a phase and gets only {}", name, counted(state.expected, "arrival"),
                                   state.expected - state.pending);
      stall.culprit = barrier.init.site;
      stall.culprit_label = "initialised for " + counted(barrier.count, "arrival");
      stall.advice =
          "match the count to the arrivals: each thread that runs the arrive counts once, and so does a commit";
    }
    if (barrier.phase == 0) return;
    for (const Arrivers& group : arrivers(barrier.shares(barrier.phase - 1), current)) {
      const Wait* wait = wait_of(group.site);
      const std::string debtor = reporter_.warps_name(group.site.cta, group.warps);
      stall.account += fmt::format("\nowed by {} (arrived in phase {} at {}; {})", debtor, barrier.phase - 1,
                                   line_of(group.site), wait ? "now waiting at " + line_of(wait->site) : "has exited");
      if (wait != nullptr) continue;
      stall.cause = Stall::Cause::arrivals;
      stall.headline = fmt::format("{} exited without arriving in phase {} of {}", debtor, barrier.phase, name);
      stall.culprit = group.site;
      stall.culprit_label = fmt::format("the last arrival was here, in phase {}", barrier.phase - 1);
      stall.advice = "both sides must go through the same number of phases, on empty tiles too; check the first parity";
    }
  }

  void add_missed_phase(Stall& stall, const Mbarrier& barrier, const Wait& wait, const std::string& name) const {
    const WarpId warp = order_.warp_of(wait.site);
    const Mbarrier::User& user = barrier.users[warp];
    if (user.wait.op != nullptr) {
      stall.account +=
          fmt::format("\n{} last passed it with parity {}, after {}, at {}", reporter_.warp_name(wait.site),
                      user.parity, counted(user.phases_seen, "phase"), line_of(user.wait));
    }
    const bool follows_phases = user.wait.op == nullptr || user.parity != wait.value;
    if (barrier.phase < user.phases_seen + 2 || !follows_phases) return;
    if (order_.clock(warp).knows(barrier.end_of(barrier.phase - 1)) && user.wait.op == nullptr) return;
    stall.cause = Stall::Cause::missed_phase;
    stall.headline = fmt::format("{} has run two phases ahead of {}, which waits for a parity that has come and gone",
                                 name, reporter_.warp_name(wait.site));
    stall.culprit = barrier.shares(barrier.phase - 1).back().site;
    stall.culprit_label = fmt::format("part of phase {}, which flipped the parity back", barrier.phase - 1);
    stall.advice = "hold each phase back until the one before has been waited for, with a second (\"empty\") barrier";
  }

  void add_bytes(Stall& stall, const Mbarrier& barrier, const machine::MbarrierState& state,
                 const std::string& name) const {
    const Mbarrier::Phase& phase = barrier.shares(barrier.phase);
    stall.account += "\n" + describe_bytes(phase, reporter_);
    if (state.pending != 0) return;
    uint32_t expected = 0;
    uint32_t copied = 0;
    stall.culprit = barrier.init.site;
    for (const Mbarrier::Share& share : phase) {
      expected += share.expected_bytes;
      copied += share.copied_bytes;
      if (share.expected_bytes != 0) stall.culprit = share.site;
    }
    stall.cause = Stall::Cause::bytes;
    stall.headline =
        fmt::format("phase {} of {} expects {} bytes, but its copies bring {}", barrier.phase, name, expected, copied);
    stall.culprit_label = expected == 0 ? "the barrier is initialised here" : "bytes are promised here";
    stall.advice = "expect exactly what the copies bring: each whole box, in bytes, even where it leaves the tensor";
  }

  const Ordering& order_;
  const Reporter& reporter_;
  const std::vector<Wait>& waits_;
};

}  // namespace

void explain_deadlock(machine::Deadlock& deadlock, const Mbarriers& mbarriers, const Ordering& order,
                      const Reporter& reporter) {
  const Explainer explainer(order, reporter, deadlock.waits);
  std::map<SharedAddress, Stall> stalls;
  for (const Wait& wait : deadlock.waits) {
    if (wait.kind != Wait::Kind::mbarrier) continue;
    const Mbarrier* barrier = mbarriers.find(wait.object);
    const machine::MbarrierState* state = reporter.view().find_mbarrier(wait.object);
    if (barrier == nullptr || state == nullptr) continue;
    Stall stall = explainer.explain(wait, *barrier, *state);
    if (!stalls.contains(wait.object) || stall.cause > stalls[wait.object].cause)
      stalls[wait.object] = std::move(stall);
  }

  const Stall* root = nullptr;
  for (const auto& [address, stall] : stalls) {
    deadlock.mbarrier_states[address] = stall.account;
    if (stall.cause > (root == nullptr ? Stall::Cause::none : root->cause)) root = &stall;
  }
  if (root == nullptr) {
    if (!stalls.empty()) {
      deadlock.advice.emplace_back(
          "look for a dropped arrival or commit, or a wrong first parity: a fresh barrier passes a wait for 1, not for "
          "0");
    }
    return;
  }
  deadlock.cause = root->headline;
  deadlock.advice.push_back(root->advice);
  deadlock.first_waiter = root->waiter.op;
  deadlock.culprit = reporter.view().locate(root->culprit, root->culprit_label);
}

}  // namespace b200sim::check
