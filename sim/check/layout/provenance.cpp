#include "sim/check/layout/provenance.hpp"

#include <algorithm>
#include <utility>

#include "sim/ptx/module.hpp"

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
uint32_t column_dimensions_of(const layout::TensorMap& map, uint32_t row_dimension) {
  uint32_t mask = 1;
  if (map.box[0] != map.dims[0]) return mask;
  for (uint32_t d = 1; d < map.rank; ++d) {
    const bool continues_row = map.strides[d] == map.dims[0] * layout::element_bytes(map);
    if (continues_row && map.strides[d] < map.strides[row_dimension]) mask |= 1U << d;
  }
  return mask;
}

bool has_rows(const machine::BulkCopy& event) {
  return event.map && event.map->rank >= 2 && event.map->interleave == 0 &&
         event.map->strides[row_dimension_of(*event.map)] != 0;
}

}  // namespace

std::array<int64_t, layout::kMaxTensorRank> Copy::coordinates_at(uint32_t address) const {
  const uint32_t offset = layout::swizzled(map().swizzle, address) - start();
  std::array<int64_t, layout::kMaxTensorRank> coordinates{};
  coordinates[0] = int64_t{event.coordinates[0]} + offset % event.row_pitch / layout::element_bytes(map());
  uint32_t row = offset / event.row_pitch;
  for (uint32_t d = 1; d < map().rank; ++d) {
    const uint32_t extent = layout::box_extent(map(), d);
    coordinates[d] = int64_t{event.coordinates[d]} + row % extent * map().element_strides[d];
    row /= extent;
  }
  return coordinates;
}

bool Copy::in_bounds_at(uint32_t address) const {
  const auto coordinates = coordinates_at(address);
  for (uint32_t d = 0; d < map().rank; ++d) {
    if (coordinates[d] < 0 || std::cmp_greater_equal(coordinates[d], map().dims[d])) return false;
  }
  return true;
}

void Provenance::reset(uint32_t shared_bytes) {
  chunks_.assign((shared_bytes + kChunkBytes - 1) / kChunkBytes, Chunk{});
  stores_.resize(chunks_.size());
  copies_.resize(end() / kCopyAlignment + 1);
  batches_.clear();
  latest_batch_.clear();
  tmem_.fill({});
}

void Provenance::record_load(const machine::BulkCopy& event, uint64_t barrier_phase, Time now) {
  const uint32_t start = machine::offset_of(event.shared);
  if (start >= end()) return;
  if (!has_rows(event)) {
    const uint32_t last = std::min(start + std::max(event.bytes(), event.rows * event.row_pitch), end());
    std::fill(chunks_.begin() + start / kChunkBytes, chunks_.begin() + last / kChunkBytes, Chunk{});
    return;
  }
  const auto slot = static_cast<uint16_t>(start / kCopyAlignment);
  Copy& copy = copies_[slot];
  const bool same_shape = copy.event.row_bytes == event.row_bytes && copy.event.rows == event.rows &&
                          copy.event.swizzle() == event.swizzle();
  if (!same_shape) {
    // What this copy leaves of the previous one here is about to lose its record.
    for (uint32_t index = start / kChunkBytes; index < std::min(copy.end(), end()) / kChunkBytes; ++index) {
      if (chunks_[index].origin == Origin::tensor && chunks_[index].copy == slot) chunks_[index] = {};
    }
  }
  const uint32_t row_dimension = row_dimension_of(*event.map);
  copy = {.event = event,
          .time = now,
          .row_dimension = row_dimension,
          .pitch = static_cast<int64_t>(event.map->strides[row_dimension] * event.map->element_strides[row_dimension])};
  copy.batch = join_batch(copy, barrier_phase);
  place_rows(copy, slot);
}

uint32_t Provenance::join_batch(const Copy& copy, uint64_t phase) {
  const auto [latest, is_new] = latest_batch_.try_emplace(copy.event.barrier.value_or(0));
  if (is_new || batches_[latest->second].phase != phase) {
    latest->second = batches_.size();
    batches_.push_back({phase, copy.start(), copy.end()});
  }
  Batch& batch = batches_[latest->second];
  batch.start = std::min(batch.start, copy.start());
  batch.end = std::max(batch.end, copy.end());
  return latest->second;
}

void Provenance::place_rows(const Copy& copy, uint16_t slot) {
  const layout::TensorMap& map = copy.map();
  const uint32_t column_dimensions = column_dimensions_of(map, copy.row_dimension);
  const uint32_t rows_per_run = layout::box_extent(map, copy.row_dimension);
  const layout::Swizzle swizzle = map.swizzle;
  const uint32_t row_bytes = copy.event.row_bytes;
  const uint32_t count = chunks_.size();
  Chunk first;
  for (uint32_t row = 0; row < copy.event.rows; ++row, first.row += copy.pitch) {
    const uint32_t row_start = copy.start() + row * copy.event.row_pitch;
    if (row % rows_per_run == 0) {
      const auto coordinates = copy.coordinates_at(layout::swizzled(swizzle, row_start));
      uint64_t row_address = map.base;
      uint64_t column = coordinates[0] * layout::element_bytes(map);
      for (uint32_t d = 1; d < map.rank; ++d) {
        ((column_dimensions >> d) & 1 ? column : row_address) += coordinates[d] * map.strides[d];
      }
      first = {static_cast<int64_t>(row_address), static_cast<int32_t>(column), slot, Origin::tensor};
    }
    Chunk chunk = first;
    for (uint32_t byte = 0; byte < row_bytes; byte += kChunkBytes, chunk.column += kChunkBytes) {
      const uint32_t index = layout::swizzled(swizzle, row_start + byte) / kChunkBytes;
      if (index < count) chunks_[index] = chunk;
    }
  }
}

void Provenance::record_store(uint32_t address, const machine::Site& site, Time now) {
  if (address >= end()) return;
  chunks_[address / kChunkBytes] = {.origin = Origin::threads};
  stores_[address / kChunkBytes] = {site, now};
}

void Provenance::record_other_read(uint32_t address) {
  if (at(address).origin == Origin::tensor) copies_[at(address).copy].read_by_others = true;
}

void Provenance::record_tmem(uint32_t first_column, uint32_t columns, const TmemColumn& content) {
  const uint32_t last = std::min(first_column + columns, layout::kTmemColumns);
  for (uint32_t column = first_column; column < last; ++column) tmem_[column] = content;
}

Time Provenance::written_at(uint32_t address) const {
  const Chunk& chunk = at(address);
  if (chunk.origin == Origin::unknown) return UINT64_MAX;
  return chunk.origin == Origin::tensor ? copy_of(chunk).time : store_at(address).time;
}

bool Provenance::was_read(uint32_t address) const {
  const Chunk& chunk = at(address);
  return chunk.read || (chunk.origin == Origin::tensor && copy_of(chunk).read_by_others);
}

void Provenance::mark_read(uint32_t address, const Reader& reader) {
  if (address >= end()) return;
  Chunk& chunk = chunks_[address / kChunkBytes];
  chunk.read = true;
  if (chunk.origin == Origin::threads) stores_[address / kChunkBytes].latest_reader = reader;
}

bool same_source_line(const machine::Site& first, const machine::Site& second) {
  const ptx::SourcePosition* a = first.op->instruction->source;
  const ptx::SourcePosition* b = second.op->instruction->source;
  for (; a != nullptr && b != nullptr; a = a->caller, b = b->caller) {
    if (a->line != b->line || a->file != b->file) return false;
  }
  return a == b;
}

}  // namespace b200sim::check::operands
