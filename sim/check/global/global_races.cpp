#include "sim/check/global/global_races.hpp"

#include "sim/check/order/practices.hpp"

namespace b200sim::check {
namespace {

using machine::OpClass;

bool is_atomic_update(const AccessRecord& record) { return record.access.writes && !record.is_store; }

/// Whether an atomic on the same address follows the load closely, as in a compare-and-swap loop.
bool seeds_atomic(const AccessRecord& load, const machine::Kernel& kernel) {
  constexpr ptrdiff_t kMostOpsBetween = 32;
  const machine::Op* op = load.access.site.op;
  if (!op->info.is(OpClass::load)) return false;
  const machine::Op* end = op + std::min(kMostOpsBetween, kernel.ops.data() + kernel.ops.size() - op);
  return std::any_of(op, end, [&](const machine::Op& next) {
    return next.info.is(OpClass::atomic, OpClass::exchange, OpClass::reduction) && next.src[0] == op->src[0];
  });
}

/// For accesses that are in order as far as threads go.
std::optional<GlobalVerdict> judge_proxies(const GlobalConflict& conflict, Relation& relation) {
  const Access& earlier = conflict.earlier.access;
  if (earlier.agent != Agent::thread || !earlier.writes || !uses_async_proxy(conflict.later.access.agent)) return {};
  if (conflict.overlap.later.record().reads_map) {
    if (!relation.is_fenced(ClockKind::tensormap_released, conflict))
      return GlobalVerdict{Code::missing_tensormap_fence, Level::error, {Missing::release}};
    if (!relation.is_fenced(ClockKind::tensormap_acquired, conflict))
      return GlobalVerdict{Code::missing_tensormap_fence, Level::error, {Missing::acquire}};
  } else if (!relation.is_fenced(ClockKind::global_proxy_fenced, conflict)) {
    return GlobalVerdict{Code::missing_proxy_fence, level_of(Practice::global_without_proxy_fence), {}};
  }
  return {};
}

/// A chain of signals leads from a thread's store to the later access, but it is too weak.
GlobalVerdict judge_weak_chain(const GlobalConflict& conflict, Relation& relation, MissingEdge edge) {
  const auto tolerate = [&](Code code, Practice practice) { return GlobalVerdict{code, level_of(practice), edge}; };
  const Scope distance = conflict.distance();
  if (edge.what == Missing::lanes && (distance == Scope::cta || !relation.is_released_in_each_lane(conflict)))
    return tolerate(Code::missing_syncwarp, Practice::lanes_in_step);
  if (distance != Scope::cta && relation.is_fenced(ClockKind::gpu_released, conflict)) {
    if (relation.is_fenced(ClockKind::gpu_acquired, conflict))
      return tolerate(Code::unreleased_access, Practice::fences_in_other_threads);
    const Access& later = conflict.later.access;
    const bool may_be_stale =
        conflict.overlap.was_cached && later.agent == Agent::thread && !later.writes && !later.is_strong;
    return tolerate(Code::unacquired_access,
                    may_be_stale ? Practice::reload_without_acquire : Practice::first_load_without_acquire);
  }
  if (edge.what == Missing::release) return {Code::unreleased_access, Level::error, edge};
  if (distance == Scope::cta) {
    return edge.what == Missing::acquire ? tolerate(Code::unacquired_access, Practice::unacquired_flag)
                                         : tolerate(Code::unreleased_access, Practice::relaxed_after_barrier);
  }
  const Code code = edge.what == Missing::relay ? Code::unreleased_access : Code::narrow_scope;
  return distance == Scope::cluster ? tolerate(code, Practice::global_within_cluster)
                                    : GlobalVerdict{code, Level::error, edge};
}

GlobalVerdict judge_unordered(const GlobalConflict& conflict, Relation& relation) {
  GridAccess issue = conflict.earlier;
  issue.access.done = issue.access.issued();
  if (issue.access.agent == Agent::thread || relation.missing_edge(issue, conflict).what == Missing::signal)
    return {Code::global_race, Level::error, {Missing::signal}};
  const bool replaces_map = conflict.overlap.earlier.record().reads_map &&
                            conflict.later.access.site.op->info.proxy == machine::Proxy::tensormap;
  return {Code::copy_in_flight,
          replaces_map ? level_of(Practice::tensor_map_replaced_early) : Level::error,
          {Missing::signal}};
}

}  // namespace

std::optional<GlobalVerdict> judge_global(const GlobalConflict& conflict, Relation& relation, MissingEdge edge,
                                          bool are_equal, const machine::Kernel& kernel) {
  const AccessRecord& first = conflict.overlap.earlier.record();
  const AccessRecord& second = conflict.overlap.later.record();
  const Access& earlier = conflict.earlier.access;
  if (edge.what == Missing::nothing) return judge_proxies(conflict, relation);
  if (earlier.is_strong && second.access.is_strong && std::min(first.scope, second.scope) >= conflict.distance())
    return {};
  // A write that a strong read has seen comes before all that follows the read, with no release or acquire.
  const bool is_observed =
      earlier.is_strong && earlier.writes && edge.what != Missing::signal && relation.was_observed(conflict);
  if (is_observed && !second.access.is_strong) return {};

  if (are_equal) return GlobalVerdict{Code::global_race, level_of(Practice::equal_stores), edge, true};
  if (earlier.is_strong && second.access.is_strong && (edge.what == Missing::signal || is_observed)) {
    const Level level = earlier.writes && second.access.writes ? level_of(Practice::narrow_atomics) : Level::error;
    return GlobalVerdict{Code::narrow_scope, level, {Missing::signal}};
  }
  if ((is_atomic_update(first) && seeds_atomic(second, kernel)) ||
      (is_atomic_update(second) && seeds_atomic(first, kernel)))
    return GlobalVerdict{Code::global_race, level_of(Practice::load_seeds_atomic), edge};
  if (edge.what == Missing::signal) return judge_unordered(conflict, relation);

  if (earlier.agent != Agent::thread) {
    if (edge.later_lanes == 0) return {};  // Practice::relayed_completion
    return GlobalVerdict{Code::missing_syncwarp, level_of(Practice::lanes_in_step), edge};
  }
  if (!earlier.writes) {
    return edge.what == Missing::lanes
               ? GlobalVerdict{Code::missing_syncwarp, level_of(Practice::lane_signals_for_loads), edge}
               : GlobalVerdict{Code::unreleased_access, level_of(Practice::unreleased_load), edge};
  }
  const GlobalVerdict verdict = judge_weak_chain(conflict, relation, edge);
  const std::optional<GlobalVerdict> proxies = judge_proxies(conflict, relation);
  return proxies && proxies->level < verdict.level ? proxies : verdict;
}

}  // namespace b200sim::check
