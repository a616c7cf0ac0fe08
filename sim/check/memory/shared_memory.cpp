#include "sim/check/memory/shared_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace b200sim::check {
namespace {

using layout::kChunkBytes;
using Chunk = OperandChunks::Chunk;

constexpr Parts kWholeChunk = 0xFFFF;
constexpr uint32_t kMbarrierBytes = 8;
constexpr uint32_t kMostOperandRows = 256;

/// Whether the straight code after a load computes with its value. Loads that the compiler hoists above their
/// condition, and prefetches past the last tile, are not followed by such a use.
bool is_surely_used(const machine::Op& load, const machine::Kernel& kernel) {
  const machine::Op* end = kernel.ops.data() + kernel.ops.size();
  for (const machine::Op* op = &load + 1; op != end && op->flow < machine::Flow::branch; ++op) {
    if (op->is_auxiliary) continue;
    if (std::ranges::find_first_of(op->sources(), load.destinations()) == op->sources().end()) continue;
    const std::string_view opcode = op->instruction->opcode;
    return op->guard == load.guard && !opcode.starts_with("selp") && !opcode.starts_with("mov");
  }
  return false;
}

bool stays_inside_tensor(const machine::BulkCopy& copy) {
  for (uint32_t i = 0; copy.map && i < copy.map->rank; ++i) {
    if (copy.coordinates[i] + uint64_t{copy.map->box[i]} > copy.map->dims[i]) return false;
  }
  return true;
}

}  // namespace

void SharedMemory::reset(uint32_t ctas, uint32_t bytes) {
  // A swizzle may move a chunk past the end, within its 128-byte line.
  cells_per_cta_ = (bytes + 127) / 128 * 128 / kChunkBytes;
  shadow_.reset(ctas * cells_per_cta_);
}

void SharedMemory::conflict(const Access& earlier, const Access& later, uint32_t cell, Parts overlap) {
  if (is_invalidating_) return;
  races_.judge_shared({.earlier = earlier,
                       .later = later,
                       .cta = cell / cells_per_cta_,
                       .position = cell % cells_per_cta_ * kChunkBytes + std::countr_zero(overlap)});
}

bool SharedMemory::touch(const Access& access, SharedAddress address, uint32_t bytes) {
  const Parts parts = ((1U << bytes) - 1) << address % kChunkBytes;
  shadow_.begin(access, parts);
  return shadow_.touch(cell_of(address)) == parts;
}

void SharedMemory::access_by_lanes(const machine::MemoryAccess& event, Access access) {
  const auto& addresses = *event.addresses;
  LaneMask unwritten = 0;
  for (LaneMask rest = event.site.lanes; rest != 0; rest &= ~access.site.lanes) {
    // Neighbours with one address act as one: a broadcast, or one value stored by them all.
    const uint64_t address = addresses[machine::first_lane(rest)];
    access.site.lanes = 0;
    for (const uint32_t lane : machine::each_lane(rest)) {
      if (addresses[lane] != address) break;
      access.site.lanes |= machine::lane_bit(lane);
    }
    bool is_unwritten = true;
    for (uint32_t byte = 0; byte < event.bytes; byte += kChunkBytes) {
      is_unwritten &= touch(access, address + byte, std::min(event.bytes, kChunkBytes));
    }
    if (is_unwritten) unwritten |= access.site.lanes;
  }

  const bool is_atomic = event.kind == machine::MemoryAccess::Kind::atomic;
  if (unwritten == 0 || (access.writes && !is_atomic)) return;
  const machine::Op& op = *event.site.op;
  if (is_atomic && op.instruction->opcode.find(".exch") != std::string_view::npos) return;
  const bool is_used = is_atomic || (!access.is_collective && is_surely_used(op, *reporter_.view().launch().kernel));
  access.site.lanes = unwritten;
  report_unwritten(access, is_used ? Level::error : Level::warning, addresses[machine::first_lane(unwritten)], "");
}

