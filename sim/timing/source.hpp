#pragma once

#include <unordered_map>

#include "sim/machine/kernel.hpp"
#include "sim/trace/trace.hpp"

namespace b200sim::timing {

/// Chooses, among the inlined calls that led to an op, the line that its author would point at: the innermost in the
/// kernel's own file, or the call of a small mbarrier wait that is defined there. If the kernel only forwards to a
/// library, as CUTLASS's do, it is the call of the first small function instead.
class SourceMap {
 public:
  explicit SourceMap(const machine::Kernel& kernel);

  trace::Source operator[](uint32_t op) const;

 private:
  const machine::Kernel& kernel_;
  std::unordered_map<uint64_t, size_t> ops_under_;  ///< each path of calls, by its hash
};

}  // namespace b200sim::timing
