#include "sim/machine/mbarrier_unit.hpp"

#include <fmt/core.h>

#include <utility>

#include "sim/machine/memory_port.hpp"

namespace b200sim::machine {

void check_mbarrier_address(Cluster& cluster, const Site& site, SharedAddress address) {
  shared_bytes(cluster, site, address, 8, "an mbarrier");
  require_alignment(site, address, 8, "an mbarrier");
}

MbarrierState& mbarrier_at(Cluster& cluster, const Site& site, SharedAddress address) {
  const auto found = cluster.mbarriers.find(address);
  if (found != cluster.mbarriers.end()) return found->second;
  check_mbarrier_address(cluster, site, address);
  throw Fault{site,
              Code::mbarrier_not_initialized,
              fmt::format("`{}` is used as an mbarrier, but has not been initialised", cluster.shared_name(address, 8)),
              {},
              {"run mbarrier.init on it first, then synchronise every thread that will use it"}};
}

MbarrierState update_mbarrier(Cluster& cluster, MbarrierUpdate update) {
  MbarrierState& state = mbarrier_at(cluster, update.site, update.address);
  update.before = state;
  const int64_t pending_bytes = state.pending_bytes + update.expected_bytes - update.completed_bytes;
  if (std::cmp_greater(update.arrivals, state.pending)) {
    throw Fault{
        update.site,
        Code::mbarrier_overrun,
        fmt::format("`{}` gets more arrivals in one phase than the {} that it was initialised for",
                    cluster.shared_name(update.address, 8), state.expected),
        {fmt::format("phase {} already had {} of {} arrivals and was waiting for {} bytes, when {} more arrived",
                     state.phase, state.expected - state.pending, state.expected, state.pending_bytes,
                     update.arrivals)},
        {state.pending == 0 ? "if this arrival is meant for the next phase, it has run ahead: wait for the buffer to "
                              "be consumed first;\n"
                              "if that wait is there, check its parity: on a fresh barrier, a wait for 1 passes at once"
                            : "make the count in mbarrier.init match the arrivals",
         "every thread that executes an arrive counts: if one is meant to, elect it"}};
  }
  if (std::abs(pending_bytes) > kMaxMbarrierCount) {
    throw Fault{update.site, Code::mbarrier_range,
                fmt::format("the byte count of `{}` reaches {}; it must stay within {} either way",
                            cluster.shared_name(update.address, 8), pending_bytes, kMaxMbarrierCount)};
  }
  cluster.note_progress();
  cluster.notify(&Observer::on_mbarrier_update, update);
  state.pending_bytes = pending_bytes;
  state.pending -= update.arrivals;
  if (update.drop) state.expected -= update.arrivals;
  if (state.pending == 0 && state.pending_bytes == 0) {
    state.pending = state.expected;
    const uint64_t ended = state.phase++;
    cluster.notify(&Observer::on_mbarrier_phase, update.address, ended);
    cluster.retry(Wait::Kind::mbarrier, cta_of(update.address), update.address);
  }
  return update.before;
}

}  // namespace b200sim::machine