void SharedMemory::copy(const machine::BulkCopy& copy, SharedAddress start, const Access& access) {
  const layout::Swizzle swizzle = copy.swizzle();
  const bool is_dense = copy.row_pitch == copy.row_bytes || copy.rows == 1;
  const uint32_t rows = is_dense ? 1 : copy.rows;
  const uint32_t row_bytes = is_dense ? copy.bytes() : copy.row_bytes;
  // A swizzle only permutes the chunks of each 128-byte line.
  const bool fills_lines = is_dense && start % 128 == 0 && row_bytes % 128 == 0;
  uint32_t unwritten = 0;
  SharedAddress first_unwritten = 0;
  shadow_.begin(access, kWholeChunk);
  for (uint32_t row = 0; row < rows; ++row) {
    for (uint32_t byte = 0; byte < row_bytes; byte += kChunkBytes) {
      const SharedAddress plain = start + row * copy.row_pitch + byte;
      const SharedAddress address = fills_lines ? plain : layout::swizzled(swizzle, plain);
      if (machine::offset_of(address) / kChunkBytes >= cells_per_cta_) return;
      if (shadow_.touch(cell_of(address)) == kWholeChunk && unwritten++ == 0) first_unwritten = address;
    }
  }
  if (unwritten == 0 || access.writes) return;
  const uint32_t chunks = copy.bytes() / kChunkBytes;
  if (!stays_inside_tensor(copy)) return;
  report_unwritten(access, unwritten == chunks ? Level::error : Level::warning, first_unwritten,
                   fmt::format("{} of its {} bytes were never written", unwritten * kChunkBytes, copy.bytes()));
}

void SharedMemory::read_operand(uint32_t cta, const machine::MmaOperand& operand, std::string_view name,
                                const Access& access, uint32_t first_row, uint32_t end_row, uint32_t row_bytes) {
  const std::span<const Chunk> chunks = operand_chunks_.find(operand, first_row, end_row, row_bytes);
  const uint32_t first_cell = cta * cells_per_cta_;
  uint32_t gaps = 0;
  uint32_t first_gap = 0;
  std::array<uint8_t, kMostOperandRows> row_gaps{};
  shadow_.begin(access, kWholeChunk);
  for (const Chunk chunk : chunks) {
    if (chunk.index >= cells_per_cta_) continue;
    if (const Parts missing = shadow_.touch(first_cell + chunk.index); missing != 0) [[unlikely]] {
      if (gaps++ == 0) first_gap = chunk.index * kChunkBytes + std::countr_zero(missing);
      row_gaps[chunk.row] += missing == kWholeChunk || operand.major == layout::Major::mn ? 1 : 0;
    }
  }
  if (gaps == 0) return;

  // Whole rows that are missing spoil only their own rows or columns of D, which a ragged tile never stores.
  const size_t chunks_a_row = std::ranges::count_if(chunks, [&](Chunk chunk) { return chunk.row == first_row; });
  const bool whole_rows = gaps < chunks.size() && std::ranges::count(row_gaps, chunks_a_row) * chunks_a_row == gaps;
  report_unwritten(access, whole_rows ? Level::warning : Level::error, machine::shared_address(cta, first_gap),
                   fmt::format("{} of the {} 16-byte chunks of {} were not written{}", gaps, chunks.size(), name,
                               whole_rows ? ": whole rows, which is harmless if their results are never used" : ""));
}

void SharedMemory::place_mbarrier(SharedAddress address, Access access) {
  access.agent = Agent::mbarrier;
  touch(access, address, kMbarrierBytes);
}

void SharedMemory::remove_mbarrier(SharedAddress address, const Access& access) {
  is_invalidating_ = true;
  touch(access, address, kMbarrierBytes);
  is_invalidating_ = false;
}

void SharedMemory::report_unwritten(const Access& access, Level level, SharedAddress address,
                                    const std::string& extent) {
  reporter_.report(Code::unwritten_shared, level, access.site, {}, [&](Finding& finding) {
    finding.message =
        fmt::format("{} reads {}, which nothing has written", noun_of(access), reporter_.shared_name(address));
    finding.locations[0].label = "reads it";
    if (!extent.empty()) finding.notes.push_back(extent);
    finding.notes.emplace_back("shared memory starts with whatever an earlier kernel left, NaN included");
    finding.advice = {"write it first, with zeros where a tile has no data, or check the address"};
    finding.memory = reporter_.variable_at(address);
    finding.facts["shared_offset"] = machine::offset_of(address);
  });
}

}  // namespace b200sim::check
