// Who put what in each 16-byte chunk of one CTA's shared memory, and in each column of its tensor memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/machine/events.hpp"

namespace b200sim::check::operands {

using layout::kChunkBytes;

/// Orders the events of one cluster.
using Time = uint64_t;

enum class Origin : uint8_t {
  unknown,  ///< never written, or written by a copy that has no rows
  tensor,
  threads,
};

/// For Origin::tensor, the tensor is seen as a matrix, whatever the rank of its map.
struct Chunk {
  int64_t row = 0;     ///< the global address of its row
  int32_t column = 0;  ///< bytes into that row
  uint16_t copy = 0;   ///< see Provenance::copy_of
  Origin origin = Origin::unknown;
  bool read = false;  ///< by an MMA. Of a plain tile, only the chunk that begins each half of K is marked
};

struct Copy {
  machine::BulkCopy event;
  Time time = 0;
  uint32_t batch = 0;  ///< copies that complete one phase of one mbarrier: in practice, one stage of a pipeline
  uint32_t row_dimension = 1;
  int64_t pitch = 0;  ///< global bytes from one row of the box to the next
  bool read_by_others = false;

  const layout::TensorMap& map() const { return *event.map; }
  uint32_t start() const { return machine::offset_of(event.shared); }
  uint32_t end() const { return start() + event.rows * event.row_pitch; }
  /// The tensor coordinates of the element at a shared address.
  std::array<int64_t, layout::kMaxTensorRank> coordinates_at(uint32_t address) const;
  bool in_bounds_at(uint32_t address) const;
};

/// One operand of one accumulation. A tile may be both A and B, or be read both plain and transposed.
struct Reader {
  Time accumulation = 0;  ///< when it began
  uint8_t side = 0;
  bool k_major = false;

  bool operator==(const Reader&) const = default;
};

/// For Origin::threads.
struct Store {
  machine::Site site;
  Time time = 0;
  Reader latest_reader;
};

struct TmemColumn {
  enum class Holds : uint8_t { unknown, stored, accumulator };
  Holds holds = Holds::unknown;
  machine::Site site;
  Time time = 0;
};

class Provenance {
 public:
  void reset(uint32_t shared_bytes);
  void record_load(const machine::BulkCopy& event, uint64_t barrier_phase, Time now);
  void record_store(uint32_t address, const machine::Site& site, Time now);
  /// Something other than an MMA has read this address.
  void record_other_read(uint32_t address);
  void record_tmem(uint32_t first_column, uint32_t columns, const TmemColumn& content);

  uint32_t end() const { return chunks_.size() * kChunkBytes; }
  const Chunk& at(uint32_t address) const { return address < end() ? chunks_[address / kChunkBytes] : kOutside; }
  const Copy& copy_of(const Chunk& chunk) const { return copies_[chunk.copy]; }
  const Store& store_at(uint32_t address) const { return stores_[address / kChunkBytes]; }
  const TmemColumn& tmem(uint32_t column) const { return tmem_[column % layout::kTmemColumns]; }
  Time written_at(uint32_t address) const;
  bool was_read(uint32_t address) const;
  void mark_read(uint32_t address, const Reader& reader);

  /// Calls `visit(address, chunk)` for the chunks of a batch, or of any batch, in rising order until it returns true.
  template <class Visit>
  std::optional<uint32_t> find_chunk(std::optional<uint32_t> batch, Visit visit) const {
    const uint32_t last = batch ? batches_[*batch].end : end();
    for (uint32_t address = batch ? batches_[*batch].start : 0; address < last; address += kChunkBytes) {
      const Chunk& chunk = at(address);
      if (chunk.origin != Origin::tensor || (batch && copy_of(chunk).batch != *batch)) continue;
      if (visit(address, chunk)) return address;
    }
    return std::nullopt;
  }

 private:
  struct Batch {
    uint64_t phase = 0;
    uint32_t start = 0;
    uint32_t end = 0;
  };
  static constexpr Chunk kOutside{};

  uint32_t join_batch(const Copy& copy, uint64_t phase);
  void place_rows(const Copy& copy, uint16_t slot);

  std::vector<Chunk> chunks_;
  std::vector<Store> stores_;
  std::vector<Copy> copies_;  // by destination / 128
  std::vector<Batch> batches_;
  std::unordered_map<machine::SharedAddress, uint32_t> latest_batch_;
  std::array<TmemColumn, layout::kTmemColumns> tmem_;
};

/// Whether two instructions come from one line of the source, as the copies of an unrolled loop do.
bool same_source_line(const machine::Site& first, const machine::Site& second);

}  // namespace b200sim::check::operands
