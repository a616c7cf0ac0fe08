#include "sim/machine/engines/copy_engine.hpp"

#include <algorithm>

#include "sim/machine/footprint.hpp"
#include "sim/machine/instructions/scalar/float_format.hpp"
#include "sim/machine/memory_port.hpp"
#include "sim/machine/reduction.hpp"
#include "sim/machine/refusal.hpp"

namespace b200sim::machine {
namespace {

using layout::kChunkBytes;

// CUtensorMapDataType
constexpr uint32_t kFloat32Ftz = 10;
constexpr uint32_t kTfloat32 = 11;
constexpr uint32_t kTfloat32Ftz = 12;

constexpr uint32_t kLongestRow = 256 * 8;
/// Every 16 bits of an element outside the tensor, with CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA.
constexpr uint16_t kNanFill = 0x7FF7;

void write_global(uint8_t* to, const uint8_t* from, uint32_t bytes, const BulkCopy& copy) {
  if (copy.reduction == Reduction::none) {
    std::memmove(to, from, bytes);
    return;
  }
  // Sums are all that a map's `_FTZ` affects.
  const bool flushes = copy.map && (copy.map->data_type == kFloat32Ftz || copy.map->data_type == kTfloat32Ftz);
  for (uint32_t at = 0; at < bytes; at += size_in_bytes(copy.reduction_type)) {
    reduce_into(to + at, from + at, copy.reduction, copy.reduction_type, flushes);
  }
}

/// What a load does to the elements of a TFLOAT32 tensor. A store leaves them as they are.
void round_to_tf32(uint8_t* elements, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, elements + at, sizeof(value));
    const auto rounded = static_cast<uint32_t>(scalar::kTf32.encode(value) << (32 - scalar::kTf32.bits()));
    std::memcpy(elements + at, &rounded, sizeof(rounded));
  }
}

void move_run(Cluster& cluster, const BulkCopy& copy) {
  if (copy.bytes() == 0) return;
  uint8_t* shared = shared_bytes(cluster, copy.site, copy.shared, copy.bytes(), "a copy");
  if (copy.immediate) {
    std::memcpy(shared, copy.immediate->data(), sizeof(*copy.immediate));
  } else if (copy.direction == BulkCopy::Direction::shared_to_shared) {
    write_global(shared, shared_bytes(cluster, copy.site, copy.shared_source, copy.bytes(), "a copy"), copy.bytes(),
                 copy);
  } else if (copy.direction == BulkCopy::Direction::load) {
    std::memcpy(shared, global_bytes(cluster, copy.site, copy.global, copy.bytes(), "a copy's source"), copy.bytes());
  } else {
    write_global(global_bytes(cluster, copy.site, copy.global, copy.bytes(), "a copy's destination"), shared,
                 copy.bytes(), copy);
  }
}

class BoxMover {
 public:
  BoxMover(Cluster& cluster, const BulkCopy& copy)
      : cluster_(cluster),
        copy_(copy),
        map_(*copy.map),
        footprint_(copy),
        shared_(cluster.ctas[cta_of(copy.shared)].shared.data()) {}

  void move() {
    footprint_.for_each_row([&](const CopyFootprint::Row& row) {
      uint8_t* inside = row.global_bytes == 0 ? nullptr
                                              : global_bytes(cluster_, copy_.site, row.global, row.global_bytes,
                                                             "a row that the tensor map places");
      if (copy_.direction == BulkCopy::Direction::load) {
        load_row(row, inside);
      } else if (inside != nullptr) {
        store_row(row, inside);
      }
    });
  }

 private:
  uint8_t* chunk_at(const CopyFootprint::Row& row, uint32_t byte) const {
    return shared_ + layout::swizzled(map_.swizzle, offset_of(row.shared) + byte);
  }

  void load_row(const CopyFootprint::Row& row, const uint8_t* inside) {
    const uint8_t* from = inside;
    const bool rounds = map_.data_type == kTfloat32 || map_.data_type == kTfloat32Ftz;
    if (rounds || row.global_bytes != moved_bytes_) {
      const uint16_t fill = map_.nan_fill ? kNanFill : 0;
      for (uint32_t at = 0; at < moved_bytes_; at += sizeof(fill)) std::memcpy(&buffer_[at], &fill, sizeof(fill));
      if (inside != nullptr) std::memcpy(&buffer_[row.skipped_bytes], inside, row.global_bytes);
      if (inside != nullptr && rounds) round_to_tf32(&buffer_[row.skipped_bytes], row.global_bytes);
      from = buffer_.data();
    }
    if (moved_bytes_ == copy_.row_bytes) {
      for (uint32_t at = 0; at < copy_.row_bytes; at += kChunkBytes)
        std::memcpy(chunk_at(row, at), from + at, kChunkBytes);
      return;
    }
    // Sixteen narrow elements go to the start of each chunk, and the rest of it stays as it was.
    const uint32_t bytes_a_chunk = 2 * footprint_.global_bits();
    for (uint32_t at = 0; at < copy_.row_bytes; at += kChunkBytes, from += bytes_a_chunk)
      std::memcpy(chunk_at(row, at), from, bytes_a_chunk);
  }

  void store_row(const CopyFootprint::Row& row, uint8_t* inside) {
    for (uint32_t at = 0; at < copy_.row_bytes; at += kChunkBytes)
      std::memcpy(&buffer_[at], chunk_at(row, at), kChunkBytes);
    write_global(inside, &buffer_[row.skipped_bytes], row.global_bytes, copy_);
  }

  Cluster& cluster_;
  const BulkCopy& copy_;
  const layout::TensorMap& map_;
  CopyFootprint footprint_;
  uint32_t moved_bytes_ = footprint_.moved_row_bytes();
  uint8_t* shared_;
  std::array<uint8_t, kLongestRow> buffer_;
};

}  // namespace

void require_implemented_map(const BulkCopy& copy) {
  const layout::TensorMap& map = *copy.map;
  if (map.interleave != 0) unsupported_at(*copy.site.op, "interleaved tensor maps");
  if (map.swizzle == layout::Swizzle::b128_atom32_flip8)
    unsupported_at(*copy.site.op, "the swizzle 128B_ATOM_32B_FLIP_8B");
  const uint32_t bits = layout::global_element_bits(map);
  if (copy.direction == BulkCopy::Direction::store && bits != layout::shared_element_bits(map))
    unsupported_at(*copy.site.op, "stores through tensor maps of padded 4- and 6-bit elements");
  if (copy.reduction != Reduction::none && bits < 8) unsupported_at(*copy.site.op, "reductions of 4-bit elements");
}

void move_bytes(Cluster& cluster, const BulkCopy& copy) {
  if (copy.map) {
    BoxMover(cluster, copy).move();
  } else {
    move_run(cluster, copy);
  }
}

}  // namespace b200sim::machine
