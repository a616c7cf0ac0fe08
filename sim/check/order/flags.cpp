#include "sim/check/order/flags.hpp"

namespace b200sim::check {
namespace {

using machine::MemoryAccess;
using machine::Order;

/// Far-apart words share a clock, which bounds the memory and can only hide a race. The bits that are used do not
/// depend on where the host put an allocation.
uint32_t flag_slot(const MemoryAccess& access, uint32_t lane) {
  const uint64_t address = (*access.addresses)[lane];
  return access.space == ptx::Space::shared ? 256 + address / 4 % 4096 : address % 256 / 4;
}

}  // namespace

void Flags::read(const MemoryAccess& access) {
  if (access.kind == MemoryAccess::Kind::write || clocks_.empty()) return;
  // Polling a volatile flag with no fence afterwards is everywhere, and works: a warp's loads stay in order.
  const bool acquires = !strict_ || access.order == Order::acquire || access.order == Order::acq_rel;
  const Clock* previous = nullptr;
  for (const uint32_t lane : machine::each_lane(access.site.lanes)) {
    const auto found = clocks_.find(flag_slot(access, lane));
    if (found == clocks_.end() || &found->second == previous) continue;
    previous = &found->second;
    order_.observe(access.site, *previous, acquires);
  }
}

void Flags::write(const MemoryAccess& access) {
  const bool releases = access.order == Order::release || access.order == Order::acq_rel;
  if (access.kind == MemoryAccess::Kind::read) return;
  if (!releases && !order_.has_fenced(order_.warp_of(access.site))) return;
  Clock told;
  order_.signal(access.site, told, releases);
  for (const uint32_t lane : machine::each_lane(access.site.lanes)) clocks_[flag_slot(access, lane)].join(told);
}

}  // namespace b200sim::check
