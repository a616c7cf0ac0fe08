#include "sim/machine/engines/copy_engine.hpp"

#include <algorithm>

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
constexpr uint32_t kFirstPackedDataType = 13;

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
  if (copy.direction == BulkCopy::Direction::shared_to_shared) {
    write_global(shared, shared_bytes(cluster, copy.site, copy.shared_source, copy.bytes(), "a copy"), copy.bytes(),
                 copy);
  } else if (copy.direction == BulkCopy::Direction::load) {
    std::memcpy(shared, global_bytes(cluster, copy.site, copy.global, copy.bytes(), "a copy's source"), copy.bytes());
  } else {
    write_global(global_bytes(cluster, copy.site, copy.global, copy.bytes(), "a copy's destination"), shared,
                 copy.bytes(), copy);
  }
}

/// Moves a box row by row. A row is a run of the tensor's innermost dimension.
class BoxMover {
 public:
  BoxMover(Cluster& cluster, const BulkCopy& copy)
      : cluster_(cluster), copy_(copy), map_(*copy.map), shared_(cluster.ctas[cta_of(copy.shared)].shared.data()) {
    const int64_t element = layout::element_bytes(map_);
    start_ = copy.coordinates[0] * element;
    inside_from_ = std::clamp<int64_t>(-start_, 0, copy.row_bytes);
    inside_to_ = std::clamp<int64_t>(map_.dims[0] * element - start_, inside_from_, copy.row_bytes);
    // A store writes whole 16-byte chunks, even past the end of the tensor's row.
    if (copy.direction == BulkCopy::Direction::store)
      inside_to_ = (inside_to_ + kChunkBytes - 1) / kChunkBytes * kChunkBytes;
    for (uint32_t dimension = 1; dimension < map_.rank; ++dimension)
      extents_[dimension] = layout::box_extent(map_, dimension);
  }

  void move() {
    for (uint32_t row = 0; row < copy_.rows; ++row, step()) {
      const uint32_t offset = offset_of(copy_.shared) + row * copy_.row_pitch;
      if (copy_.direction == BulkCopy::Direction::load) {
        load_row(offset, inside_of_row());
      } else {
        store_row(offset, inside_of_row());
      }
    }
  }

 private:
  void step() {
    for (uint32_t dimension = 1; dimension < map_.rank && ++index_[dimension] == extents_[dimension]; ++dimension)
      index_[dimension] = 0;
  }

  /// The part of the current row that is inside the tensor, or null.
  uint8_t* inside_of_row() const {
    uint64_t address = map_.base + start_ + inside_from_;
    for (uint32_t dimension = 1; dimension < map_.rank; ++dimension) {
      const uint64_t coordinate =
          int64_t{copy_.coordinates[dimension]} + int64_t{index_[dimension]} * map_.element_strides[dimension];
      if (coordinate >= map_.dims[dimension]) return nullptr;
      address += coordinate * map_.strides[dimension];
    }
    if (inside_to_ == inside_from_) return nullptr;
    return global_bytes(cluster_, copy_.site, address, inside_to_ - inside_from_, "a row that the tensor map places");
  }

  void load_row(uint32_t offset, const uint8_t* inside) {
    const uint8_t* row = inside;
    const bool rounds = map_.data_type == kTfloat32 || map_.data_type == kTfloat32Ftz;
    if (inside == nullptr || rounds || inside_to_ - inside_from_ != copy_.row_bytes) {
      const uint16_t fill = map_.nan_fill ? kNanFill : 0;
      for (uint32_t at = 0; at < copy_.row_bytes; at += sizeof(fill)) std::memcpy(&buffer_[at], &fill, sizeof(fill));
      if (inside != nullptr) std::memcpy(&buffer_[inside_from_], inside, inside_to_ - inside_from_);
      if (inside != nullptr && rounds) round_to_tf32(&buffer_[inside_from_], inside_to_ - inside_from_);
      row = buffer_.data();
    }
    for (uint32_t at = 0; at < copy_.row_bytes; at += kChunkBytes) {
      std::memcpy(shared_ + layout::swizzled(map_.swizzle, offset + at), row + at, kChunkBytes);
    }
  }

  void store_row(uint32_t offset, uint8_t* inside) {
    if (inside == nullptr) return;
    for (uint32_t at = 0; at < copy_.row_bytes; at += kChunkBytes) {
      std::memcpy(&buffer_[at], shared_ + layout::swizzled(map_.swizzle, offset + at), kChunkBytes);
    }
    write_global(inside, &buffer_[inside_from_], inside_to_ - inside_from_, copy_);
  }

  Cluster& cluster_;
  const BulkCopy& copy_;
  const layout::TensorMap& map_;
  uint8_t* shared_;
  int64_t start_;  // in bytes, along the innermost dimension
  uint32_t inside_from_;
  uint32_t inside_to_;
  std::array<uint32_t, layout::kMaxTensorRank> extents_{};
  std::array<uint32_t, layout::kMaxTensorRank> index_{};
  std::array<uint8_t, kLongestRow> buffer_;
};

}  // namespace

void measure_box(BulkCopy& copy) {
  const layout::TensorMap& map = *copy.map;
  if (map.interleave != 0) unsupported_at(*copy.site.op, "interleaved tensor maps");
  if (map.data_type >= kFirstPackedDataType)
    unsupported_at(*copy.site.op, "tensor maps of packed 4- and 6-bit elements");
  if (map.swizzle == layout::Swizzle::b128_atom32_flip8)
    unsupported_at(*copy.site.op, "the swizzle 128B_ATOM_32B_FLIP_8B");
  copy.row_bytes = map.box[0] * layout::element_bytes(map);
  copy.row_pitch = map.swizzle == layout::Swizzle::none ? copy.row_bytes : layout::span_bytes(map.swizzle);
  copy.rows = layout::box_bytes(map) / copy.row_bytes;
}

void move_bytes(Cluster& cluster, const BulkCopy& copy) {
  if (copy.map) {
    BoxMover(cluster, copy).move();
  } else {
    move_run(cluster, copy);
  }
}

}  // namespace b200sim::machine
