#include "sim/check/memory/cta_lifetime.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/check/order/async_groups.hpp"
#include "sim/check/order/practices.hpp"

namespace b200sim::check {

void CtaLifetime::reset(uint32_t ctas, uint32_t threads_per_cta) { ctas_.assign(ctas, {.threads = threads_per_cta}); }

void CtaLifetime::use(uint32_t cta, const Access& access) {
  Cta& owner = ctas_[cta];
  if (owner.threads == 0) {
    report_peer(cta, access, true);
    return;
  }
  const auto same = std::ranges::find_if(owner.uses, [&](const Access& other) {
    return other.done.component == access.done.component && other.site.cta == access.site.cta;
  });
  if (same != owner.uses.end()) {
    *same = access;
    return;
  }
  owner.uses.push_back(access);
  if (access.site.cta != cta && access.agent == Agent::thread) check_started(cta, access);
}

void CtaLifetime::check_started(uint32_t cta, const Access& access) {
  for (uint32_t warp = 0; warp < order_.warps_per_cta(); ++warp) {
    if (order_.clock(access.warp)[cta * order_.warps_per_cta() + warp] != 0) return;
  }
  reporter_.report(Code::peer_not_started, Level::warning, access.site, {}, [&](Finding& finding) {
    finding.message = fmt::format("{} reaches into CTA {}, which is not known to have started", noun_of(access), cta);
    finding.locations[0].label = "touches the other CTA's shared memory";
    finding.advice = {"pass a cluster barrier first"};
  });
}

bool CtaLifetime::exit(const Site& site, const Clock& known) {
  Cta& cta = ctas_[site.cta];
  cta.threads -= std::popcount(site.lanes);
  cta.last_exit = site;
  if (cta.threads != 0) return false;
  for (const Access& access : cta.uses) {
    if (access.site.cta != site.cta) {
      if (!known.knows(access.done)) report_peer(site.cta, access, false);
    } else if (!known.knows(access.done)) {
      report_own(site, access, false);
    } else if (access.agent == Agent::bulk_store && !known.knows(AsyncGroups::written_out(access))) {
      report_own(site, access, true);
    }
  }
  return true;
}

void CtaLifetime::report_peer(uint32_t cta, const Access& access, bool has_exited) {
  const Level level = access.agent == Agent::commit ? level_of(Practice::last_commit_unawaited) : Level::error;
  reporter_.report(Code::peer_exited, level, access.site, ctas_[cta].last_exit, [&](Finding& finding) {
    finding.message = fmt::format("{} from CTA {} reaches into CTA {}, which {}", noun_of(access), access.site.cta, cta,
                                  has_exited ? "has exited" : "can exit before it is over");
    finding.locations[0].label = "touches the other CTA's shared memory";
    finding.locations[1].label = "the last thread of that CTA exits here";
    finding.advice = {
        "end the kernel with barrier.cluster.arrive and .wait, after any asynchronous work is waited for"};
  });
}

void CtaLifetime::report_own(const Site& exit, const Access& copy, bool has_read) {
  const Level level = level_of(has_read ? Practice::exit_after_read_wait : Practice::exit_during_copy);
  reporter_.report(Code::exit_in_flight, level, copy.site, exit, [&](Finding& finding) {
    std::string_view activity = copy.writes ? "writing its shared memory" : "reading its shared memory";
    if (has_read) activity = "writing global memory";
    finding.message = fmt::format("the CTA exits while {} may still be {}", noun_of(copy), activity);
    finding.locations[0].label = "issued here, and not known to be complete";
    finding.locations[1].label = "the last thread exits here";
    finding.advice = {copy.agent == Agent::bulk_store
                          ? "let the issuing thread end with cp.async.bulk.commit_group and cp.async.bulk.wait_group 0"
                          : "wait on its mbarrier before the CTA exits"};
  });
}

}  // namespace b200sim::check
