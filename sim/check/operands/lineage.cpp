#include "sim/check/operands/lineage.hpp"

#include <algorithm>
#include <tuple>

#include "sim/machine/data_flow.hpp"

namespace b200sim::check::operands {
namespace {

using machine::OpClass;
using LineageKind = Lineage::Kind;

constexpr uint32_t kFarthestLoad = 24;

/// For a value that is one or the other.
Lineage either(const Lineage& one, const Lineage& other) {
  if (one.kind == LineageKind::constant) return other;
  if (other.kind == LineageKind::constant) return one;
  if (one.kind == other.kind && one.loads == other.loads) return one.distance < other.distance ? one : other;
  return {LineageKind::unknown};
}

/// For a value that is computed from both.
Lineage nearer(const Lineage& one, const Lineage& other) {
  if (one.kind <= LineageKind::unknown || other.kind <= LineageKind::unknown)
    return one.kind > other.kind ? one : other;
  // A bias or a scale from global memory may be as near as the accumulator that it is applied to.
  const auto rank = [](const Lineage& of) { return std::tuple(of.kind == LineageKind::global, of.distance, of.loads); };
  return rank(other) < rank(one) ? other : one;
}

}  // namespace

const std::vector<Lineage>& Lineages::of_store(const machine::Op& store) {
  const std::scoped_lock lock(mutex_);
  const auto [entry, is_new] = stores_.try_emplace(&store);
  if (!is_new) return entry->second;
  if (writers_.empty()) {
    writers_.resize(kernel_.slot_count);
    for (uint32_t index = 0; index < kernel_.ops.size(); ++index) {
      for (const machine::Slot slot : kernel_.ops[index].destinations()) writers_[slot].push_back(index);
    }
  }
  results_.clear();  // so that the answer does not depend on which store ran first
  for (uint32_t source = 2; source < store.src_count; ++source) {
    entry->second.push_back(of_use(&store - kernel_.ops.data(), store.src[source], 0));
  }
  return entry->second;
}

std::vector<uint32_t> Lineages::reaching_writers(uint32_t user, machine::Slot slot) {
  const std::vector<uint32_t>& writers = writers_[slot];
  std::vector<uint32_t> found;
  if (writers.empty()) return found;
  const std::vector<machine::BasicBlock>& blocks = kernel_.blocks;
  std::vector<bool> is_searched(blocks.size());
  const uint32_t own = std::ranges::upper_bound(blocks, user, {}, &machine::BasicBlock::begin) - blocks.begin() - 1;
  for (std::vector<std::pair<uint32_t, uint32_t>> open{{own, user}}; !open.empty();) {
    const auto [block, end] = open.back();
    open.pop_back();
    bool is_hidden = false;
    for (auto at = std::ranges::lower_bound(writers, end);
         !is_hidden && at != writers.begin() && at[-1] >= blocks[block].begin;) {
      found.push_back(*--at);
      is_hidden = kernel_.ops[*at].guard == machine::kNoSlot;
    }
    for (const uint32_t before : blocks[block].predecessors) {
      // Elsewhere the slot holds other registers.
      if (is_hidden || is_searched[before] || !std::ranges::binary_search(blocks[before].live_out, slot)) continue;
      is_searched[before] = true;
      open.emplace_back(before, blocks[before].end);
    }
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

Lineage Lineages::of_use(uint32_t user, machine::Slot slot, uint32_t depth) {
  Lineage all;
  bool are_loads = depth == 0;
  for (const uint32_t writer : reaching_writers(user, slot)) {
    const machine::Op& op = kernel_.ops[writer];
    const Lineage one =
        of_result(writer, std::ranges::find(op.destinations(), slot) - op.destinations().begin(), depth);
    const bool is_load = one.kind == LineageKind::global && one.loads[0].op == &op;
    are_loads &= is_load || one.kind == LineageKind::constant;
    if (are_loads && is_load && all.kind == LineageKind::global) {
      all.loads.push_back(one.loads[0]);
    } else if (writer >= user && !is_load && !one.loads.empty()) {
      all = {LineageKind::unknown};  // it is from the iteration before, and its load may have run again since
    } else {
      all = either(all, one);
    }
  }
  return all;
}

Lineage Lineages::of_result(uint32_t index, uint32_t part, uint32_t depth) {
  const machine::Op& op = kernel_.ops[index];
  const machine::OpInfo& info = op.info;
  if (info.is(OpClass::load) && info.space == ptx::Space::param) return {};
  if (info.is(OpClass::load) && (info.space == ptx::Space::global || info.space == ptx::Space::generic)) {
    return {LineageKind::global, 0, {{&op, part}}};
  }
  if (info.is(OpClass::tmem_load)) return {LineageKind::tmem, 0, {{&op, part}}};
  if (info.is(OpClass::warp_mma, OpClass::wgmma)) return {LineageKind::accumulator};
  if (!machine::is_register_only(op) || info.is_collective || depth == kFarthestLoad) return {LineageKind::unknown};
  const auto [entry, is_new] = results_.try_emplace({index, part}, Lineage{LineageKind::unknown});
  if (!is_new) return entry->second;

  Lineage result;
  for (uint32_t source = 0; source < op.src_count; ++source) {
    // Each word of a wide result comes from the same word of its sources.
    const bool is_by_word = info.is_move || (op.dst_count == 2 && op.src_count % 2 == 0);
    const bool selects = info.is(OpClass::select);
    if ((is_by_word && source % op.dst_count != part) || (selects && source + 1 == op.src_count)) continue;
    const Lineage one = of_use(index, op.src[source], depth + 1);
    result = selects || info.is(OpClass::minimum, OpClass::maximum) ? either(result, one) : nearer(result, one);
  }
  if (!info.is(OpClass::move)) ++result.distance;
  return entry->second = result;
}

}  // namespace b200sim::check::operands
