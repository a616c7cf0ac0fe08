#include "sim/check/order/grid_order.hpp"

#include <span>

namespace b200sim::check {
namespace {

/// Overlaps are judged in the order of their later accesses, so only recent searches are resumed.
constexpr size_t kMostSearches = 256;

bool includes(const Frontier& frontier, ClockKind kind, const GridOrder::Receipt& receipt) {
  return (frontier.known_lanes(kind, {receipt.warp, receipt.epoch}) & receipt.lanes) != 0;
}

}  // namespace

Version GridOrder::add_version(uint64_t address, uint32_t signal, Version previous) {
  const Version version = versions_.size();
  versions_.push_back({address, signal, previous, previous != 0 ? versions_[previous].sequence : version});
  clusters_[signals_[signal].signal.cluster].sent.push_back(version);
  return version;
}

void GridOrder::send(Signal signal, const machine::PerLane<uint64_t>& addresses) {
  const std::scoped_lock lock(mutex_);
  const uint32_t receipts = clusters_[signal.cluster].receipts.size();
  const uint32_t number = signals_.size();
  const Signal& sent = signals_.emplace_back(std::move(signal), receipts).signal;
  for (const uint32_t lane : machine::each_lane(sent.site.lanes)) {
    Flag& flag = flags_[addresses[lane]];
    if (flag.version != 0 && versions_[flag.version].signal == number) continue;
    Version previous = sent.is_atomic ? flag.version : 0;
    if (!sent.is_atomic && !sent.is_release && flag.last_release != 0) {
      // A thread's later stores to the flag still carry its release.
      const uint32_t release = versions_[flag.last_release].signal;
      const Signal& own = signals_[release].signal;
      if (own.cluster == sent.cluster && is_same_thread(own.site, sent.site))
        previous = add_version(addresses[lane], release, 0);
    }
    flag.version = add_version(addresses[lane], number, previous);
    if (sent.is_release) flag.last_release = flag.version;
  }
}

void GridOrder::overwrite(LaneMask lanes, const machine::PerLane<uint64_t>& addresses) {
  const std::scoped_lock lock(mutex_);
  if (flags_.empty()) return;
  for (const uint32_t lane : machine::each_lane(lanes)) flags_.erase(addresses[lane]);
}

bool GridOrder::find_versions(LaneMask lanes, const machine::PerLane<uint64_t>& addresses,
                              machine::PerLane<Version>& versions) {
  const std::scoped_lock lock(mutex_);
  bool found_any = false;
  for (const uint32_t lane : machine::each_lane(flags_.empty() ? 0 : lanes)) {
    const auto found = flags_.find(addresses[lane]);
    versions[lane] = found == flags_.end() ? 0 : found->second.version;
    found_any |= versions[lane] != 0;
  }
  return found_any;
}

bool GridOrder::holds(uint64_t address, Version version) {
  const std::scoped_lock lock(mutex_);
  const auto found = flags_.find(address);
  return found != flags_.end() && versions_[found->second.version].sequence == versions_[version].sequence;
}

uint32_t GridOrder::receive(ClusterId cluster, const Receipt& receipt) {
  const std::scoped_lock lock(mutex_);
  std::vector<Receipt>& receipts = clusters_[cluster].receipts;
  receipts.push_back(receipt);
  return receipts.size();
}

void GridOrder::reach(Search& search, Version version) const {
  if (version == 0 || !search.seen.insert(version).second) return;
  Version& newest = search.newest[versions_[version].sequence];
  newest = std::max(newest, version);
  search.open.push(version);
}

void GridOrder::follow_next(Search& search, ClockKind kind) const {
  const VersionInfo& version = versions_[search.open.top()];
  search.open.pop();
  reach(search, version.previous);
  if (!search.followed.insert(version.signal).second) return;
  const Sent& sent = signals_[version.signal];
  for (const Receipt& receipt : std::span(clusters_.at(sent.signal.cluster).receipts).first(sent.receipts)) {
    if (receipt.strength >= kind && includes(sent.signal.frontier, kind, receipt)) reach(search, receipt.version);
  }
}

GridOrder::Search& GridOrder::search_from(const GridAccess& later, Chain chain) {
  const GridPast& past = *later.past;
  const LaneMask own_lanes = chain.last == ClockKind::exact && past.own_receipts != 0 ? later.access.site.lanes : 0;
  if (searches_.size() >= kMostSearches) searches_.clear();
  const auto [found, is_new] = searches_.try_emplace({past.cluster, past.number, own_lanes, chain.middle, chain.last});
  if (!is_new) return found->second;
  const std::vector<Receipt>& receipts = clusters_.at(past.cluster).receipts;
  for (uint32_t index = 0; index < receipts.size(); ++index) {
    const Receipt& receipt = receipts[index];
    const bool is_own = index < past.own_receipts && receipt.warp == past.own_warp &&
                        (chain.last < ClockKind::exact || (receipt.lanes & own_lanes) != 0);
    if (receipt.strength >= chain.middle && (is_own || includes(past.frontier, chain.last, receipt)))
      reach(found->second, receipt.version);
  }
  return found->second;
}

Version GridOrder::find_chain(const GridAccess& earlier, const GridAccess& later, Chain chain,
                              std::optional<uint64_t> flag) {
  const auto history = clusters_.find(earlier.cluster);
  if (later.time() <= earlier.time() || history == clusters_.end()) return 0;
  const std::vector<Version>& sent = history->second.sent;
  const std::span candidates(std::ranges::upper_bound(sent, earlier.time()),
                             std::ranges::upper_bound(sent, later.time()));
  if (candidates.empty()) return 0;
  Search& search = search_from(later, chain);
  const bool needs_each_lane = chain.needs_each_lane && !earlier.access.is_collective;
  for (size_t steps = 1;; steps *= 2) {
    LaneMask unknown = earlier.access.site.lanes;
    for (const Version candidate : candidates) {
      const VersionInfo& version = versions_[candidate];
      const Signal& signal = signals_[version.signal].signal;
      const auto newest = search.newest.find(version.sequence);
      if (newest == search.newest.end() || newest->second < candidate) continue;
      if (flag && *flag - version.address >= signal.bytes) continue;
      const LaneMask known = signal.frontier.known_lanes(chain.first, earlier.access.done);
      unknown &= ~known;
      if (needs_each_lane ? unknown == 0 : known != 0) return candidate;
    }
    const auto can_go_on = [&] { return !search.open.empty() && search.open.top() > candidates.front(); };
    if (!can_go_on()) return 0;
    for (size_t step = 0; step < steps && can_go_on(); ++step) follow_next(search, chain.middle);
  }
}

Missing GridOrder::missing_edge(const GridAccess& earlier, const GridAccess& later) {
  using enum ClockKind;
  if (later.past == nullptr) return Missing::signal;
  const std::scoped_lock lock(mutex_);
  const auto has = [&](Chain chain) { return find_chain(earlier, later, chain) != 0; };
  if (has({exact, exact, exact, true})) return Missing::nothing;
  if (!has({executed, executed, executed})) return Missing::signal;
  if (has({scoped, scoped, scoped})) return Missing::lanes;
  if (has({relayed, relayed, relayed})) return Missing::scope;
  if (has({relayed, executed, executed})) return Missing::acquire;
  return has({released, executed, executed}) ? Missing::relay : Missing::release;
}

bool GridOrder::is_fenced(ClockKind kind, const GridAccess& earlier, const GridAccess& later) {
  using enum ClockKind;
  const std::scoped_lock lock(mutex_);
  const bool by_sender = kind != gpu_acquired && kind != tensormap_acquired;
  const bool by_receiver = kind != gpu_released && kind != tensormap_released;
  return (by_sender && find_chain(earlier, later, {kind, executed, executed}) != 0) ||
         (by_receiver && find_chain(earlier, later, {executed, executed, kind}) != 0);
}

bool GridOrder::is_released_in_each_lane(const GridAccess& earlier, const GridAccess& later) {
  using enum ClockKind;
  const std::scoped_lock lock(mutex_);
  return find_chain(earlier, later, {gpu_released, executed, executed, true}) != 0;
}

bool GridOrder::was_observed(const GridAccess& earlier, const GridAccess& later, uint64_t address) {
  using enum ClockKind;
  const std::scoped_lock lock(mutex_);
  return find_chain(earlier, later, {executed, executed, executed}, address) != 0;
}

std::optional<Site> GridOrder::first_signal(const GridAccess& earlier, const GridAccess& later) {
  using enum ClockKind;
  const std::scoped_lock lock(mutex_);
  const Version version = find_chain(earlier, later, {executed, executed, executed});
  return version != 0 ? std::optional(signals_[versions_[version].signal].signal.site) : std::nullopt;
}

}  // namespace b200sim::check
