#include "sim/check/layout/reading.hpp"

#include <algorithm>
#include <vector>

namespace b200sim::check::operands {
namespace {

using layout::Major;

bool holds_plain_tile(const Provenance& memory, const Footprint& footprint) {
  const Chunk& first = memory.at(footprint.at(0, 0));
  if (first.origin != Origin::tensor) return false;
  const int64_t pitch = memory.copy_of(first).pitch;
  for (uint32_t index = 0; index < footprint.chunks_per_line(); ++index) {
    const auto column = static_cast<int32_t>(first.column + index * kChunkBytes);
    int64_t row = first.row;
    for (uint32_t line = 0; line < footprint.lines(); ++line, row += pitch) {
      const Chunk& chunk = memory.at(footprint.at(line, index));
      if (chunk.row != row || chunk.column != column) return false;
    }
  }
  return true;
}

template <class Visit>
void for_each_chunk_of_strip(const Provenance& memory, const Reading& reading, Visit visit) {
  memory.find_chunk(reading.batch, [&](uint32_t address, const Chunk& chunk) {
    const Position position = position_of(memory, chunk, reading.operand);
    if (position.mn == reading.mn && memory.copy_of(chunk).map().base == reading.tensor) {
      visit(layout::swizzled(memory.copy_of(chunk).map().swizzle, address), position.k);
    }
    return false;
  });
}

}  // namespace

Footprint::Footprint(const MmaOperand& operand) {
  const layout::SmemDescriptor d = operand.descriptor;
  const uint32_t bytes = layout::element_bytes(operand.type);
  const uint32_t rows = std::min(operand.rows, kMaxRows);
  const bool k_major = operand.major == Major::k;
  lines_ = k_major ? rows : k_extent(operand);
  chunks_per_line_ = std::max((k_major ? k_extent(operand) : rows) * bytes / kChunkBytes, 1U);

  // An element's offset is the sum of its line's and its chunk's, which saves most of operand_address's work.
  const auto offset = [&](uint32_t line, uint32_t element) {
    return k_major ? layout::operand_offset(d, Major::k, bytes, line, element)
                   : layout::operand_offset(d, Major::mn, bytes, element, line);
  };
  std::array<uint32_t, kMaxRows> line_offsets;
  for (uint32_t line = 0; line < lines_; ++line) line_offsets[line] = offset(line, 0);
  const uint32_t pattern_start = d.base_offset * 128;
  const uint32_t swizzle_mask = layout::swizzled(d.swizzle, 0x380) ^ 0x380;
  const uint32_t swizzle_shift = d.swizzle == layout::Swizzle::b128_atom32 ? 2 : 3;
  uint32_t* next = addresses_.data();
  for (uint32_t chunk = 0, count = lines_; chunk < chunks_per_line_; ++chunk) {
    const uint32_t base = d.start - pattern_start + offset(0, chunk * kChunkBytes / bytes);
    for (uint32_t line = 0; line < count; ++line) {
      const uint32_t address = base + line_offsets[line];
      *next++ = (address ^ ((address >> swizzle_shift) & swizzle_mask)) + pattern_start;
    }
  }
}

bool Footprint::contains(uint32_t address) const { return std::ranges::count(addresses(), address) != 0; }

std::optional<uint32_t> Footprint::repeated_address() const {
  std::vector<uint32_t> sorted(addresses().begin(), addresses().end());
  std::ranges::sort(sorted);
  const auto repeated = std::ranges::adjacent_find(sorted);
  return repeated == sorted.end() ? std::nullopt : std::optional(*repeated);
}

Shape shape_of(const Provenance& memory, const MmaOperand& operand) {
  const Footprint footprint(operand);
  if (holds_plain_tile(memory, footprint)) return Shape::plain;

  std::vector<std::optional<int64_t>> rows(footprint.lines());
  std::optional<uint64_t> tensor;
  const auto agrees = [](auto& known, auto value) {
    if (!known) known = value;
    return *known == value;
  };
  bool patched = false;
  for (uint32_t index = 0; index < footprint.chunks_per_line(); ++index) {
    std::optional<int32_t> column;
    for (uint32_t line = 0; line < footprint.lines(); ++line) {
      const Chunk& chunk = memory.at(footprint.at(line, index));
      if (chunk.origin != Origin::tensor) {
        patched = true;
      } else if (!agrees(column, chunk.column) || !agrees(rows[line], chunk.row) ||
                 !agrees(tensor, memory.copy_of(chunk).map().base)) {
        return Shape::broken;
      }
    }
  }
  if (footprint.repeated_address()) return Shape::broken;
  return patched ? Shape::patched : Shape::gathered;
}

Position position_of(const Provenance& memory, const Chunk& chunk, const MmaOperand& operand) {
  if (operand.major == Major::k) return {chunk.row, chunk.column / int64_t{layout::element_bytes(operand.type)}};
  const Copy& copy = memory.copy_of(chunk);
  const int64_t offset = chunk.row - static_cast<int64_t>(copy.map().base);
  const int64_t within_pitch = (offset % copy.pitch + copy.pitch) % copy.pitch;
  return {within_pitch + chunk.column, (offset - within_pitch) / copy.pitch};
}

Reading::Reading(const Provenance& memory, const MmaOperand& operand) : operand(operand) {
  if (operand.home == MmaOperand::Home::registers) return;
  if (operand.home == MmaOperand::Home::tmem) {
    source = Source::tmem;
    halves = {operand.tmem.column, operand.tmem.column + layout::kMmaKBytes / 8};
    return;
  }
  const uint32_t half_k = k_extent(operand) / 2;
  halves = {address_in(operand, 0, 0), address_in(operand, 0, half_k)};
  const Chunk& first = memory.at(halves[0]);
  if (first.origin == Origin::threads) source = Source::threads;
  if (first.origin != Origin::tensor) return;
  source = Source::tensor;
  tensor = memory.copy_of(first).map().base;
  batch = memory.copy_of(first).batch;
  is_plain = holds_plain_tile(memory, Footprint(operand));
  const Position position = position_of(memory, first, operand);
  const Chunk& second = memory.at(halves[1]);
  mn = position.mn;
  k = {position.k, second.origin == Origin::tensor ? position_of(memory, second, operand).k : position.k + half_k};
}

bool Reading::follows(const Reading& previous) const {
  if (source != previous.source) return false;
  switch (source) {
    case Source::tensor: return same_strip(previous) && k[0] == previous.k[0] + k_extent(operand);
    case Source::tmem: return halves[0] == previous.halves[0] + layout::kMmaKBytes / 4;
    case Source::threads: return halves[0] != previous.halves[0];
    default: return true;
  }
}

std::optional<MmaOperand> moved_to(const Provenance& memory, const Reading& reading, Position position,
                                   std::optional<uint32_t> batch) {
  MmaOperand moved = reading.operand;
  const auto holds_it = [&](uint32_t address, const Chunk& chunk) {
    if (moved.major == Major::k && chunk.row != position.mn) return false;
    const Position found = position_of(memory, chunk, moved);
    if (found.mn != position.mn || found.k != position.k) return false;
    moved.descriptor.start = layout::swizzled(moved.descriptor.swizzle, address);
    return memory.copy_of(chunk).map().base == reading.tensor && holds_plain_tile(memory, Footprint(moved));
  };
  return memory.find_chunk(batch, holds_it) ? std::optional(moved) : std::nullopt;
}

int64_t first_k_of_batch(const Provenance& memory, const Reading& reading) {
  int64_t first = reading.k[0];
  for_each_chunk_of_strip(memory, reading, [&](uint32_t, int64_t k) { first = std::min(first, k); });
  return first;
}

bool is_gathered_along_k(const Provenance& memory, const Reading& reading) {
  std::vector<std::pair<uint32_t, int64_t>> by_address;
  for_each_chunk_of_strip(memory, reading, [&](uint32_t address, int64_t k) { by_address.emplace_back(address, k); });
  std::ranges::sort(by_address);
  const int64_t k_per_chunk = reading.operand.major == Major::k ? k_extent(reading.operand) / 2 : 1;
  return std::ranges::adjacent_find(by_address, [&](const auto& earlier, const auto& later) {
           return later.second != earlier.second + k_per_chunk;
         }) != by_address.end();
}

}  // namespace b200sim::check::operands
