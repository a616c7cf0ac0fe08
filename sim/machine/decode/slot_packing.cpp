#include <algorithm>

#include "sim/machine/decode/draft.hpp"

namespace b200sim::machine {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

/// From the first op at which a slot is live or written to the last.
struct Lifetime {
  uint32_t first = kNone;
  uint32_t last = 0;

  void cover(uint32_t index) {
    first = std::min(first, index);
    last = std::max(last, index);
  }
};

std::vector<Lifetime> find_lifetimes(const std::vector<DraftOp>& ops, const std::vector<BasicBlock>& blocks,
                                     size_t slot_count) {
  std::vector<Lifetime> lifetimes(slot_count);
  for (uint32_t index = 0; index < ops.size(); ++index) {
    if (ops[index].op.guard != kNoSlot) lifetimes[ops[index].op.guard].cover(index);
    for (const Slot slot : ops[index].sources) lifetimes[slot].cover(index);
    for (const Slot slot : ops[index].destinations) lifetimes[slot].cover(index);
  }
  for (const BasicBlock& block : blocks) {
    for (const Slot slot : block.live_in) lifetimes[slot].cover(block.begin);
    for (const Slot slot : block.live_out) lifetimes[slot].cover(block.end - 1);
  }
  return lifetimes;
}

}  // namespace

std::vector<Slot> pack_slots(const std::vector<DraftOp>& ops, const std::vector<BasicBlock>& blocks,
                             const std::vector<bool>& pinned) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(ops, blocks, pinned.size());
  std::vector<Slot> real(pinned.size(), kNoSlot);
  std::vector<std::vector<Slot>> born(ops.size());
  std::vector<std::vector<Slot>> dying(ops.size());
  Slot count = 0;
  for (Slot slot = 0; slot < pinned.size(); ++slot) {
    if (pinned[slot]) {
      real[slot] = count++;
    } else if (lifetimes[slot].first != kNone) {
      born[lifetimes[slot].first].push_back(slot);
      dying[lifetimes[slot].last].push_back(slot);
    }
  }
  // The slot freed last is the likeliest to be in cache.
  std::vector<Slot> unused;
  for (size_t index = 0; index < ops.size(); ++index) {
    // A value that a `mov` takes from a dying slot can stay where it is.
    const DraftOp& draft = ops[index];
    for (size_t part = 0; draft.op.info.is_move && part < draft.destinations.size(); ++part) {
      const Slot from = draft.sources[part];
      const Slot to = draft.destinations[part];
      if (real[to] == kNoSlot && real[from] != kNoSlot && std::erase(dying[index], from) != 0) real[to] = real[from];
    }
    for (const Slot slot : born[index]) {
      if (real[slot] != kNoSlot) continue;
      if (unused.empty()) unused.push_back(count++);
      real[slot] = unused.back();
      unused.pop_back();
    }
    for (const Slot slot : dying[index]) unused.push_back(real[slot]);
  }
  return real;
}

}  // namespace b200sim::machine
