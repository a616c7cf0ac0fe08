#include "sim/machine/engines/copy_engine.hpp"

#include <algorithm>

#include "sim/machine/footprint.hpp"
#include "sim/machine/instructions/scalar/float_format.hpp"
#include "sim/machine/memory_port.hpp"
#include "sim/machine/reduction.hpp"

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

void write_or_reduce(uint8_t* to, const uint8_t* from, uint32_t bytes, const BulkCopy& copy) {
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

/// A store finds each 6-bit element in the low bits of a byte of its own, which is not how a load leaves them.
void pack_6_bit_elements(uint8_t* bytes, uint32_t count) {
  for (uint32_t first = 0; first < count; first += 4) {
    uint32_t four = 0;
    for (uint32_t index = 0; index < 4; ++index) four |= (bytes[first + index] & 0x3FU) << 6 * index;
    std::memcpy(bytes + first / 4 * 3, &four, 3);
  }
}

void move_run(Cluster& cluster, const BulkCopy& copy) {
  if (copy.bytes() == 0) return;
  uint8_t* shared = shared_bytes(cluster, copy.site, copy.shared, copy.bytes(), "a copy");
  if (copy.immediate) {
    write_or_reduce(shared, reinterpret_cast<const uint8_t*>(copy.immediate->data()), copy.bytes(), copy);
  } else if (copy.direction == BulkCopy::Direction::shared_to_shared) {
    write_or_reduce(shared, shared_bytes(cluster, copy.site, copy.shared_source, copy.bytes(), "a copy"), copy.bytes(),
                    copy);
  } else if (copy.direction == BulkCopy::Direction::load) {
    std::memcpy(shared, global_bytes(cluster, copy.site, copy.global, copy.bytes(), "a copy's source"), copy.bytes());
  } else {
    CopyFootprint(copy).for_each_global_range([&](uint64_t address, uint64_t bytes) {
      write_or_reduce(global_bytes(cluster, copy.site, address, bytes, "a copy's destination"),
                      shared + (address - copy.global), bytes, copy);
    });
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

  void load_chunks(const CopyFootprint::Row& row, const uint8_t* from) const {
    // These are copied, since the compiler must assume that a store of bytes changes any member.
    uint8_t* const shared = shared_;
    const layout::Swizzle swizzle = map_.swizzle;
    const uint32_t start = offset_of(row.shared);
    for (uint32_t at = 0, end = copy_.row_bytes; at < end; at += kChunkBytes)
      std::memcpy(shared + layout::swizzled(swizzle, start + at), from + at, kChunkBytes);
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
    if (map_.swizzle == layout::Swizzle::b128_atom32_flip8) {
      for (uint32_t at = 0; at < copy_.row_bytes; at += kChunkBytes / 2)
        std::memcpy(chunk_at(row, at), from + at, kChunkBytes / 2);
      return;
    }
    if (moved_bytes_ == copy_.row_bytes) {
      load_chunks(row, from);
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
    if (moved_bytes_ != copy_.row_bytes) pack_6_bit_elements(buffer_.data(), copy_.row_bytes);
    write_or_reduce(inside, &buffer_[row.skipped_bytes], row.global_bytes, copy_);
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

void move_bytes(Cluster& cluster, const BulkCopy& copy) {
  if (copy.map) {
    BoxMover(cluster, copy).move();
  } else {
    move_run(cluster, copy);
  }
}

}  // namespace b200sim::machine
