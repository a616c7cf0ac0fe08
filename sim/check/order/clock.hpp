// Vector clocks. docs/ordering.md works through an example.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace b200sim::check {

/// One counter of a clock: a warp's epochs, a queue's operations or an mbarrier's phases.
using Component = uint32_t;

/// A point on one counter. Counters start at 1, so an empty clock knows nothing.
struct Stamp {
  Component component = 0;
  uint32_t value = 0;
};

/// A vector clock: how far each counter is known to have come. It grows, a block at a time, as components are added.
/// The first block is enough for a CTA of 256 threads, and needs no allocation.
class Clock {
 public:
  uint32_t operator[](Component component) const {
    if (component < kBlock) return first_[component];
    return component < size() ? rest_[component - kBlock] : 0;
  }
  bool knows(Stamp stamp) const { return (*this)[stamp.component] >= stamp.value; }
  Component size() const { return kBlock + rest_.size(); }
  bool is_empty() const { return rest_.empty() && first_ == decltype(first_){}; }
  bool operator==(const Clock&) const = default;

  void set(Stamp stamp) {
    if (stamp.component >= size()) reach(stamp.component);
    (stamp.component < kBlock ? first_[stamp.component] : rest_[stamp.component - kBlock]) = stamp.value;
  }
  [[gnu::always_inline]] void learn(Stamp stamp) {
    if (stamp.component >= kBlock) {
      if (!knows(stamp)) set(stamp);
      return;
    }
    // The whole block is written, since a join that followed a narrower store would have to wait for it.
    for (uint32_t i = 0; i < kBlock; ++i) first_[i] = std::max(first_[i], i == stamp.component ? stamp.value : 0);
  }
  [[gnu::always_inline]] void join(const Clock& other) {
    join_block(first_.data(), other.first_.data());
    if (!other.rest_.empty()) join_rest(other);
  }
  void clear() {
    first_ = {};
    rest_.clear();
  }

 private:
  static constexpr uint32_t kBlock = 8;  ///< joined by one SIMD instruction

  static void join_block(uint32_t* ours, const uint32_t* theirs) {
#pragma GCC ivdep
    for (uint32_t i = 0; i < kBlock; ++i) ours[i] = std::max(ours[i], theirs[i]);
  }
  [[gnu::noinline]] void reach(Component component) { rest_.resize(component / kBlock * kBlock); }
  [[gnu::noinline]] void join_rest(const Clock& other) {
    const size_t count = other.rest_.size();
    if (count > rest_.size()) rest_.resize(count);
    uint32_t* ours = rest_.data();
    const uint32_t* theirs = other.rest_.data();
    for (size_t block = 0; block < count; block += kBlock) join_block(ours + block, theirs + block);
  }

  std::array<uint32_t, kBlock> first_{};
  std::vector<uint32_t> rest_;
};

/// A thread has one clock of each kind. `exact` is happens-before. Each kind above it drops one more of its
/// conditions, so the last kind that knows of an access tells which condition a race has failed.
enum class ClockKind : uint8_t {
  executed,  ///< some chain of signals leads from the access
  released,  ///< and the access's own warp released it
  acquired,  ///< and every receiver acquired
  relayed,   ///< and every sender released
  scoped,    ///< and the scopes of each pair include both threads
  exact,     ///< and each lane that received is the one that sends, or has met it at a barrier

  // Accesses that a fence has followed. Any signal passes these on.
  shared_proxy_fenced,
  global_proxy_fenced,
  tcgen05_fenced,  ///< `tcgen05.fence::before_thread_sync`, in the access's own warp
  tensormap_released,
  tensormap_acquired,
  gpu_released,  ///< a release at GPU scope, by any thread
  gpu_acquired,

  // These are not passed on.
  signalled,            ///< heard of from the access's own warp
  after_tcgen05_fence,  ///< known when the warp last ran `tcgen05.fence::after_thread_sync`
};
inline constexpr size_t kClockKinds = static_cast<size_t>(ClockKind::after_tcgen05_fence) + 1;

/// The kinds from `first` to `last`, for a loop.
// NOLINTBEGIN(modernize-avoid-c-style-cast): clang-tidy takes a substituted enumerator for a cast.
template <ClockKind first, ClockKind last>
inline constexpr auto kKindsFrom = [] {
  std::array<ClockKind, static_cast<size_t>(last) - static_cast<size_t>(first) + 1> kinds{};
  for (size_t i = 0; i < kinds.size(); ++i) kinds[i] = static_cast<ClockKind>(static_cast<size_t>(first) + i);
  return kinds;
}();
// NOLINTEND(modernize-avoid-c-style-cast)
inline constexpr auto kOrderKinds = kKindsFrom<ClockKind::executed, ClockKind::exact>;

/// One clock of each kind.
class Clocks {
 public:
  Clock& operator[](ClockKind kind) { return clocks_[static_cast<size_t>(kind)]; }
  const Clock& operator[](ClockKind kind) const { return clocks_[static_cast<size_t>(kind)]; }

  void join(const Clocks& other) {
    for (size_t kind = 0; kind < kClockKinds; ++kind) clocks_[kind].join(other.clocks_[kind]);
  }
  /// Only these kinds.
  template <ClockKind first, ClockKind last>
  [[gnu::always_inline]] void join(const Clocks& other) {
#pragma GCC unroll 16
    for (const ClockKind kind : kKindsFrom<first, last>) (*this)[kind].join(other[kind]);
  }
  template <ClockKind first, ClockKind last>
  [[gnu::always_inline]] void learn(Stamp stamp) {
#pragma GCC unroll 16
    for (const ClockKind kind : kKindsFrom<first, last>) (*this)[kind].learn(stamp);
  }
  void clear() {
    for (Clock& clock : clocks_) clock.clear();
  }

 private:
  std::array<Clock, kClockKinds> clocks_;
};

/// What the signals on one barrier or flag have said so far.
struct Channel {
  Clocks to_cluster;
  /// For each CTA, the `scoped` and `exact` clocks that its threads released at any scope. Unused with one CTA.
  std::vector<std::array<Clock, 2>> to_own_cta;

  const Clock& executed() const { return to_cluster[ClockKind::executed]; }

  Clock& within(uint32_t cta, ClockKind kind) {
    if (cta >= to_own_cta.size()) to_own_cta.resize(cta + 1);
    return to_own_cta[cta][kind == ClockKind::exact ? 1 : 0];
  }
  const Clock& within(uint32_t cta, ClockKind kind) const {
    static const Clock nothing;
    return cta < to_own_cta.size() ? to_own_cta[cta][kind == ClockKind::exact ? 1 : 0] : nothing;
  }
  void join(const Channel& other) {
    to_cluster.join(other.to_cluster);
    for (uint32_t cta = 0; cta < other.to_own_cta.size(); ++cta) {
      for (const ClockKind kind : {ClockKind::scoped, ClockKind::exact})
        within(cta, kind).join(other.within(cta, kind));
    }
  }
  void clear() {
    to_cluster.clear();
    for (auto& clocks : to_own_cta) std::ranges::for_each(clocks, &Clock::clear);
  }
};

}  // namespace b200sim::check
