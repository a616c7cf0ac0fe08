#pragma once

#include <algorithm>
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

/// A vector clock: how far each counter is known to have come. It grows as components are added.
class Clock {
 public:
  uint32_t operator[](Component component) const { return component < values_.size() ? values_[component] : 0; }
  bool knows(Stamp stamp) const { return (*this)[stamp.component] >= stamp.value; }

  void learn(Stamp stamp) {
    if (stamp.component >= values_.size()) values_.resize(stamp.component + 1);
    values_[stamp.component] = std::max(values_[stamp.component], stamp.value);
  }

  /// Learns the other clock's components from `first` to just before `end`.
  void join(const Clock& other, Component first = 0, Component end = ~Component{0}) {
    const size_t last = std::min<size_t>(end, other.values_.size());
    if (last > values_.size()) values_.resize(last);
    uint32_t* ours = values_.data();
    const uint32_t* theirs = other.values_.data();
    for (size_t i = first; i < last; ++i) ours[i] = std::max(ours[i], theirs[i]);
  }

  void clear() { values_.clear(); }

 private:
  std::vector<uint32_t> values_;
};

}  // namespace b200sim::check
