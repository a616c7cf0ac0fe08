#include "sim/check/operands/provenance.hpp"

#include <algorithm>

namespace b200sim::check::operands {
namespace {

constexpr uint32_t kCopyAlignment = 128;

uint32_t row_dimension_of(const layout::TensorMap& map) {
  for (uint32_t d = 1; d < map.rank; ++d) {
    if (layout::box_extent(map, d) > 1) return d;
  }
  return 1;
}

/// The dimensions that run along a row, as a mask. A swizzled box is at most 128 bytes wide, so kernels fetch a wider
/// tile in one copy by cutting its rows into pieces and making the piece an outer dimension.
uint32_t column_dimensions_of(const TensorCopy& copy) {
  const layout::TensorMap& map = copy.map();
  uint32_t mask = 1;
  if (map.box[0] != map.dims[0]) return mask;
  for (uint32_t d = 1; d < map.rank; ++d) {
    const bool continues_row = map.strides[d] == copy.footprint().moved_row_bytes();
    if (continues_row && map.strides[d] < map.strides[copy.row_dimension]) mask |= 1U << d;
  }
  return mask;
}

bool has_rows(const machine::BulkCopy& event) {
  // gather4 and im2col may rightly bring one row twice, which would look like a misread tile.
  return event.map && event.map->rank >= 2 && event.map->interleave == 0 &&
         event.mode == machine::BulkCopy::Mode::tile && event.map->strides[row_dimension_of(*event.map)] != 0;
}

}  // namespace

void Provenance::reset(uint32_t shared_bytes) {
  chunks_.assign((shared_bytes + kChunkBytes - 1) / kChunkBytes, Chunk{});
  stores_.resize(chunks_.size());
  copies_.resize(end() / kCopyAlignment + 1);
  stages_.clear();
  latest_stage_.clear();
  tmem_.fill({});
}

void Provenance::record_load(const machine::BulkCopy& event, uint64_t barrier_phase, Time now) {
  const uint32_t start = machine::offset_of(event.shared);
  if (start >= end()) return;
  if (!has_rows(event)) {
    machine::CopyFootprint(event).for_each_shared_chunk(start, [&](uint32_t address) {
      if (address < end()) chunks_[address / kChunkBytes] = {.origin = Origin::bytes};
    });
    return;
  }
  const auto slot = static_cast<uint16_t>(start / kCopyAlignment);
  TensorCopy& copy = copies_.edit(slot);
  const bool same_shape = copy.event.row_bytes == event.row_bytes && copy.event.rows == event.rows &&
                          copy.event.swizzle() == event.swizzle();
  if (!same_shape) {
    // What this copy leaves of the previous one here is about to lose its coordinates.
    for (uint32_t index = start / kChunkBytes; index < std::min(copy.end(), end()) / kChunkBytes; ++index) {
      Chunk& chunk = chunks_[index];
      if (chunk.origin == Origin::tensor && chunk.copy == slot) chunk = {.origin = Origin::bytes};
    }
  }
  const uint32_t row_dimension = row_dimension_of(*event.map);
  copy = {.event = event,
          .time = now,
          .row_dimension = row_dimension,
          .pitch = static_cast<int64_t>(event.map->strides[row_dimension] * event.map->element_strides[row_dimension])};
  copy.stage = join_stage(copy, barrier_phase);
  place_rows(copy, slot);
}

uint32_t Provenance::join_stage(const TensorCopy& copy, uint64_t phase) {
  const auto [latest, is_new] = latest_stage_.try_emplace(copy.event.barrier.value_or(0));
  if (is_new || stages_[latest->second].phase != phase) {
    latest->second = stages_.size();
    stages_.push_back({phase, {copy.start(), copy.end()}});
  }
  Range& addresses = stages_[latest->second].addresses;
  addresses = {std::min(addresses.begin, copy.start()), std::max(addresses.end, copy.end())};
  return latest->second;
}

void Provenance::place_rows(const TensorCopy& copy, uint16_t slot) {
  const layout::TensorMap& map = copy.map();
  const machine::CopyFootprint footprint = copy.footprint();
  const uint32_t column_dimensions = column_dimensions_of(copy);
  const layout::Swizzle swizzle = map.swizzle;
  const uint32_t row_bytes = copy.event.row_bytes;
  const uint32_t count = chunks_.size();
  footprint.for_each_row([&](const machine::CopyFootprint::Row& row) {
    // Unsigned, since a box may begin before its tensor and have any coordinates.
    uint64_t row_address = map.base;
    uint64_t column = row.coordinates[0] * footprint.shared_bits() / 8;
    for (uint32_t d = 1; d < map.rank; ++d) {
      if ((column_dimensions >> d & 1) != 0) {
        column += row.coordinates[d] * row_bytes;
      } else {
        row_address += row.coordinates[d] * map.strides[d];
      }
    }
    const uint32_t row_start = machine::offset_of(row.shared);
    for (uint32_t byte = 0; byte < row_bytes; byte += kChunkBytes) {
      const uint32_t index = layout::swizzled(swizzle, row_start + byte) / kChunkBytes;
      if (index >= count) continue;
      chunks_[index] = {static_cast<int64_t>(row_address), static_cast<int32_t>(column + byte), slot, Origin::tensor};
    }
  });
}

bool Provenance::is_in_unread_tile(const Chunk& chunk) const {
  if (chunk.origin != Origin::tensor && chunk.origin != Origin::patch) return false;
  const TensorCopy& copy = copy_of(chunk);
  return std::ranges::count(stages_[copy.stage].tensors_read, copy.map().base) == 0;
}

[[gnu::flatten]] void Provenance::record_store(uint32_t address, const machine::Site& site, uint32_t lane, Time now,
                                               const Element& element) {
  if (address >= end()) return;
  Chunk& chunk = chunks_[address / kChunkBytes];
  Store& store = stores_.edit(address / kChunkBytes);
  const bool was_stored = chunk.origin == Origin::threads || chunk.origin == Origin::patch;
  store.site = site;
  store.time = now;
  store.lane = lane;
  store.latest_reader = {};
  if (address % kChunkBytes == 0) {
    store.element = element;
  } else if (!was_stored) {
    store.element = {};
  }
  chunk = {.copy = chunk.copy, .origin = is_in_unread_tile(chunk) ? Origin::patch : Origin::threads};
}

void Provenance::record_mma_read(uint32_t address, const Reader& reader) {
  if (address >= end()) return;
  Chunk& chunk = chunks_[address / kChunkBytes];
  chunk.read = true;
  if (chunk.origin == Origin::threads) stores_.edit(address / kChunkBytes).latest_reader = reader;
  if (is_in_unread_tile(chunk)) stages_[copy_of(chunk).stage].tensors_read.push_back(copy_of(chunk).map().base);
}

void Provenance::record_other_read(uint32_t address) {
  if (address >= end()) return;
  Chunk& chunk = chunks_[address / kChunkBytes];
  chunk.read = true;
  if (chunk.origin == Origin::tensor) copies_.edit(chunk.copy).read_by_others = true;
}

void Provenance::record_tmem(uint32_t first_column, uint32_t columns, const ColumnOrigin& origin) {
  const uint32_t last = std::min(first_column + columns, layout::kTmemColumns);
  for (uint32_t column = first_column; column < last; ++column) tmem_[column] = origin;
}

Time Provenance::written_at(uint32_t address) const {
  switch (at(address).origin) {
    case Origin::tensor: return copy_at(address).time;
    case Origin::patch:
    case Origin::threads: return store_at(address).time;
    default: return UINT64_MAX;
  }
}

bool Provenance::was_read(uint32_t address) const {
  const Chunk& chunk = at(address);
  return chunk.read || (chunk.origin == Origin::tensor && copy_of(chunk).read_by_others);
}

Range Provenance::stored_chunks_around(uint32_t address) const {
  Range run{address / kChunkBytes * kChunkBytes, address / kChunkBytes * kChunkBytes};
  while (at(run.begin - kChunkBytes).origin == Origin::threads) run.begin -= kChunkBytes;
  while (at(run.end).origin == Origin::threads) run.end += kChunkBytes;
  return run;
}

std::optional<Range> Provenance::stored_columns_near(uint32_t column) const {
  const auto is_stored = [&](uint32_t other) {
    return other < layout::kTmemColumns && tmem_[other].holds == ColumnOrigin::Holds::stored;
  };
  for (uint32_t distance = 0; distance < layout::kTmemColumns; ++distance) {
    for (const uint32_t found : {column - distance, column + distance}) {
      if (!is_stored(found)) continue;
      Range run{found, found};
      while (is_stored(run.begin - 1)) --run.begin;
      while (is_stored(run.end)) ++run.end;
      return run;
    }
  }
  return std::nullopt;
}

}  // namespace b200sim::check::operands
