#include "sim/check/memory/deferred_accesses.hpp"

#include <utility>

#include "sim/machine/kernel.hpp"

namespace b200sim::check {
namespace {

using Pattern = machine::AddressRange::Pattern;

constexpr uint32_t kWordBytes = 4;
constexpr uint32_t kBytesPerMask = 64 * kWordBytes;
/// Lanes that load from anywhere in this many bytes are quicker taken to load them all.
constexpr uint32_t kShortRange = 16 * kBytesPerMask;

}  // namespace

void DeferredAccesses::reset(const machine::Launch& launch) {
  using enum machine::OpClass;
  // A barrier orders an access before neither another CTA's nor, without a proxy fence, a bulk copy's or an MMA's.
  defers_loads_ =
      launch.cluster().count() == 1 && !launch.kernel->has(bulk_copy, bulk_reduction, async_store, try_cancel);
  defers_stores_ = defers_loads_ && !launch.kernel->has(wgmma, tcgen05_mma, tmem_copy);
  has_only_threads_ = defers_stores_;
  is_shadow_used_ = false;
  words_.assign(defers_loads_ ? launch.shared_end() / kBytesPerMask + 1 : 0, {});
  drop_list();
}

bool DeferredAccesses::pass_barrier() {
  for (Words& words : words_) words.used = words.written = words.held;
  drop_list();
  return std::exchange(is_shadow_used_, false) && has_only_threads_;
}

void DeferredAccesses::drop_list() {
  if (list_.empty()) return;
  for (Words& words : words_) words.listed = 0;
  list_.clear();
  scattered_.clear();
}

template <typename Visit>
void DeferredAccesses::visit_words(uint32_t offset, uint32_t bytes, Visit visit) {
  constexpr uint64_t kAll = ~uint64_t{0};
  const uint32_t first = offset / kWordBytes;
  const uint32_t last = (offset + bytes - 1) / kWordBytes;
  uint64_t bits = kAll << first % 64;
  for (uint32_t index = first / 64; index < last / 64; ++index, bits = kAll) visit(words_[index], bits);
  visit(words_[last / 64], bits & kAll >> (63 - last % 64));
}

template <machine::MemoryAccess::Kind kind, typename ForEachPart>
bool DeferredAccesses::claim(ForEachPart for_each_part) {
  uint64_t clashes = 0;
  for_each_part([&](const Words& words, uint64_t bits) {
    clashes |= ((kind == Kind::atomic ? 0 : words.written) | (kind == Kind::read ? 0 : words.used)) & bits;
  });
  if (clashes != 0) return false;
  for_each_part([&](Words& words, uint64_t bits) {
    words.listed |= bits;
    if (kind != Kind::read) words.written |= bits;
    if (kind != Kind::atomic) words.used |= bits;
  });
  return true;
}

template <machine::MemoryAccess::Kind kind>
[[gnu::flatten]] bool DeferredAccesses::claim(const machine::MemoryAccess& event) {
  const machine::AddressRange& range = event.range;
  const auto whole_range = [&](auto visit) { visit_words(machine::offset_of(range.begin), range.bytes, visit); };
  if (range.is_one_run()) return claim<kind>(whole_range);
  // Words that are claimed without cause would turn other warps' stores away.
  const uint32_t longest = kind == Kind::write ? std::popcount(event.site.lanes) * event.bytes : kShortRange;
  if (range.bytes <= longest && claim<kind>(whole_range)) return true;
  return claim<kind>([&](auto visit) {
    for (const uint32_t lane : machine::each_lane(event.site.lanes))
      visit_words(machine::offset_of((*event.addresses)[lane]), event.bytes, visit);
  });
}

bool DeferredAccesses::defer(const machine::MemoryAccess& event, const Access& access) {
  const machine::AddressRange& range = event.range;
  const Kind kind = event.kind;
  if (!(access.writes ? defers_stores_ : defers_loads_) || access.agent != Agent::thread ||
      (access.is_strong && kind != Kind::atomic) || !range.is_known() || list_.size() >= kLongestList) {
    return false;
  }
  if (kind == Kind::read && !claim<Kind::read>(event)) return false;
  if (kind == Kind::write && !claim<Kind::write>(event)) return false;
  if (kind == Kind::atomic && !claim<Kind::atomic>(event)) return false;
  const auto place = static_cast<uint32_t>(range.is_one_run() ? range.begin : scattered_.size());
  list_.emplace_back(event.site, access.epoch, place, range.pattern, static_cast<uint8_t>(event.bytes), kind);
  if (!range.is_one_run()) std::ranges::copy(*event.addresses, scattered_.emplace_back().begin());
  return true;
}

bool DeferredAccesses::note_checked(const machine::AddressRange& range, const Access& access) {
  is_shadow_used_ = true;
  has_only_threads_ &= access.agent == Agent::thread;
  uint64_t listed = 0;
  const uint32_t offset = range.is_known() ? machine::offset_of(range.begin) : 0;
  visit_words(offset, range.is_known() ? range.bytes : words_.size() * kBytesPerMask, [&](Words& words, uint64_t bits) {
    listed |= words.listed & bits;
    words.used |= bits;
    if (access.writes) words.written |= bits;
    if (access.agent != Agent::thread) words.held |= bits;
  });
  return listed != 0 || list_.size() >= kLongestList;
}

Access DeferredAccesses::access_of(const Entry& entry) {
  const WarpId warp = entry.site.warp;  // the cluster is one CTA
  return {.site = entry.site,
          .writes = entry.kind != Kind::read,
          .is_strong = entry.kind == Kind::atomic,
          .is_collective = entry.site.op->info.is_collective,
          .warp = warp,
          .epoch = entry.epoch,
          .done = {warp, entry.epoch}};
}

machine::MemoryAccess DeferredAccesses::event_of(const Entry& entry, machine::PerLane<uint64_t>& addresses) const {
  machine::MemoryAccess event{.site = entry.site,
                              .space = ptx::Space::shared,
                              .kind = entry.kind,
                              .order = Order::weak,
                              .scope = Scope::cta,
                              .bytes = entry.lane_bytes,
                              .addresses = &addresses};
  if (entry.pattern == Pattern::scattered) {
    std::ranges::copy(scattered_[entry.place], addresses.begin());
    return event;
  }
  const uint32_t step = entry.pattern == Pattern::consecutive ? entry.lane_bytes : 0;
  const uint32_t origin = entry.place - machine::first_lane(entry.site.lanes) * step;
  for (uint32_t lane = 0; lane < machine::kWarpSize; ++lane) addresses[lane] = origin + lane * step;
  event.range = {entry.pattern, step == 0 ? entry.lane_bytes : step * std::popcount(entry.site.lanes), entry.place};
  return event;
}

}  // namespace b200sim::check
