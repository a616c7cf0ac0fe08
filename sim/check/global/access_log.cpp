#include "sim/check/global/access_log.hpp"

#include <cstring>

namespace b200sim::check {
namespace {

constexpr uint64_t scramble(uint64_t value) {
  value = (value ^ value >> 32) * 0x9E3779B97F4A7C15;
  return value ^ value >> 29;
}

/// Makes `next` the last repeat of `record`, if it keeps to the pattern. The two have one instruction and one shape.
bool extend(AccessRecord& record, const AccessRecord& next) {
  const Access last = record.access_at(record.count - 1);
  const Access& access = next.access;
  const bool steps_warps = access.warp != last.warp;
  if (record.past != next.past || record.allocation != next.allocation || last.site.lanes != access.site.lanes ||
      record.before_wait != next.before_wait || record.after_trigger != next.after_trigger) {
    return false;
  }
  if (steps_warps ? access.agent != Agent::thread || access.warp != last.warp + 1 || access.epoch != last.epoch
                  : access.done.component != last.done.component) {
    return false;
  }
  const auto steps = std::tuple(static_cast<int64_t>(next.base - record.base_at(record.count - 1)),
                                access.epoch - last.epoch, access.done.value - last.done.value, steps_warps);
  const bool overwrites = std::get<0>(steps) == 0;
  if (overwrites && steps_warps && access.writes) return false;
  auto known_steps = std::tie(record.stride, record.epoch_step, record.done_step, record.steps_warps);
  if (record.count > 1 && known_steps != steps) return false;
  known_steps = steps;
  ++record.count;
  record.checksum = next.checksum + (overwrites ? 0 : record.checksum);
  return true;
}

}  // namespace

Access AccessRecord::access_at(uint32_t repeat) const {
  Access result = access;
  result.epoch += repeat * epoch_step;
  result.done.value += repeat * done_step;
  if (steps_warps) {
    result.warp += repeat;
    result.site.warp += repeat;
    result.done.component += repeat;
  }
  return result;
}

uint64_t checksum_of(uint64_t address, const uint8_t* data, uint32_t bytes, uint32_t lane_bytes) {
  const uint32_t piece = lane_bytes == 0 ? 8 : std::min(lane_bytes, 8U);
  uint64_t sum = 0;
  for (uint32_t at = 0; at + piece <= bytes; at += piece) {
    uint64_t value = 0;
    std::memcpy(&value, data + at, piece);
    sum += scramble(scramble(address + at) + value);
  }
  return sum;
}

void AccessLogger::reset(uint32_t warps) {
  log_ = {};
  warps_ = warps;
  std::ranges::fill(latest_, kNone);
  shapes_.clear();
}

uint32_t AccessLogger::intern(std::span<const ByteRun> runs) {
  uint64_t hash = 0;
  for (const ByteRun& run : runs) hash = scramble(hash + run.offset) + (uint64_t{run.bytes} << 32 | run.lanes);
  const auto [found, is_new] = shapes_.try_emplace(hash);
  const std::span known = std::span(log_.runs).subspan(found->second);
  if (is_new || known.size() < runs.size() || !std::ranges::equal(known.first(runs.size()), runs)) {
    found->second = log_.runs.size();
    log_.runs.insert(log_.runs.end(), runs.begin(), runs.end());
  }
  return found->second;
}

uint32_t AccessLogger::add(AccessRecord record, std::span<const ByteRun> runs) {
  const Access& access = record.access;
  const auto [row, is_new] =
      rows_.try_emplace(reinterpret_cast<uintptr_t>(access.site.op) + (record.reads_map ? 1 : 0), latest_.size());
  if (is_new) latest_.resize(latest_.size() + warps_, kNone);
  uint32_t& latest = latest_[row->second + access.warp];
  const uint32_t candidate = latest != kNone || access.site.warp == 0 ? latest : latest_[row->second + access.warp - 1];

  record.run_count = runs.size();
  if (candidate != kNone && std::ranges::equal(log_.runs_of(log_.records[candidate]), runs)) {
    AccessRecord& previous = log_.records[candidate];
    if (previous.access.writes == access.writes && extend(previous, record)) return latest = candidate;
    record.first_run = previous.first_run;
  } else {
    record.first_run = intern(runs);
  }
  log_.records.push_back(record);
  return latest = log_.records.size() - 1;
}

}  // namespace b200sim::check
