// The global memory that a launch read and wrote, for the checks between launches.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/machine/finding.hpp"
#include "sim/machine/op.hpp"

namespace b200sim::machine {

/// `count` runs of `bytes`, each `stride` after the last, and all touched by one instruction. Runs do not adjoin.
struct GlobalRange {
  uint64_t begin = 0;
  uint64_t bytes = 0;
  uint64_t stride = 0;  ///< 0 if there is one run
  uint64_t count = 1;
  bool is_write = false;       ///< atomics and reductions too
  bool is_strong = false;      ///< atomic, volatile, relaxed or more
  bool before_wait = false;    ///< no warp of the cluster had passed a `griddepcontrol.wait`
  bool after_trigger = false;  ///< its CTA had run `griddepcontrol.launch_dependents`
  const Op* op = nullptr;
  /// Of the access that touched the first run.
  Dim3 block;
  uint32_t warp = 0;

  /// One past the last byte of the last run.
  uint64_t end() const { return begin + (count - 1) * stride + bytes; }
  /// Calls `visit(begin, end)`.
  template <typename Visit>
  void for_each_run(Visit visit) const {
    for (uint64_t run = 0; run < count; ++run) visit(begin + run * stride, begin + run * stride + bytes);
  }
};

struct GlobalRanges {
  /// Never wider than what was touched. Some are left out if an instruction's accesses are too irregular.
  std::vector<GlobalRange> ranges;
  bool triggers = false;              ///< some CTA ran `launch_dependents`
  bool waits_before_trigger = false;  ///< some CTA passed a `.wait` before its first `launch_dependents`
};

}  // namespace b200sim::machine
