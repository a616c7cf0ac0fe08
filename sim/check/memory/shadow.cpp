#include "sim/check/memory/shadow.hpp"

#include <algorithm>

#include "sim/layout/canonical.hpp"

namespace b200sim::check {
namespace {

constexpr size_t kNodesBetweenCollections = 8192;
constexpr size_t kCachedTransitions = 64;
constexpr uint16_t kShortList = 16;

/// Of two accesses with one key, whoever knows that the later is over knows it of the earlier too.
uint32_t succession_key(const Access& access) {
  return access.done.component * 8 + (access.is_duplicate ? 4 : 0) + (access.writes ? 2 : 0) +
         (access.is_strong ? 1 : 0);
}

/// Whether, in any cell that both touch, the later has all the lanes of the earlier.
bool has_lanes_of(const Access& later, const Access& earlier) {
  if (later.lane_bytes == 0) return (earlier.site.lanes & ~later.site.lanes) == 0;
  return has_same_lanes(earlier, later);
}

}  // namespace

Access narrowed(Access access, uint32_t cell, Parts parts) {
  if (access.lane_bytes == 0) return access;
  const bool is_swizzled = (access.shape & kSwizzledChunks) != 0;
  const uint32_t start =
      (is_swizzled ? cell ^ (access.shape - kSwizzledChunks) : cell - access.shape) * layout::kChunkBytes;
  const int shift = std::countr_zero(access.lane_bytes);
  const uint32_t first = (start + std::countr_zero(parts)) >> shift;
  const uint32_t last = (start + std::bit_width(parts) - 1) >> shift;
  access.site.lanes = ((2U << (last - first)) - 1) << (machine::first_lane(access.site.lanes) + first);
  access.lane_bytes = 0;
  access.shape = 0;
  return access;
}

void Shadow::reset(uint32_t cells) {
  cells_.assign(cells, {});
  nodes_.assign(1, {.room = kShortList});
  collect_at_ = kNodesBetweenCollections;
}

void Shadow::forget(uint32_t first_cell, uint32_t count) { std::fill_n(cells_.begin() + first_cell, count, Cell{}); }

void Shadow::begin(const Access& access, Parts parts) {
  if (nodes_.size() >= collect_at_) collect_garbage();
  access_ = access;
  parts_ = parts;
  ++access_number_;
  sole_owner_ = 0;
  last_.from.owners = ~List{0};
}

[[gnu::flatten]] uint32_t Shadow::touch_by_lanes(LaneMask lanes, bool is_duplicate, uint32_t cell, Parts parts) {
  access_.site.lanes = lanes;
  access_.is_duplicate = is_duplicate;
  parts_ = parts;
  sole_owner_ = 0;
  const uint32_t withheld = judge_history(cell);
  cells_[cell] = after_access(cells_[cell]);
  return withheld;
}

Shadow::Cell Shadow::after_access(Cell before) {
  if (!access_.writes || access_.is_strong || access_.is_duplicate) return {before.owners, with_sharer(before.sharers)};
  const List others = without_parts(before.owners);
  if (others == 0 && sole_owner_ == 0) sole_owner_ = push(access_, parts_, 0);
  return {others == 0 ? sole_owner_ : push(access_, parts_, others), without_parts(before.sharers)};
}

void Shadow::find_transition(uint32_t cell) {
  const Cell from = cells_[cell];
  if (transitions_.empty()) transitions_.resize(kCachedTransitions);
  Transition& known = transitions_[(from.owners + 7 * from.sharers) % kCachedTransitions];
  if (known.access_number != access_number_ || known.from != from) {
    is_judged_by_cell_ = false;
    const uint32_t withheld = judge_history(cell);
    known = {from, after_access(from), withheld, is_judged_by_cell_, access_number_};
  } else if (known.is_judged_by_cell) {
    known.withheld = judge_history(cell);
  }
  last_ = known;
}

uint32_t Shadow::judge_history(uint32_t cell) {
  const Cell history = cells_[cell];
  const uint32_t withheld = judge_list(history.owners, cell);
  const Node& sharers = nodes_[history.sharers];
  const bool may_conflict = access_.writes || (sharers.written & parts_) != 0;
  if (!may_conflict || (access_.is_strong && sharers.all_strong)) return withheld;
  return withheld | judge_list(history.sharers, cell);
}

uint32_t Shadow::judge_list(List list, uint32_t cell) {
  uint32_t withheld = 0;
  for (; list != 0; list = nodes_[list].next) {
    const Access& earlier = nodes_[list].access;
    const Parts overlap = nodes_[list].parts & parts_;
    if (overlap != 0 && (earlier.writes || access_.writes) && !(earlier.is_strong && access_.is_strong)) {
      withheld |= judge_.conflict(earlier, access_, cell, overlap);
    }
  }
  return withheld;
}

Shadow::List Shadow::push(const Access& access, Parts parts, List next) {
  const Node& rest = nodes_[next];
  const Parts written = rest.written | (access.writes ? parts : 0);
  const auto room = static_cast<uint16_t>(rest.room == 0 ? 0 : rest.room - 1);
  const bool all_strong = rest.all_strong && access.is_strong;
  nodes_.emplace_back(access, parts, next, written, room, all_strong);
  return nodes_.size() - 1;
}

[[gnu::noinline]] Shadow::List Shadow::build_from_scratch() {
  List list = 0;
  for (size_t i = scratch_.size(); i-- > 0;) list = push(nodes_[scratch_[i].first].access, scratch_[i].second, list);
  if (list != 0) nodes_[list].room = std::clamp<size_t>(scratch_.size(), kShortList, UINT16_MAX);
  return list;
}

Shadow::List Shadow::without_parts(List list) {
  scratch_.clear();
  Parts present = 0;
  for (List at = list; at != 0; at = nodes_[at].next) {
    present |= nodes_[at].parts;
    if (const Parts left = nodes_[at].parts & ~parts_; left != 0) scratch_.emplace_back(at, left);
  }
  return (present & parts_) == 0 ? list : build_from_scratch();
}

Shadow::List Shadow::with_sharer(List list) {
  const Node& head = nodes_[list];
  if (list != 0 && succession_key(head.access) == succession_key(access_) && (head.parts & ~parts_) == 0 &&
      has_lanes_of(access_, head.access)) {
    list = head.next;
  }
  return push(access_, parts_, nodes_[list].room == 0 ? pruned(list) : list);
}

[[gnu::noinline]] Shadow::List Shadow::pruned(List list) {
  scratch_.clear();
  for (; list != 0; list = nodes_[list].next) {
    const uint32_t key = succession_key(nodes_[list].access);
    if (key >= marks_.size()) marks_.resize(key + 1);
    if (const Parts left = nodes_[list].parts & ~marks_[key]; left != 0) scratch_.emplace_back(list, left);
    marks_[key] |= nodes_[list].parts;
  }
  for (const auto& [node, parts] : scratch_) marks_[succession_key(nodes_[node].access)] = 0;
  return build_from_scratch();
}

// A node comes after the rest of its list, so one pass backwards marks and one forwards compacts.
void Shadow::collect_garbage() {
  std::vector<List> moved(nodes_.size());
  for (const Cell& cell : cells_) moved[cell.owners] = moved[cell.sharers] = 1;
  for (size_t node = nodes_.size(); node-- > 1;) moved[nodes_[node].next] |= moved[node];
  moved[0] = 0;
  List kept = 1;
  for (size_t node = 1; node < nodes_.size(); ++node) {
    if (moved[node] == 0) continue;
    nodes_[kept] = nodes_[node];
    nodes_[kept].next = moved[nodes_[kept].next];
    moved[node] = kept++;
  }
  nodes_.resize(kept);
  for (Cell& cell : cells_) cell = {moved[cell.owners], moved[cell.sharers]};
  collect_at_ = 2 * kept + std::max(kNodesBetweenCollections, cells_.size() / 2);
}

}  // namespace b200sim::check
