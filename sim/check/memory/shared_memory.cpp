#include "sim/check/memory/shared_memory.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace b200sim::check {
namespace {

using layout::kChunkBytes;
using Chunk = OperandChunks::Chunk;

constexpr Parts kWholeChunk = 0xFFFF;
constexpr uint32_t kMbarrierBytes = 8;
constexpr uint32_t kChunksInLine = 8;

Parts parts_at(SharedAddress address, uint32_t bytes) { return ((1U << bytes) - 1) << address % kChunkBytes; }

machine::AddressRange range_of_mbarrier(SharedAddress address) {
  return {machine::AddressRange::Pattern::uniform, kMbarrierBytes, address};
}

}  // namespace

void SharedMemory::reset(const machine::Launch& launch) {
  // A swizzle may move a chunk past the end, within its 128-byte line.
  cells_per_cta_ = (launch.shared_end() + 127) / 128 * 128 / kChunkBytes;
  shadow_.reset(launch.cluster().count() * cells_per_cta_);
  deferred_.reset(launch);
}

uint32_t SharedMemory::conflict(const Access& earlier, const Access& later, uint32_t cell, Parts overlap) {
  if (is_invalidating_) return 0;
  const auto judge_all = [&] { judge_each_lane(earlier, later, cell, overlap); };
  if (earlier.agent == Agent::mma || later.agent == Agent::mma) return reporter_.withhold(judge_all);
  judge_all();
  return 0;
}

void SharedMemory::hand_over_races() {
  uint32_t findings = 0;
  for (const auto& [cell, withheld] : racy_cells_) findings |= withheld;
  for (const uint32_t bit : machine::each_lane(findings)) {
    std::vector<SharedAddress> chunks;
    for (const auto& [cell, withheld] : racy_cells_) {
      if ((withheld >> bit & 1) != 0)
        chunks.push_back(machine::shared_address(cell / cells_per_cta_, cell % cells_per_cta_ * kChunkBytes));
    }
    values_.follow_race(reporter_.withheld(bit), chunks);
  }
  racy_cells_.clear();
}

void SharedMemory::judge_each_lane(const Access& earlier, const Access& later, uint32_t cell, Parts overlap) {
  if (earlier.lane_bytes == 0 && later.lane_bytes == 0) {
    judge(earlier, later, cell, overlap);
    return;
  }
  if (are_in_order(earlier, later)) return;
  shadow_.judge_each_cell();
  const uint32_t unit = 1U << std::countr_zero(static_cast<uint32_t>(earlier.lane_bytes | later.lane_bytes));
  for (uint32_t byte = 0; byte < kChunkBytes; byte += unit) {
    const Parts part = parts_at(byte, unit) & overlap;
    if (part != 0) judge(narrowed(earlier, cell, part), narrowed(later, cell, part), cell, part);
  }
}

bool SharedMemory::are_in_order(const Access& earlier, const Access& later) const {
  if (earlier.agent == Agent::mbarrier) return false;
  if (earlier.agent == Agent::cp_async) return races_.follows_cp_async(earlier, later);
  if (uses_async_proxy(later.agent) && order_.unfenced_lanes(ClockKind::shared_proxy_fenced, earlier, later.warp) != 0)
    return false;
  if (earlier.agent == Agent::thread && is_same_thread(earlier.site, later.site))
    return has_same_lanes(earlier, later) || order_.is_known_to_each_lane(earlier, later);
  return order_.missing_edge(earlier, later).what == Missing::nothing;
}

void SharedMemory::judge(const Access& earlier, const Access& later, uint32_t cell, Parts overlap) {
  if (is_same_instruction(earlier, later)) return;
  races_.judge_shared({.earlier = earlier,
                       .later = later,
                       .cta = cell / cells_per_cta_,
                       .position = cell % cells_per_cta_ * kChunkBytes + std::countr_zero(overlap),
                       .history = {&shadow_, cell, overlap}});
}

