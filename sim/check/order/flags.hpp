// Hand-offs through a word of shared or global memory: release and acquire, or a fence with an atomic or volatile.
#pragma once

#include <unordered_map>

#include "sim/check/order/ordering.hpp"

namespace b200sim::check {

class Flags {
 public:
  Flags(Ordering& order, bool strict) : order_(order), strict_(strict) {}
  void reset() { clocks_.clear(); }

  /// Before the access is checked against others.
  void read(const machine::MemoryAccess& access);
  /// Afterwards.
  void write(const machine::MemoryAccess& access);

 private:
  Ordering& order_;
  bool strict_;
  std::unordered_map<uint32_t, Clock> clocks_;
};

}  // namespace b200sim::check
