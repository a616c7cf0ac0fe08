#include "sim/check/memory/departures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/check/order/async_work.hpp"

namespace b200sim::check {

void Departures::reset(uint32_t ctas, uint32_t threads_per_cta) { ctas_.assign(ctas, {.threads = threads_per_cta}); }

void Departures::visit(uint32_t cta, const Access& access) {
  Cta& host = ctas_[cta];
  if (host.threads == 0) {
    report_peer(cta, access, true);
    return;
  }
  Access visit = access;
  if (access.agent == Agent::thread) visit.done = order_.stamp(Plane::executed, access);
  const auto same = std::ranges::find_if(host.visits, [&](const Access& other) {
    return other.done.component == visit.done.component && other.site.cta == visit.site.cta;
  });
  if (same != host.visits.end()) {
    *same = visit;
    return;
  }
  host.visits.push_back(visit);
  if (access.site.cta != cta && access.agent == Agent::thread) check_started(cta, access);
}

void Departures::check_started(uint32_t cta, const Access& access) {
  for (uint32_t warp = 0; warp < order_.warps_per_cta(); ++warp) {
    if (order_.clock(access.warp)[order_.component(Plane::executed, cta * order_.warps_per_cta() + warp)] != 0) return;
  }
  reporter_.report(Code::peer_not_started, Level::warning, access.site, {}, [&](Finding& finding) {
    finding.message = fmt::format("{} reaches into CTA {}, which is not known to have started", noun_of(access), cta);
    finding.locations[0].label = "touches the other CTA's shared memory";
    finding.advice = {"pass a cluster barrier first"};
  });
}

bool Departures::exit(const Site& site, const Clock& known) {
  Cta& cta = ctas_[site.cta];
  cta.threads -= std::popcount(site.lanes);
  cta.last_exit = site;
  if (cta.threads != 0) return false;
  for (const Access& visit : cta.visits) {
    if (visit.site.cta != site.cta) {
      if (!known.knows(visit.done)) report_peer(site.cta, visit, false);
    } else if (!known.knows(visit.done)) {
      report_own(site, visit, false);
    } else if (visit.agent == Agent::bulk_store && !known.knows(AsyncWork::written_out(visit))) {
      report_own(site, visit, true);
    }
  }
  return true;
}

void Departures::report_peer(uint32_t cta, const Access& access, bool has_exited) {
  reporter_.report(Code::peer_exited, Level::error, access.site, ctas_[cta].last_exit, [&](Finding& finding) {
    finding.message = fmt::format("{} from CTA {} reaches into CTA {}, which {}", noun_of(access), access.site.cta, cta,
                                  has_exited ? "has exited" : "can exit before it is over");
    finding.locations[0].label = "touches the other CTA's shared memory";
    finding.locations[1].label = "the last thread of that CTA exits here";
    finding.advice = {
        "end the kernel with barrier.cluster.arrive and .wait, after any asynchronous work is waited for"};
  });
}

void Departures::report_own(const Site& exit, const Access& copy, bool has_read) {
  reporter_.report(
      Code::exit_in_flight, has_read ? Level::strict : Level::warning, copy.site, exit, [&](Finding& finding) {
        std::string_view activity = copy.writes ? "writing its shared memory" : "reading its shared memory";
        if (has_read) activity = "writing global memory";
        finding.message = fmt::format("the CTA exits while {} may still be {}", noun_of(copy), activity);
        finding.locations[0].label = "issued here, and not known to be complete";
        finding.locations[1].label = "the last thread exits here";
        finding.advice = {
            copy.agent == Agent::bulk_store
                ? "let the issuing thread end with cp.async.bulk.commit_group and cp.async.bulk.wait_group 0"
                : "wait on its mbarrier before the CTA exits"};
      });
}

}  // namespace b200sim::check