/// Lanes that store to one address together are one store.
bool SharedMemory::is_same_instruction(const Access& earlier, const Access& later) const {
  if (earlier.site.op != later.site.op || earlier.warp != later.warp || later.agent != Agent::thread) return false;
  if (event_ == nullptr || (earlier.site.lanes & ~event_->site.lanes) != 0) return false;
  const auto& addresses = *event_->addresses;
  return addresses[machine::first_lane(earlier.site.lanes)] == addresses[machine::first_lane(later.site.lanes)];
}

bool SharedMemory::repeats_store(const Access& store, LaneMask lanes, SharedAddress address, const uint8_t* data,
                                 uint32_t bytes) const {
  if (shadow_.written(cell_of(address)) == 0) return false;
  const uint8_t* held = &reporter_.view().shared_memory(machine::cta_of(address))[machine::offset_of(address)];
  if (*held != *data || std::memcmp(held, data, bytes) != 0) return false;
  Access own = store;
  own.site.lanes = lanes;
  return has_unordered_store(own, cell_of(address), parts_at(address, bytes));
}

bool SharedMemory::has_unordered_store(const Access& store, uint32_t cell, Parts parts) const {
  return shadow_.any_write(cell, parts, [&](const Access& other) {
    return is_plain_store(other) && order_.missing_edge(other, store).what != Missing::nothing;
  });
}

LaneMask SharedMemory::touch_as_range(const machine::MemoryAccess& event, const Access& whole, LaneMask rest) {
  const uint32_t first = machine::first_lane(rest);
  const uint64_t* addresses = &(*event.addresses)[first];
  if (addresses[0] % kChunkBytes != 0) return 0;
  const uint32_t neighbours = std::countr_one(rest >> first);
  uint32_t lanes = event.range.pattern == machine::AddressRange::Pattern::consecutive ? neighbours : 1;
  while (lanes < neighbours && addresses[lanes] == addresses[0] + lanes * event.bytes) ++lanes;
  // A swizzle puts a line's chunks in another order.
  uint32_t swizzled = 1;
  const uint32_t most_swizzled = event.bytes == kChunkBytes ? std::min(neighbours, kChunksInLine) : 0;
  while (swizzled < most_swizzled && addresses[swizzled] == (addresses[0] ^ swizzled * kChunkBytes)) ++swizzled;
  const bool is_swizzled = swizzled > lanes;
  const uint32_t chunks = std::max(lanes, swizzled) * event.bytes / kChunkBytes;
  lanes = chunks * kChunkBytes >> std::countr_zero(event.bytes);
  if (lanes < 2) return 0;

  const uint32_t first_cell = cell_of(addresses[0]);
  Access access = whole;
  access.site.lanes = machine::kAllLanes >> (machine::kWarpSize - lanes) << first;
  access.lane_bytes = event.bytes;
  access.shape = first_cell + (is_swizzled ? kSwizzledChunks : 0);
  access.is_duplicate = false;
  const auto may_be_unordered = [&](const Access& other) {
    return is_plain_store(other) && !order_.is_known_to_each_lane(other, access) &&
           (other.warp != access.warp || !has_same_lanes(other, access));
  };
  const auto cell_at = [&](uint32_t chunk) { return is_swizzled ? first_cell ^ chunk : first_cell + chunk; };
  const uint32_t lowest_cell = first_cell - (is_swizzled ? first_cell % kChunksInLine : 0);
  if (access.writes &&
      shadow_.any_write_in_cells(lowest_cell, is_swizzled ? kChunksInLine : chunks, may_be_unordered)) {
    for (uint32_t chunk = 0; chunk < chunks; ++chunk) {
      if (has_unordered_store(narrowed(access, cell_at(chunk), kWholeChunk), cell_at(chunk), kWholeChunk)) return 0;
    }
  }
  shadow_.begin(access, kWholeChunk);
  for (uint32_t chunk = 0; chunk < chunks; ++chunk) touch_cell(cell_at(chunk));
  return access.site.lanes;
}

