#include "sim/check/global/range_summary.hpp"

#include <map>
#include <tuple>

namespace b200sim::check {
namespace {

using machine::GlobalRange;

/// An instruction whose accesses do not merge into this many ranges is followed no further.
constexpr size_t kMostRanges = 1 << 15;

/// Makes a range whose runs adjoin or overlap one run.
void normalise(GlobalRange& range) {
  if (range.count > 1 && range.bytes < range.stride) return;
  range.bytes = range.end() - range.begin;
  range.stride = 0;
  range.count = 1;
}

// Each of these three makes `range` the union of the two, if that is a range of its kind.

/// `next` continues each run, as the next tile along a row does.
bool widen(GlobalRange& range, const GlobalRange& next) {
  if (range.stride != next.stride || range.count != next.count || next.begin - range.begin > range.bytes) return false;
  range.bytes = std::max(range.bytes, next.begin - range.begin + next.bytes);
  normalise(range);
  return true;
}

/// `next` has more runs at the same stride, as the next tile down a column does.
bool lengthen(GlobalRange& range, const GlobalRange& next) {
  if (range.count == 1 || range.bytes != next.bytes || (next.count > 1 && next.stride != range.stride)) return false;
  const uint64_t distance = next.begin - range.begin;
  if (distance > range.count * range.stride || distance % range.stride != 0) return false;
  range.count = std::max(range.count, distance / range.stride + next.count);
  return true;
}

/// Two runs of one size start a stride.
bool pair_up(GlobalRange& range, const GlobalRange& next) {
  if (range.count != 1 || next.count != 1 || range.bytes != next.bytes || next.begin <= range.end()) return false;
  range.stride = next.begin - range.begin;
  range.count = 2;
  return true;
}

template <typename Key, typename Merge>
void sort_and_merge(std::vector<GlobalRange>& ranges, Key key, Merge merge) {
  std::ranges::stable_sort(ranges, {}, key);
  size_t kept = 0;
  for (const GlobalRange& next : ranges) {
    if (kept == 0 || !merge(ranges[kept - 1], next)) ranges[kept++] = next;
  }
  ranges.resize(kept);
}

void compact(std::vector<GlobalRange>& ranges) {
  const auto by_row = [](const GlobalRange& range) { return std::tuple(range.stride, range.count, range.begin); };
  const auto by_column = [](const GlobalRange& range) {
    return std::tuple(range.stride, range.bytes, range.stride == 0 ? 0 : range.begin % range.stride, range.begin);
  };
  for (size_t before = SIZE_MAX; ranges.size() > 1 && ranges.size() < before - before / 8;) {
    before = ranges.size();
    sort_and_merge(ranges, by_row, widen);
    sort_and_merge(ranges, by_column, lengthen);
  }
}

/// The ranges of one instruction.
class RangeSet {
 public:
  bool is_full() const { return is_full_; }
  std::vector<GlobalRange>& ranges() { return ranges_; }

  void add(GlobalRange range) {
    normalise(range);
    if (!ranges_.empty() && (widen(ranges_.back(), range) || lengthen(ranges_.back(), range))) return;
    ranges_.push_back(range);
    if (ranges_.size() < 2 * kMostRanges) return;
    compact(ranges_);
    is_full_ = ranges_.size() > kMostRanges;
  }

 private:
  std::vector<GlobalRange> ranges_;
  bool is_full_ = false;
};

/// A shape's runs as ranges, with their offsets from `bias`, which keeps them positive.
void fold_shape(std::span<const ByteRun> runs, uint64_t bias, std::vector<GlobalRange>& shape) {
  shape.clear();
  for (const ByteRun& run : runs) shape.push_back({bias + run.offset, run.bytes});
  sort_and_merge(shape, &GlobalRange::begin, widen);
  sort_and_merge(shape, &GlobalRange::begin, [](GlobalRange& range, const GlobalRange& next) {
    return pair_up(range, next) || lengthen(range, next);
  });
}

/// Adds `part` of a shape for each repeat of the record.
void add_repeats(RangeSet& set, const AccessRecord& record, GlobalRange part) {
  const uint64_t repeats = record.count - record.first_distinct_repeat();
  const uint64_t step = std::abs(record.stride);
  if (record.stride < 0) part.begin -= step * (repeats - 1);
  if (repeats > 1 && step <= part.bytes) {
    part.bytes += step * (repeats - 1);
    set.add(part);
    return;
  }
  // The runs and the repeats make a grid. A range takes its longer side.
  uint64_t copies = repeats;
  uint64_t spacing = step;
  if (repeats > part.count) {
    std::swap(copies, part.count);
    std::swap(spacing, part.stride);
  }
  for (uint64_t copy = 0; copy < copies && !set.is_full(); ++copy, part.begin += spacing) set.add(part);
}

}  // namespace

machine::GlobalRanges summarise(std::span<const AccessLog> logs) {
  constexpr uint64_t kBias = 1ULL << 62;
  machine::GlobalRanges summary;
  std::map<std::tuple<const machine::Op*, uint64_t, bool, bool, bool>, RangeSet> sets;
  std::unordered_map<uint64_t, std::vector<GlobalRange>> shapes;
  for (const AccessLog& log : logs) {
    summary.triggers |= log.triggers;
    summary.waits_before_trigger |= log.waits_before_trigger;
    shapes.clear();
    for (const AccessRecord& record : log.records) {
      const Access& access = record.access;
      RangeSet& set =
          sets[{access.site.op, record.allocation, access.writes, record.before_wait, record.after_trigger}];
      if (set.is_full()) continue;
      std::vector<GlobalRange>& shape = shapes[uint64_t{record.first_run} << 32 | record.run_count];
      if (shape.empty()) fold_shape(log.runs_of(record), kBias, shape);
      for (const GlobalRange& part : shape) {
        add_repeats(
            set, record,
            {part.begin - kBias + record.base, part.bytes, part.stride, part.count, access.writes, access.is_strong,
             record.before_wait, record.after_trigger, access.site.op, log.blocks[access.site.cta], access.site.warp});
      }
    }
  }
  for (auto& [key, set] : sets) {
    compact(set.ranges());
    summary.ranges.insert(summary.ranges.end(), set.ranges().begin(), set.ranges().end());
  }
  return summary;
}

}  // namespace b200sim::check
