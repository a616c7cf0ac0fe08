#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "sim/check/order/access.hpp"

namespace b200sim::check {

/// A copy of a thread's clocks that names lanes itself, so that it can outlive its cluster.
struct Frontier {
  struct Entry {
    ClockKind kind;
    Component component;
    uint32_t value;
    LaneMask lanes;

    bool operator==(const Entry&) const = default;
  };
  std::vector<Entry> entries;  ///< by kind, then by component

  bool operator==(const Frontier&) const = default;

  /// The lanes for which the clock of this kind includes the stamp.
  LaneMask known_lanes(ClockKind kind, Stamp stamp) const {
    const auto key = [](const Entry& entry) { return std::tuple(entry.kind, entry.component); };
    LaneMask lanes = 0;
    for (const Entry& entry : std::ranges::equal_range(entries, std::tuple(kind, stamp.component), {}, key)) {
      if (entry.value >= stamp.value) lanes |= entry.lanes;
    }
    return lanes;
  }
};

}  // namespace b200sim::check