void SharedMemory::touch(const Access& access, SharedAddress address, uint32_t bytes) {
  shadow_.begin(access, parts_at(address, bytes));
  touch_cell(cell_of(address));
}

void SharedMemory::enter_deferred_accesses(const machine::AddressRange& range, const Access& access) {
  deferred_.prepare_for(range, access, [&](const auto& event, const Access& own) { touch_by_lanes(event, own); });
}

void SharedMemory::access_by_lanes(const machine::MemoryAccess& event, const Access& access) {
  if (deferred_.defer(event, access)) return;
  enter_deferred_accesses(event.range, access);
  touch_by_lanes(event, access);
}

void SharedMemory::touch_by_lanes(const machine::MemoryAccess& event, const Access& access) {
  const auto& addresses = *event.addresses;
  event_ = &event;
  const bool may_share_chunks = event.bytes <= kChunkBytes && !access.is_strong;
  bool has_begun = false;
  for (LaneMask rest = event.site.lanes, lanes = 0; rest != 0; rest &= ~lanes) {
    lanes = may_share_chunks ? touch_as_range(event, access, rest) : 0;
    if (lanes != 0) {
      has_begun = false;
      continue;
    }
    if (!std::exchange(has_begun, true)) shadow_.begin(access, 0);
    // Neighbours with one address act as one: a broadcast, or one value stored by them all.
    const uint64_t address = addresses[machine::first_lane(rest)];
    for (const uint32_t lane : machine::each_lane(rest)) {
      if (addresses[lane] != address) break;
      lanes |= machine::lane_bit(lane);
    }
    for (uint32_t byte = 0; byte < event.bytes; byte += kChunkBytes) {
      const uint32_t bytes = std::min(event.bytes, kChunkBytes);
      const uint32_t first_byte = machine::first_lane(rest) * event.bytes + byte;
      const bool is_duplicate =
          event.stored != nullptr && repeats_store(access, lanes, address + byte, event.stored + first_byte, bytes);
      if (is_duplicate) deferred_.keep_stores();
      const uint32_t cell = cell_of(address + byte);
      note_races(cell, shadow_.touch_by_lanes(lanes, is_duplicate, cell, parts_at(address + byte, bytes)));
    }
  }
  event_ = nullptr;
  hand_over_races();
}

void SharedMemory::copy(const machine::BulkCopy& copy, SharedAddress start, const Access& access) {
  if (copy.immediate) {  // which may be smaller than a chunk
    touch(access, start, copy.bytes());
    return;
  }
  shadow_.begin(access, kWholeChunk);
  machine::CopyFootprint(copy).for_each_shared_chunk(start, [&](SharedAddress address) {
    if (machine::offset_of(address) / kChunkBytes < cells_per_cta_) touch_cell(cell_of(address));
  });
  hand_over_races();
}

void SharedMemory::read_operand(uint32_t cta, const machine::TensorCoreFootprint::SharedRead& read,
                                const Access& access) {
  const uint32_t first_cell = cta * cells_per_cta_;
  shadow_.begin(access, kWholeChunk);
  for (const Chunk chunk : operand_chunks_.find(read)) {
    if (chunk.index < cells_per_cta_) touch_cell(first_cell + chunk.index);
  }
  hand_over_races();
}

void SharedMemory::place_mbarrier(SharedAddress address, Access access) {
  access.agent = Agent::mbarrier;
  enter_deferred_accesses(range_of_mbarrier(address), access);
  touch(access, address, kMbarrierBytes);
  hand_over_races();
}

void SharedMemory::remove_mbarrier(SharedAddress address, const Access& access) {
  enter_deferred_accesses(range_of_mbarrier(address), access);
  is_invalidating_ = true;
  touch(access, address, kMbarrierBytes);
  is_invalidating_ = false;
}

}  // namespace b200sim::check
