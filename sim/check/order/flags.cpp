#include "sim/check/order/flags.hpp"

#include <utility>

namespace b200sim::check {
namespace {

using machine::MemoryAccess;

/// Relaxed writes with no fence before them order nothing. They are followed only to word the report, so a cluster
/// that makes very many, as a histogram does, is followed for this many.
constexpr uint32_t kMostBareSignals = 4096;

uint64_t flag_key(ptx::Space space, uint64_t address) {
  return space == ptx::Space::shared ? machine::kSharedWindow + address : address;
}

/// Sums of floats are data.
bool is_float_sum(const MemoryAccess& access) {
  using enum ptx::Type;
  return access.kind == MemoryAccess::Kind::atomic && access.order == Order::relaxed &&
         access.site.op->info.has_type(f16, f16x2, bf16, bf16x2, f32, f64);
}

/// The lanes whose value equals that of the first of them.
template <typename T>
LaneMask lanes_like_first(LaneMask lanes, const machine::PerLane<T>& values) {
  LaneMask same = 0;
  for (const uint32_t lane : machine::each_lane(lanes))
    same |= values[lane] == values[machine::first_lane(lanes)] ? machine::lane_bit(lane) : 0;
  return same;
}

ClockKind strength_of(bool acquired, Scope scope) {
  if (!acquired) return ClockKind::released;
  return scope == Scope::gpu ? ClockKind::exact : ClockKind::relayed;
}

}  // namespace

bool reads_flag(const MemoryAccess& access, const machine::Kernel& kernel) {
  const machine::Op& op = *access.site.op;
  if (access.kind != MemoryAccess::Kind::atomic) return access.kind == MemoryAccess::Kind::read;
  if (op.dst_count == 0 || acquires(access.order)) return op.dst_count != 0;
  const uint32_t index = &op - kernel.ops.data();
  const machine::BasicBlock& block = *std::ranges::upper_bound(kernel.blocks, index, {}, &machine::BasicBlock::end);
  return std::ranges::any_of(op.destinations(), [&](machine::Slot result) {
    for (const machine::Op& next : std::span(&op + 1, block.end - index - 1)) {
      if (next.guard == result || std::ranges::count(next.sources(), result) != 0) return true;
      if (next.guard == machine::kNoSlot && std::ranges::count(next.destinations(), result) != 0) return false;
    }
    return std::ranges::binary_search(block.live_out, result);
  });
}

void Flags::reset(ClusterId cluster) {
  cluster_ = cluster;
  if (!flags_.empty()) flags_ = {};
  has_shared_flags_ = false;
  bare_signals_ = 0;
  warps_.clear();
  last_receipts_.clear();
  newest_version_ = 0;
  pasts_.clear();
}

Flags::Message Flags::message_in(const Flag& flag, uint64_t address) {
  return flag.version == 0 || grid_->holds(address, flag.version) ? flag.message : nullptr;
}

void Flags::read(const MemoryAccess& access) {
  if (is_float_sum(access)) return;
  if (access.space == ptx::Space::global && grid_ != nullptr) read_from_grid(access);
  if (flags_.empty() || (access.space == ptx::Space::shared && !has_shared_flags_)) return;
  machine::PerLane<const Channel*> messages{};
  for (const uint32_t lane : machine::each_lane(access.site.lanes)) {
    const auto found = flags_.find(flag_key(access.space, (*access.addresses)[lane]));
    if (found == flags_.end()) continue;
    found->second.is_observed = true;
    messages[lane] = message_in(found->second, found->first).get();
  }
  Site site = access.site;
  for (LaneMask rest = site.lanes; rest != 0; rest &= ~site.lanes) {
    site.lanes = lanes_like_first(rest, messages);
    if (const Channel* message = messages[machine::first_lane(rest)])
      order_.observe(site, *message, access.order, access.scope);
  }
}

void Flags::read_from_grid(const MemoryAccess& access) {
  machine::PerLane<Version> versions{};
  if (!grid_->find_versions(access.site.lanes, *access.addresses, versions)) return;
  warps_.resize(order_.warp_count());
  const WarpId warp = order_.warp_of(access.site);
  WarpState& state = warps_[warp];
  GridOrder::Receipt receipt{.warp = warp, .strength = strength_of(acquires(access.order), access.scope)};
  for (LaneMask rest = access.site.lanes; rest != 0; rest &= ~receipt.lanes) {
    receipt.lanes = lanes_like_first(rest, versions);
    receipt.version = versions[machine::first_lane(rest)];
    const bool is_repeat = receipt.version == state.latest.version && receipt.lanes == state.latest.lanes &&
                           receipt.strength == state.latest.strength;
    if (receipt.version == 0 || is_repeat) continue;
    if (receipt.epoch == 0) receipt.epoch = order_.observe_grid(access.site, access.order, access.scope);
    add_receipt(receipt);
    if (!acquires(access.order)) state.unacquired.push_back({receipt.version, receipt.lanes, access.scope});
  }
}

void Flags::add_receipt(const GridOrder::Receipt& receipt) {
  WarpState& state = warps_[receipt.warp];
  state.latest = receipt;
  state.receipts = grid_->receive(cluster_, receipt);
  newest_version_ = std::max(newest_version_, receipt.version);
  auto last = std::ranges::lower_bound(last_receipts_, Component{receipt.warp}, {}, &Stamp::component);
  if (last == last_receipts_.end() || last->component != receipt.warp) last = last_receipts_.insert(last, Stamp{});
  *last = {receipt.warp, receipt.epoch};
}

void Flags::fence(const machine::Fence& fence) {
  if (warps_.empty() || fence.kind != machine::Fence::Kind::memory || !acquires(fence.order)) return;
  const WarpId warp = order_.warp_of(fence.site);
  const uint32_t epoch = order_.access(fence.site, false).epoch - 1;
  std::vector<Unacquired>& reads = warps_[warp].unacquired;
  for (Unacquired& read : reads) {
    const LaneMask lanes = read.lanes & fence.site.lanes;
    if (lanes == 0 || (read.is_narrowly_acquired && fence.scope != Scope::gpu)) continue;
    add_receipt({warp, lanes, epoch, read.version, strength_of(true, std::min(read.scope, fence.scope))});
    read.is_narrowly_acquired |= lanes == read.lanes;
    if (fence.scope == Scope::gpu) read.lanes &= ~lanes;
  }
  std::erase_if(reads, [](const Unacquired& read) { return read.lanes == 0; });
}

bool Flags::is_worth_following(const MemoryAccess& access) {
  if (releases(access.order) || order_.has_fenced(order_.warp_of(access.site))) return true;
  const auto flag = flags_.find(flag_key(access.space, (*access.addresses)[machine::first_lane(access.site.lanes)]));
  if (flag != flags_.end() && is_same_thread(flag->second.releaser, access.site)) return true;
  return access.space == ptx::Space::global &&
         lanes_like_first(access.site.lanes, *access.addresses) == access.site.lanes &&
         bare_signals_++ < kMostBareSignals;
}

void Flags::write(const MemoryAccess& access) {
  if (is_float_sum(access)) return;
  const bool is_atomic = access.kind == MemoryAccess::Kind::atomic;
  const bool reaches_grid = access.space == ptx::Space::global && grid_ != nullptr;
  const auto& addresses = *access.addresses;
  if (!is_worth_following(access)) {
    if (is_atomic) return;
    for (const uint32_t lane : machine::each_lane(flags_.empty() ? 0 : access.site.lanes))
      flags_.erase(flag_key(access.space, addresses[lane]));
    if (reaches_grid) grid_->overwrite(access.site.lanes, addresses);
    return;
  }

  has_shared_flags_ |= access.space == ptx::Space::shared;
  const auto sent = std::make_shared<Channel>();
  order_.signal(access.site, *sent, access.order, access.scope);
  Message last_kept;
  Message last_joined = sent;
  for (const uint32_t lane : machine::each_lane(access.site.lanes)) {
    Flag& flag = flags_[flag_key(access.space, addresses[lane])];
    if (flag.message == last_joined) continue;
    // An atomic passes on what the flag held. A store replaces it.
    Message kept = is_atomic ? message_in(flag, addresses[lane]) : nullptr;
    if (!is_atomic && !releases(access.order) && is_same_thread(flag.releaser, access.site)) kept = flag.released;
    if (kept != last_kept) {
      const auto joined = std::make_shared<Channel>(*sent);
      if (kept) joined->join(*kept);
      last_kept = kept;
      last_joined = joined;
    }
    flag.message = last_joined;
    if (!releases(access.order)) continue;
    flag.released = sent;
    flag.releaser = access.site;
  }
  if (!reaches_grid) return;
  grid_->send({cluster_, access.site, order_.signal_grid(access.site, access.order, access.scope), access.bytes,
               releases(access.order), is_atomic},
              addresses);
  machine::PerLane<Version> versions{};
  grid_->find_versions(access.site.lanes, addresses, versions);
  for (const uint32_t lane : machine::each_lane(access.site.lanes)) flags_[addresses[lane]].version = versions[lane];
}

bool Flags::was_observed(ptx::Space space, uint64_t address) const {
  const auto found = flags_.find(flag_key(space, address));
  return found != flags_.end() && found->second.is_observed;
}

const GridPast* Flags::past(const Site& site) {
  if (last_receipts_.empty()) return nullptr;
  const WarpId warp = order_.warp_of(site);
  WarpState& state = warps_[warp];
  if (state.past_revision == order_.revision(warp) && state.past_lanes == site.lanes) return state.past;
  state.past_revision = order_.revision(warp);
  state.past_lanes = site.lanes;
  order_.frontier(site, last_receipts_, scratch_);
  if (scratch_.entries.empty()) return state.past = nullptr;
  const WarpId own_warp = state.receipts != 0 ? warp : 0;
  const auto fits = [&](const GridPast& past) {
    return past.own_receipts == state.receipts && past.own_warp == own_warp && past.frontier == scratch_;
  };
  if (state.past != nullptr && fits(*state.past)) return state.past;
  if (pasts_.empty() || !fits(pasts_.back()))
    pasts_.push_back(
        {cluster_, static_cast<uint32_t>(pasts_.size()), scratch_, state.receipts, own_warp, newest_version_});
  return state.past = &pasts_.back();
}

}  // namespace b200sim::check
