// The words for what races.cpp finds.
#include <fmt/core.h>

#include "sim/check/memory/races.hpp"
#include "sim/check/order/practices.hpp"

namespace b200sim::check {
namespace {

std::string_view does(const Access& access) {
  if (access.agent == Agent::tmem_free) return "frees";
  return access.writes ? "writes" : "reads";
}

std::string_view did(const Access& access) { return access.writes ? "wrote" : "read"; }

std::string earlier_noun(const Conflict& conflict) {
  const std::string_view noun = noun_of(conflict.earlier);
  return noun == noun_of(conflict.later) ? "an earlier one" : std::string(noun);
}

std::string lanes_name(LaneMask lanes) {
  return (std::has_single_bit(lanes) ? "lane " : "lanes ") + machine::describe_bits(lanes);
}

}  // namespace

std::string Races::place(const Conflict& conflict) const {
  if (!conflict.in_tmem) return reporter_.shared_name(machine::shared_address(conflict.cta, conflict.position));
  const std::string column = fmt::format("TMEM column {}", conflict.position);
  return reporter_.view().launch().cluster().count() == 1 ? column : fmt::format("{} of CTA {}", column, conflict.cta);
}

/// `describe` goes on from a message that says what the later access does, and to what.
template <typename Describe>
void Races::report(Code code, Level level, const Conflict& conflict, Describe describe) {
  const Access& earlier = conflict.earlier;
  const Access& later = conflict.later;
  const Code applied = later.agent == Agent::tmem_free && level == Level::error ? Code::free_in_use : code;
  reporter_.report(applied, level, later.site, earlier.site, [&](Finding& finding) {
    finding.message = fmt::format("{} {} {}", noun_of(later), does(later), place(conflict));
    finding.locations[0].label = fmt::format("{} it", does(later));
    finding.locations[1].label = fmt::format("{} it first", does(earlier));
    if (conflict.in_tmem) {
      finding.memory = kTensorMemory;
      finding.facts["column"] = conflict.position;
      finding.facts["lane"] = conflict.tmem_lane;
    } else {
      finding.memory = reporter_.variable_at(conflict.position);
      finding.facts["shared_offset"] = conflict.position;
    }
    describe(finding);
    if ((info(applied).is & diagnostics::kHandOff) != 0 && !mbarriers_.note_suspect_wait(later, finding)) {
      mbarriers_.note_suspect_wait(earlier, finding);
    }
  });
}

void Races::report_unordered(const Conflict& conflict) {
  const Access& earlier = conflict.earlier;
  const Access& later = conflict.later;
  const bool among_threads = later.agent == Agent::thread;
  report(among_threads ? Code::data_race : Code::missing_hand_off, Level::error, conflict, [&](Finding& finding) {
    const std::string first = reporter_.warp_name(earlier.site);
    const std::string second = reporter_.warp_name(later.site);
    finding.message += fmt::format(" with nothing to order it after {} by {}", noun_of(earlier), first);
    finding.notes = {fmt::format("no barrier, mbarrier or flag leads from {} after {} to {}, so either may come first",
                                 first, definite_noun_of(earlier), second)};
    if (among_threads || later.agent == Agent::tmem_free) {
      const bool is_local = earlier.site.cta == later.site.cta;
      finding.advice = {fmt::format("put {} between the two, or hand over through an mbarrier",
                                    is_local ? "__syncthreads()" : "a cluster barrier")};
      return;
    }
    // Which of the two was meant to come first is not known, so the advice covers both.
    finding.advice = {
        fmt::format("if {} is meant to come first: let {} arrive on a barrier after it, and {} wait there",
                    definite_noun_of(earlier), first, second)};
    if (const Mbarrier* barrier = mbarriers_.find_by_component(later.done.component)) {
      finding.advice.push_back(fmt::format("if {} is: let {} wait on {} first ({})", definite_noun_of(later), first,
                                           reporter_.barrier_name(barrier->address),
                                           describe_last_wait(*barrier, earlier)));
    } else {
      finding.advice.push_back(fmt::format("if {} is: let {} wait for its completion", definite_noun_of(later), first));
    }
    finding.advice.emplace_back("if that wait is there, check its parity and the barrier's count");
  });
}

void Races::report_equal_stores(const Conflict& conflict) {
  report(Code::data_race, level_of(Practice::equal_stores), conflict, [&](Finding& finding) {
    finding.message += fmt::format(" with nothing to order it after {}'s store of the same bytes",
                                   reporter_.warp_name(conflict.earlier.site));
    finding.advice = {"let one thread store them"};
  });
}

std::string Races::describe_last_wait(const Mbarrier& barrier, const Access& waiter) const {
  const Mbarrier::User& user = barrier.users[waiter.warp];
  const std::string warp = reporter_.warp_name(waiter.site);
  if (user.wait.op == nullptr) return warp + " has never waited on that barrier";
  return fmt::format("{} last waited on it at {}, with parity {}, which {}", warp, line_of(user.wait), user.parity,
                     user.phases_seen == 0 ? "passes at once on a fresh barrier"
                                           : fmt::format("saw phase {} end", user.phases_seen - 1));
}

/// Says how the earlier access's completion could have been learnt.
void Races::explain_completion(const Conflict& conflict, Finding& finding) const {
  const Access& earlier = conflict.earlier;
  if (const Mbarrier* barrier = mbarriers_.find_by_component(earlier.done.component)) {
    const std::string name = reporter_.barrier_name(barrier->address);
    const uint32_t phase = earlier.done.value - 1 - std::min(barrier->earlier_phases, earlier.done.value - 1);
    finding.notes = {fmt::format("the copy completes phase {} of {}", phase, name),
                     describe_last_wait(*barrier, conflict.later)};
    finding.advice = {fmt::format("wait on {} with parity {} first", name, phase % 2)};
    return;
  }
  if (!is_tensor_core(earlier.agent)) {
    explain_group(conflict, finding);
    return;
  }
  const std::vector<AsyncGroups::Group> groups = work_.groups_covering(earlier);
  if (groups.empty()) {
    finding.notes = {
        fmt::format("the thread that issued {} has run no tcgen05.commit since", definite_noun_of(earlier))};
    finding.advice = {"let that same thread commit to an mbarrier, and wait on it first; no fence waits for an MMA"};
    return;
  }
  const std::string name = reporter_.barrier_name(groups.front().barrier);
  finding.notes = {
      fmt::format("the first commit that covers it, at {}, arrives on {}", line_of(groups.front().site), name)};
  finding.advice = {"wait for the arrival of that commit, or of a later one, first"};
  if (const Mbarrier* barrier = mbarriers_.find(groups.front().barrier)) {
    finding.notes.push_back(describe_last_wait(*barrier, conflict.later));
    // A producer's first wait is meant to pass at once, so the MMA may be the one that came too early.
    const Mbarrier::User& user = barrier->users[conflict.later.warp];
    if (conflict.later.agent == Agent::bulk_load && user.wait.op != nullptr && user.phases_seen == 0) {
      finding.advice.emplace_back(
          "if this is the buffer's first fill, the MMA is early: let it wait on the copy's mbarrier");
    }
  }
}

/// The same for work that completes in groups.
void Races::explain_group(const Conflict& conflict, Finding& finding) const {
  constexpr uint32_t kWarpgroupWarps = 4;
  const Access& earlier = conflict.earlier;
  const Access& later = conflict.later;
  const bool is_wgmma = earlier.agent == Agent::wgmma;
  std::string_view family = "cp.async.bulk";
  if (earlier.agent != Agent::bulk_store) family = is_wgmma ? "wgmma" : "cp.async";
  const std::string wait = fmt::format("{}.wait_group{}", family, earlier.agent == Agent::bulk_store ? ".read" : "");
  const std::vector<AsyncGroups::Group> groups = work_.groups_covering(earlier);

  const AsyncGroups::CpAsyncCompletion* next =
      earlier.agent == Agent::cp_async ? work_.next_completion(earlier) : nullptr;
  if (next != nullptr && (next->site.lanes & earlier.site.lanes) == 0) {
    finding.locations.push_back(
        reporter_.view().locate(next->site, fmt::format("covers only {}", lanes_name(next->site.lanes))));
    finding.notes = {fmt::format("the copy is {}'s, and a wait covers only its own thread's copies",
                                 lanes_name(earlier.site.lanes))};
    finding.advice = {"let every lane that copies commit the same groups, and wait"};
    return;
  }
  const uint32_t unit = is_wgmma ? kWarpgroupWarps : 1;
  const bool is_own = earlier.site.cta == later.site.cta && earlier.site.warp / unit == later.site.warp / unit;
  if (!is_own) {
    // Whether the other warp has got as far as its wait depends on the schedule, so this does not say.
    const std::string_view other = is_wgmma ? "warpgroup" : "warp";
    finding.notes = {fmt::format("{} is another {}'s, and a wait covers only the groups of the threads that run it",
                                 definite_noun_of(earlier), other)};
    finding.advice = {fmt::format("put a barrier between that {}'s {} and this access", other, wait),
                      fmt::format("if the barrier is there, check that a {}.commit_group and the wait's count cover {}",
                                  family, definite_noun_of(earlier))};
    return;
  }
  if (groups.empty()) {
    finding.notes = {
        fmt::format("no {}.commit_group of its thread has put it in a group, so no wait covers it", family)};
  } else {
    finding.notes = {fmt::format(
        "its group was committed at {}, with {} after it; wait_group N covers it only if N is no more than that",
        line_of(groups.front().site), counted(groups.size() - 1, "newer group"))};
  }
  const bool is_joint = is_joint_store(earlier);
  if (is_joint) finding.notes.push_back(lanes_name(earlier.site.lanes) + " all issued it, and each has its own groups");
  finding.advice = {
      fmt::format("let {} issuing thread run {}.commit_group and {} first", is_joint ? "every" : "the", family, wait)};
}

void Races::report_in_flight(const Conflict& conflict) {
  const Access& earlier = conflict.earlier;
  const bool is_copy = !is_tensor_core(earlier.agent) && earlier.agent != Agent::wgmma;
  const bool overlaps = conflict.in_tmem && is_tensor_core(conflict.later.agent);
  const Code broken = is_copy ? Code::copy_in_flight : Code::mma_in_flight;
  const bool accumulates_onto_copy = overlaps && earlier.agent == Agent::tmem_copy &&
                                     conflict.later.agent == Agent::mma && earlier.warp == conflict.later.warp;
  const Level level = accumulates_onto_copy ? level_of(Practice::copy_into_accumulator) : Level::error;
  report(overlaps ? Code::overlapping_mmas : broken, level, conflict, [&](Finding& finding) {
    finding.message +=
        fmt::format(" while {} may still be {} it", earlier_noun(conflict), earlier.writes ? "writing" : "reading");
    finding.locations[1].label = "issued here, and not known to be complete";
    explain_completion(conflict, finding);
    if (overlaps) {
      finding.notes.emplace_back(
          "issue order is enough only within one warp: for the same accumulator and shape, or to overwrite an A "
          "operand");
    }
  });
}

void Races::report_weak_signal(const Conflict& conflict, Level level, Missing missing) {
  report(missing == Missing::scope ? Code::narrow_scope : Code::unreleased_access, level, conflict,
         [&](Finding& finding) {
           finding.message +=
               fmt::format(" after {} {} it, but ", reporter_.warp_name(conflict.earlier.site), did(conflict.earlier));
           if (missing == Missing::scope) {
             finding.message += "the scope of the hand-off does not include both";
             finding.advice = {"add .cluster to the release and to the acquire"};
           } else if (missing == Missing::acquire) {
             finding.message += "the signal between them is not acquired";
             finding.notes = {
                 "a .relaxed wait or a volatile load orders no memory, and neither does a fence.release after it"};
             finding.advice = {"use .acquire on the wait, or run an acquire fence after it"};
           } else {
             finding.message += "the signal between them orders no memory";
             finding.notes = {
                 "a relaxed signal orders none unless a release fence comes first, and a copy's completion covers "
                 "that copy alone"};
             finding.advice = {
                 "use .release on the signal and .acquire on the wait, or a release fence before the one and an "
                 "acquire fence after the other"};
           }
         });
}

void Races::report_proxy(const Conflict& conflict, Level level, LaneMask unfenced) {
  const Access& earlier = conflict.earlier;
  report(Code::missing_proxy_fence, level, conflict, [&](Finding& finding) {
    finding.message +=
        fmt::format(" after {} {} it, with no fence.proxy.async between them", noun_of(earlier), did(earlier));
    if (earlier.agent == Agent::bulk_load) {
      finding.notes = {"the copy was issued by the other CTA, and one proxy keeps its order only within a CTA"};
      finding.advice = {"run fence.proxy.async after the wait, before the MMA"};
      return;
    }
    finding.locations[0].label += " through the async proxy";
    finding.locations[1].label += ", through the generic proxy";
    finding.notes = {unfenced == 0 ? "a barrier orders threads, but not the two proxies"
                                   : fmt::format("other lanes of that warp fenced, but not {}", lanes_name(unfenced))};
    finding.advice = {
        fmt::format("let every thread that {} it run fence.proxy.async afterwards, before it signals", does(earlier))};
  });
}

void Races::report_lanes(const Conflict& conflict, Level level, MissingEdge edge) {
  report(Code::missing_syncwarp, level, conflict, [&](Finding& finding) {
    if (edge.later_lanes != 0) {
      finding.message += fmt::format(" in {}, but it was another lane that waited for {}", lanes_name(edge.later_lanes),
                                     definite_noun_of(conflict.earlier));
      finding.notes = {"the lanes of a warp need not run in step"};
      finding.advice = {"put __syncwarp() after the one lane's wait, or let every lane wait"};
      return;
    }
    finding.message +=
        fmt::format(" after {} of {} {} it, with no __syncwarp() between them", lanes_name(edge.earlier_lanes),
                    reporter_.warp_name(conflict.earlier.site), did(conflict.earlier));
    const bool same_warp = conflict.earlier.warp == conflict.later.warp;
    finding.notes = {same_warp ? "the lanes of a warp need not run in step"
                               : "another lane signalled for the warp, and the lanes of a warp need not run in step"};
    finding.advice = {same_warp ? "put __syncwarp() between the two"
                                : "put __syncwarp() before the one lane's arrival"};
  });
}

void Races::report_unwaited(const Conflict& conflict, Level level) {
  const Access& earlier = conflict.earlier;
  report(earlier.writes ? Code::missing_wait_st : Code::missing_wait_ld, level, conflict, [&](Finding& finding) {
    const std::string_view wait = earlier.writes ? "tcgen05.wait::st" : "tcgen05.wait::ld";
    finding.message += fmt::format(" after {} that no {} has completed", noun_of(earlier), wait);
    finding.locations[1].label = "issued here, and not waited for";
    finding.notes = {"neither a barrier nor a tcgen05.fence waits for it"};
    if (level == Level::warning)
      finding.notes.emplace_back("the window is real, but so short that working kernels leave it");
    finding.advice = {fmt::format("run {} in {} {}", wait, reporter_.warp_name(earlier.site),
                                  earlier.warp == conflict.later.warp ? "between the two" : "before it signals")};
  });
}

void Races::report_tcgen05_fence(const Conflict& conflict, bool before) {
  report(before ? Code::missing_fence_before : Code::missing_fence_after, level_of(Practice::no_tcgen05_fence),
         conflict, [&](Finding& finding) {
           const std::string_view fence =
               before ? "tcgen05.fence::before_thread_sync" : "tcgen05.fence::after_thread_sync";
           finding.message += fmt::format(" after {}, with no {} between them", noun_of(conflict.earlier), fence);
           finding.advice = {
               before ? fmt::format("run {} in {} before it signals", fence, reporter_.warp_name(conflict.earlier.site))
                      : fmt::format("run {} in {} after its wait", fence, reporter_.warp_name(conflict.later.site))};
         });
}

void Races::report_live_mbarrier(const Conflict& conflict) {
  report(Code::live_mbarrier, conflict.later.writes ? Level::error : Level::warning, conflict, [&](Finding& finding) {
    finding.message += ", which holds a live mbarrier";
    finding.locations[1].label = "the mbarrier is initialised here";
    finding.advice = {"keep the buffer clear of the barrier, or run mbarrier.inval before its bytes are reused"};
  });
}

}  // namespace b200sim::check
