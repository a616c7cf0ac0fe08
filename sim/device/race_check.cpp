#include "sim/device/race_check.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <set>

#include "sim/device/race_reports.hpp"
#include "sim/device/simulator.hpp"

namespace b200sim::device {
namespace {

using diagnostics::Level;

// The oldest records are forgotten beyond these, so that a program that never waits stays flat in memory.
constexpr size_t kMostRecords = 1024;
constexpr size_t kMostRanges = 1 << 20;

/// Whether a write can tell a reader that earlier writes are done. A bare `atomicAdd` cannot.
bool is_flag(const Range& range, const machine::Kernel& kernel) {
  if (!range.is_write || !range.is_strong) return false;
  const machine::OpInfo& info = range.op->info;
  return info.is(machine::OpClass::store, machine::OpClass::exchange) || info.order == machine::Order::release ||
         info.order == machine::Order::acq_rel || kernel.has(machine::OpClass::fence);
}

void add_range(WorkRecord& record, const Range& range, const Memory& memory) {
  (range.is_write ? record.writes : record.reads).push_back(range);
  if (memory.is_shared_with_host(range.begin)) record.host_ranges.push_back(range);
  for (const uint64_t field : {range.begin, uint64_t{range.bytes}, uint64_t{range.stride}, uint64_t{range.count},
                               uint64_t{range.is_write}, reinterpret_cast<uint64_t>(range.op)}) {
    record.hash = (std::rotl(record.hash, 23) ^ field) * 0x9E3779B97F4A7C15;
  }
}

/// Pageable memory is left out: the call itself is done with it when it returns.
void add_rows(WorkRecord& record, const Rows& rows, bool is_write, const Memory& memory) {
  if (rows.is_empty() || memory.find(rows.start) == nullptr) return;
  const bool is_contiguous = rows.pitch == rows.width;
  for (size_t slice = 0; slice < rows.depth; ++slice) {
    Range range;
    range.begin = reinterpret_cast<uint64_t>(rows.row(slice * rows.height));
    range.bytes = is_contiguous ? rows.width * rows.height : rows.width;
    range.stride = rows.pitch;
    range.count = is_contiguous ? 1 : rows.height;
    range.is_write = is_write;
    add_range(record, range, memory);
  }
}

void index_writes(WorkRecord& record) {
  std::ranges::stable_sort(record.writes, {}, &Range::begin);
  uint64_t end = 0;
  for (const Range& write : record.writes) record.write_end.push_back(end = std::max(end, write.end()));
}

/// Calls `visit(write, address)` for the record's writes that overlap the range, until it returns true.
template <typename Visit>
bool any_write_over(const WorkRecord& record, const Range& range, Visit visit) {
  size_t index = std::ranges::lower_bound(record.writes, range.end(), {}, &Range::begin) - record.writes.begin();
  for (; index > 0 && record.write_end[index - 1] > range.begin; --index) {
    const std::optional<uint64_t> address = first_common_byte(record.writes[index - 1], range);
    if (address && visit(record.writes[index - 1], *address)) return true;
  }
  return false;
}

/// Calls `visit(earlier, later, address)` for each pair of accesses to one byte of which one writes, until it returns
/// true.
template <typename Visit>
bool any_conflict(const WorkRecord& earlier, const WorkRecord& later, Visit visit) {
  const auto over_earlier_write = [&](const Range& range) {
    return any_write_over(earlier, range, [&](const Range& write, uint64_t at) { return visit(write, range, at); });
  };
  const auto under_later_write = [&](const Range& range) {
    return any_write_over(later, range, [&](const Range& write, uint64_t at) { return visit(range, write, at); });
  };
  return std::ranges::any_of(later.reads, over_earlier_write) ||
         std::ranges::any_of(later.writes, over_earlier_write) || std::ranges::any_of(earlier.reads, under_later_write);
}

/// Whether one kernel looks at a flag of the other. Then they may be ordering their accesses themselves.
bool share_a_flag(const WorkRecord& earlier, const WorkRecord& later, bool only_before_wait) {
  if (earlier.flags.empty() && later.flags.empty()) return false;
  const auto is_flag_of = [](const WorkRecord& record, const Range& range) {
    return std::ranges::find(record.flags, range.op, &Range::op) != record.flags.end();
  };
  const auto observes = [](const Range& range) {
    return !range.is_write || !range.op->info.is(machine::OpClass::store);
  };
  return any_conflict(earlier, later, [&](const Range& first, const Range& second, uint64_t) {
    if (!first.is_strong || !second.is_strong || (only_before_wait && !second.before_wait)) return false;
    return (is_flag_of(earlier, first) && observes(second)) || (is_flag_of(later, second) && observes(first));
  });
}

/// How bad it is that a dependent launch makes the second access before its wait; none if it is harmless.
std::optional<Level> level_before_wait(const WorkRecord& primary, const Range& first, const Range& second) {
  if (!second.before_wait) return std::nullopt;
  if (first.after_trigger) return Level::error;
  // The dependent cannot start before the access, but only the wait makes a write visible to it.
  if (!first.is_write) return std::nullopt;
  return primary.triggers ? Level::warning : Level::strict;
}

struct Race {
  const Range* earlier = nullptr;
  const Range* later = nullptr;
  uint64_t address = 0;
  Level level = Level::error;
};

/// The first of the gravest.
std::optional<Race> find_race(const WorkRecord& earlier, const WorkRecord& later, bool only_before_wait) {
  std::optional<Race> worst;
  any_conflict(earlier, later, [&](const Range& first, const Range& second, uint64_t address) {
    if (first.is_strong && second.is_strong) return false;
    const std::optional<Level> level = only_before_wait ? level_before_wait(earlier, first, second) : Level::error;
    if (level && (!worst || *level < worst->level)) worst = Race{&first, &second, address, *level};
    return level == Level::error;
  });
  return worst;
}

}  // namespace

std::optional<uint64_t> first_common_byte(const Range& one, const Range& other) {
  if (one.count > other.count) return first_common_byte(other, one);
  if (one.end() <= other.begin || other.end() <= one.begin) return std::nullopt;
  for (uint64_t run = 0; run < one.count; ++run) {
    const uint64_t begin = one.begin + run * one.stride;
    if (begin >= other.end()) break;
    // The first run of the other range that ends after this one begins.
    const uint64_t next =
        begin < other.begin + other.bytes ? 0 : (begin - other.begin - other.bytes) / other.stride + 1;
    const uint64_t other_begin = other.begin + next * other.stride;
    if (other_begin < begin + one.bytes) return std::max(begin, other_begin);
  }
  return std::nullopt;
}

void RaceCheck::add(const Operation& operation) {
  if (!simulator_.options.check_races) return;
  const Memory& memory = simulator_.memory;
  WorkRecord record{.origin = operation.origin, .stamp = operation.stamp, .completion = operation.completion()};
  if (const auto* copy = std::get_if<Copy>(&operation.work)) {
    record.name = copy->call;
    if (copy->returns_early) record.kind = WorkRecord::Kind::early_copy;
    add_rows(record, copy->source, false, memory);
    add_rows(record, copy->target, true, memory);
  } else if (const auto* fill = std::get_if<Fill>(&operation.work)) {
    record.name = fill->call;
    add_rows(record, fill->target, true, memory);
  } else if (const auto* call = std::get_if<LibraryCall>(&operation.work)) {
    record.name = call->call;
    for (const Operand& operand : call->operands) add_rows(record, operand.rows, operand.is_written, memory);
  } else if (const Free& freeing = std::get<Free>(operation.work); memory.find(freeing.start) != nullptr) {
    record.name = freeing.call;
    record.kind = WorkRecord::Kind::free;
    add_rows(record, {freeing.start, memory.find(freeing.start)->bytes}, true, memory);
  }
  check(std::move(record), operation.after.all, operation.after.all);
}

void RaceCheck::add(const Operation& operation, const machine::Launch& launch, const machine::LaunchResult& result) {
  if (!simulator_.options.check_races || !result.global) return;
  const machine::GlobalRanges& global = *result.global;
  StreamClock at_start = operation.after.at_start;
  for (const Trigger& trigger : operation.after.triggers) at_start.join(*trigger);
  simulator_.host_clock.shorten(at_start);
  *operation.trigger = global.triggers && !global.waits_before_trigger ? at_start : operation.after.all;

  WorkRecord record{.kind = WorkRecord::Kind::kernel,
                    .name = launch.kernel->display_name,
                    .origin = operation.origin,
                    .stamp = operation.stamp,
                    .completion = operation.completion(),
                    .triggers = global.triggers};
  bool signals_host = false;
  for (const Range& range : global.ranges) {
    if (range.begin - launch.grid_workspace < machine::kGridWorkspaceBytes) continue;
    add_range(record, range, simulator_.memory);
    if (!is_flag(range, *launch.kernel)) continue;
    if (std::ranges::count(record.flags, range.op, &Range::op) == 0) record.flags.push_back(range);
    signals_host |= simulator_.memory.is_shared_with_host(range.begin);
  }
  check(std::move(record), operation.after.all, at_start);
  if (signals_host) on_host_wait(operation.completion());  // the host may be polling that flag
}

void RaceCheck::check(WorkRecord record, const StreamClock& after, const StreamClock& at_start) {
  index_writes(record);
  StreamClock cooperating;
  std::set<Timeline> settled;
  for (const WorkRecord& earlier : std::views::reverse(records_)) {
    if (at_start.includes(earlier.stamp) || cooperating.includes(earlier.stamp)) continue;
    if (settled.contains(earlier.stamp.timeline)) continue;
    const bool only_before_wait = after.includes(earlier.stamp);
    if (share_a_flag(earlier, record, only_before_wait)) {
      cooperating.join(earlier.completion);
      cooperating.join(record.completion);
    } else if (const std::optional<Race> race = find_race(earlier, record, only_before_wait)) {
      const Access first{earlier, *race->earlier};
      const Access second{record, *race->later};
      const diagnostics::Finding finding =
          only_before_wait ? report_early_access(simulator_, first, second, race->address, race->level)
                           : report_stream_race(simulator_, first, second, race->address);
      simulator_.listener.on_finding(finding);
      // One wait for this work would cover all that is before it.
      if (finding.is_error()) settled.insert(earlier.stamp.timeline);
    }
  }
  const bool cooperates = cooperating.includes(record.stamp);
  if (record.kind != WorkRecord::Kind::free) keep(std::move(record));
  // What the flags order is not followed, so nothing is claimed about either kernel from here on.
  if (cooperates) on_host_wait(cooperating);
}

void RaceCheck::keep(WorkRecord record) {
  if (record.reads.empty() && record.writes.empty()) return;
  // Whatever is not ordered after an earlier copy of the same work is not ordered after this one either.
  const auto repeated = std::ranges::find_if(records_, [&](const WorkRecord& earlier) {
    return earlier.hash == record.hash && earlier.stamp.timeline == record.stamp.timeline;
  });
  if (repeated != records_.end()) records_.erase(repeated);
  records_.push_back(std::move(record));
  size_t ranges = 0;
  for (const WorkRecord& kept : records_) ranges += kept.reads.size() + kept.writes.size();
  while (records_.size() > kMostRecords || (ranges > kMostRanges && records_.size() > 1)) {
    ranges -= records_.front().reads.size() + records_.front().writes.size();
    records_.pop_front();
  }
}

void RaceCheck::on_host_wait(const StreamClock& clock) {
  simulator_.host_clock.join(clock);
  std::erase_if(records_, [this](const WorkRecord& record) { return simulator_.host_clock.includes(record.stamp); });
}

}  // namespace b200sim::device
