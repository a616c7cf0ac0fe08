// A report starts at the kernel's own line. That says nothing when the kernel is a single call, as in template
// libraries: every report would start at that call. It then starts in the function that plays the warp's role.
#include <algorithm>
#include <map>
#include <tuple>

#include "sim/machine/decode/draft.hpp"

namespace b200sim::machine {
namespace {

/// One place in the tree of inlined calls, and what runs inside the function called there.
struct Call {
  std::map<std::tuple<const std::string*, uint32_t, uint32_t>, Call> inner;
  size_t ops = 0;
  bool waits = false;
  bool moves_data = false;

  Call& at(const ptx::SourcePosition& position) { return inner[{position.file, position.line, position.column}]; }
};

/// Outermost first, and without the instruction's own line.
std::vector<const ptx::SourcePosition*> calls_of(const Op& op) {
  std::vector<const ptx::SourcePosition*> calls;
  const ptx::SourcePosition* own = op.instruction->source;
  for (const auto* at = own != nullptr ? own->caller : nullptr; at != nullptr; at = at->caller) calls.push_back(at);
  std::ranges::reverse(calls);
  return calls;
}

}  // namespace

void choose_leading_frames(Kernel& kernel) {
  using enum OpClass;
  Call root;
  for (const Op& op : kernel.ops) {
    Call* call = &root;
    ++root.ops;
    for (const ptx::SourcePosition* position : calls_of(op)) {
      call = &call->at(*position);
      ++call->ops;
      call->waits |= op.info.is(mbarrier_wait, barrier, cluster_wait);
      call->moves_data |= op.info.is(load, store, matrix_load, matrix_store, cp_async, bulk_copy, bulk_reduction,
                                     warp_mma, wgmma, tcgen05_mma, tmem_load, tmem_store);
    }
  }
  for (const Op& op : kernel.ops) {
    Call* call = &root;
    uint32_t depth = 0;
    for (const ptx::SourcePosition* position : calls_of(op)) {
      call = &call->at(*position);
      const bool is_whole_kernel = 10 * call->ops >= 9 * root.ops;
      // A function that only waits, or only copies, is a wrapper: the line that calls it says more.
      if (!is_whole_kernel && (depth == 0 || !call->waits || !call->moves_data)) break;
      ++depth;
    }
    kernel.instructions[op.instruction - kernel.instructions.data()].leading_frame = depth;
  }
}

}  // namespace b200sim::machine
