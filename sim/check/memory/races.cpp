// The levels here follow what kernels proven on the card do: see "What working kernels do" in docs/findings.md.
#include "sim/check/memory/races.hpp"

namespace b200sim::check {
namespace {

/// The pairs of tensor-core operations that one warp's issue order is enough for (PTX ISA 9.4, "Pipelined tcgen05
/// Instructions").
bool is_pipelined(const Access& earlier, const Access& later) {
  if (earlier.warp != later.warp || !is_tensor_core(later.agent)) return false;
  if (!earlier.writes) return true;
  if (earlier.agent == Agent::tmem_copy) return !later.writes;
  return later.agent == Agent::mma && later.writes && earlier.shape == later.shape;
}

bool has_generic_address(const Access& access) {
  const std::string_view opcode = access.site.op->instruction->opcode;
  return opcode.starts_with("st.") && opcode.find(".shared") == std::string_view::npos;
}

}  // namespace

void Races::judge_shared(const Conflict& conflict) {
  const Access& earlier = conflict.earlier;
  const Access& later = conflict.later;
  const Clock& clock = order_.clock(later.warp);
  if (earlier.agent == Agent::mbarrier) {
    if (later.agent != Agent::mbarrier) report_live_mbarrier(conflict);
  } else if (earlier.agent == Agent::thread) {
    judge_thread_access(conflict);
  } else if (!clock.knows(earlier.done)) {
    report_in_flight(conflict);
  } else if (const LaneMask unaware = order_.unaware_lanes(later, earlier.done)) {
    report_unaware_lanes(conflict, unaware);
  } else if (reporter_.strict() && uses_async_proxy(later.agent)) {
    if (earlier.agent == Agent::cp_async) {
      judge_proxy(conflict, clock.knows({order_.component(Plane::cp_async_fenced, earlier.warp), earlier.done.value}));
    } else if (earlier.agent == Agent::bulk_load && later.agent == Agent::mma && earlier.site.cta != later.site.cta) {
      judge_proxy(conflict, order_.at_proxy_fence(later.warp).knows(earlier.done));
    }
  }
}

void Races::judge_thread_access(const Conflict& conflict) {
  const Access& earlier = conflict.earlier;
  const Access& later = conflict.later;
  const Clock& clock = order_.clock(later.warp);
  if (!order_.issued_before(earlier, later.warp)) {
    report_unordered(conflict);
    return;
  }
  if (earlier.warp != later.warp && !clock.knows(earlier.done)) {
    const bool is_common = !earlier.writes || earlier.site.cta != later.site.cta;
    report_unreleased(conflict, is_common ? Level::strict : Level::error);
  }
  if (uses_async_proxy(later.agent)) {
    const bool is_fenced = clock.knows(order_.stamp(Plane::proxy_fenced, earlier));
    judge_proxy(conflict, is_fenced);
    if (!is_fenced) return;
  }
  if (earlier.warp != later.warp) {
    const LaneMask unaware = order_.unaware_lanes(later, order_.stamp(Plane::executed, earlier));
    if (unaware != 0) report_unaware_lanes(conflict, unaware);
  }
  judge_lanes(conflict, earlier.writes ? Level::warning : Level::strict);
}

void Races::judge_proxy(const Conflict& conflict, bool is_fenced) {
  const Access& earlier = conflict.earlier;
  const Access& later = conflict.later;
  LaneMask unfenced = 0;
  if (is_fenced) {
    if (earlier.agent != Agent::thread) return;
    unfenced = order_.unfenced_lanes(earlier, later.warp) & ~order_.silent_lanes(earlier, later);
    if (unfenced == 0) return;
  }
  Level level = Level::error;
  if (earlier.agent != Agent::thread) {
    level = Level::strict;
  } else if (later.writes || has_generic_address(earlier)) {
    level = Level::warning;
  }
  report_proxy(conflict, level, unfenced);
}

void Races::judge_lanes(const Conflict& conflict, Level level) {
  if (level == Level::strict && !reporter_.strict()) return;
  if (const LaneMask silent = order_.silent_lanes(conflict.earlier, conflict.later))
    report_lanes(conflict, level, silent);
}

void Races::judge_tmem(const Conflict& conflict) {
  const Access& earlier = conflict.earlier;
  if (!is_tensor_core(earlier.agent)) {
    judge_load_store(conflict);
  } else if (is_pipelined(earlier, conflict.later)) {
    return;
  } else if (!order_.clock(conflict.later.warp).knows(earlier.done)) {
    report_in_flight(conflict);
  } else {
    judge_fence_after(conflict, earlier.done);
  }
}

void Races::judge_load_store(const Conflict& conflict) {
  const Access& earlier = conflict.earlier;
  const Access& later = conflict.later;
  const Clock& clock = order_.clock(later.warp);
  const bool same_warp = earlier.warp == later.warp;
  const bool by_load_store = later.agent == Agent::tmem_load_store;
  if (same_warp && by_load_store) return;
  if (!order_.issued_before(earlier, later.warp)) {
    report_unordered(conflict);
    return;
  }

  if (!clock.knows(earlier.done)) {
    const Level window = later.agent == Agent::tmem_free ? Level::strict : Level::warning;
    if (earlier.writes) {
      if (!later.writes && by_load_store) {
        report_unwaited(conflict, Level::strict);
      } else {
        report_unwaited(conflict, by_load_store || conflict.loaded_since ? window : Level::error);
      }
    } else if (clock.knows({order_.component(Plane::tmem_load_used, earlier.warp), earlier.done.value})) {
      report_unwaited(conflict, Level::strict);
    } else {
      const bool is_direct = same_warp || clock.knows(order_.stamp(Plane::signalled, earlier));
      report_unwaited(conflict, is_direct && !by_load_store ? Level::error : window);
    }
  }

  if (same_warp || !reporter_.strict() || later.agent == Agent::tmem_free) return;
  if (!clock.knows(order_.stamp(Plane::tcgen05_fenced, earlier))) report_tcgen05_fence(conflict, true);
  judge_fence_after(conflict, order_.stamp(Plane::executed, earlier));
  judge_lanes(conflict, Level::strict);
}

void Races::judge_fence_after(const Conflict& conflict, Stamp needed) {
  const WarpId warp = conflict.later.warp;
  if (!reporter_.strict() || conflict.later.agent == Agent::tmem_free) return;
  if (order_.at_tcgen05_fence(warp).knows(needed)) return;
  report_tcgen05_fence(conflict, false);
  // As if it were mended, so that only the first instruction after the wait is blamed.
  order_.at_tcgen05_fence(warp) = order_.clock(warp);
}

}  // namespace b200sim::check
