#include <algorithm>
#include <utility>

#include "sim/machine/decode/draft.hpp"

namespace b200sim::machine {
namespace {

constexpr uint32_t kNone = UINT32_MAX;

/// From the first op at which a slot is live or written to the last.
struct Lifetime {
  uint32_t first = kNone;
  uint32_t last = 0;
  std::vector<uint32_t> read_first;   // blocks that read it before writing it
  std::vector<uint32_t> overwritten;  // blocks that write it without a guard

  void cover(uint32_t index) {
    first = std::min(first, index);
    last = std::max(last, index);
  }
};

std::vector<Lifetime> find_lifetimes(const std::vector<DraftOp>& ops, const std::vector<bool>& pinned) {
  const std::vector<Block> blocks = find_blocks(ops);
  std::vector<Lifetime> lifetimes(pinned.size());
  for (uint32_t block = 0; block < blocks.size(); ++block) {
    const auto has_block = [&](const std::vector<uint32_t>& list) { return !list.empty() && list.back() == block; };
    for (uint32_t index = blocks[block].begin; index < blocks[block].end; ++index) {
      const DraftOp& draft = ops[index];
      const auto read = [&](Slot slot) {
        if (pinned[slot]) return;
        Lifetime& life = lifetimes[slot];
        life.cover(index);
        if (!has_block(life.overwritten) && !has_block(life.read_first)) life.read_first.push_back(block);
      };
      if (draft.op.guard != kNoSlot) read(draft.op.guard);
      std::ranges::for_each(draft.sources, read);
      for (const Slot slot : draft.destinations) {
        Lifetime& life = lifetimes[slot];
        life.cover(index);
        if (draft.op.guard == kNoSlot && !has_block(life.overwritten)) life.overwritten.push_back(block);
      }
    }
  }

  // Walk back from each read to the writes that may reach it.
  std::vector<Slot> visited_for(blocks.size(), kNone);
  for (Slot slot = 0; slot < lifetimes.size(); ++slot) {
    Lifetime& life = lifetimes[slot];
    std::vector<uint32_t> live_on_entry = std::move(life.read_first);
    while (!live_on_entry.empty()) {
      const uint32_t block = live_on_entry.back();
      live_on_entry.pop_back();
      if (std::exchange(visited_for[block], slot) == slot) continue;
      life.cover(blocks[block].begin);
      for (const uint32_t predecessor : blocks[block].predecessors) {
        life.cover(blocks[predecessor].end - 1);
        if (!std::ranges::binary_search(life.overwritten, predecessor)) live_on_entry.push_back(predecessor);
      }
    }
  }
  return lifetimes;
}

}  // namespace

std::vector<Slot> pack_slots(const std::vector<DraftOp>& ops, const std::vector<bool>& pinned) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(ops, pinned);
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
    for (size_t part = 0; draft.op.run == copy_slots && part < draft.destinations.size(); ++part) {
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
