// Who put what in each 16-byte chunk of one CTA's shared memory, and in each column of its tensor memory.
// This only records. invariants.hpp and lints.hpp judge.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sim/check/operands/sparse_array.hpp"
#include "sim/machine/footprint.hpp"

namespace b200sim::check::operands {

using layout::kChunkBytes;

/// Orders the events of one cluster.
using Time = uint64_t;

enum class Origin : uint8_t {
  unknown,
  tensor,   ///< a copy whose tensor map has rows and columns
  patch,    ///< a store into such a copy's tile before any MMA has read the tile, such as zeros for a mask
  bytes,    ///< any other copy
  threads,  ///< any other store, and cp.async
};

/// For Origin::tensor, the tensor is seen as a matrix, whatever the rank of its map.
struct Chunk {
  int64_t row = 0;     ///< the global address of its row
  int32_t column = 0;  ///< how far into that row, in bytes as they lie in shared memory
  uint16_t copy = 0;   ///< see Provenance::copy_of
  Origin origin = Origin::unknown;
  bool read = false;  ///< of a copied operand, only the chunk that begins each half of K is marked
};

struct TensorCopy {
  machine::BulkCopy event;
  Time time = 0;
  uint32_t stage = 0;  ///< shared by the copies that complete one phase of one mbarrier
  uint32_t row_dimension = 1;
  int64_t pitch = 0;  ///< global bytes from one row of the box to the next
  bool read_by_others = false;

  const layout::TensorMap& map() const { return *event.map; }
  machine::CopyFootprint footprint() const { return machine::CopyFootprint(event); }
  uint32_t start() const { return machine::offset_of(event.shared); }
  uint32_t end() const { return start() + event.rows * event.row_pitch; }
  /// It moves one unbroken run of bytes as they lie, so they may have been tiled or swizzled in advance.
  bool may_be_prearranged() const {
    return map().swizzle == layout::Swizzle::none && std::cmp_equal(pitch, event.row_bytes);
  }
};

/// One operand of one accumulation. A tile may be both A and B, or be read both plain and transposed.
struct Reader {
  Time accumulation = 0;  ///< when it began
  uint8_t side = 0;
  bool k_major = false;

  bool operator==(const Reader&) const = default;
};

/// A column of an accumulator in tensor memory, which threads have loaded and computed with.
struct Score {
  Time accumulation = 0;  ///< that made it; 0 if none did
  uint16_t column = 0;
  uint16_t first_column = 0;  ///< the accumulator's
  bool is_known = false;
};

/// What threads have put at the beginning of a chunk.
struct Element {
  static constexpr uint64_t kComputed = uint64_t{1} << 62;
  /// Its global address, or kComputed with a row above bit 32 and a column below. 0 if it is unknown.
  uint64_t id = 0;
  Score score;
};

/// For Origin::threads and Origin::patch.
struct Store {
  machine::Site site;
  Time time = 0;
  uint32_t lane = 0;
  Element element;
  Reader latest_reader;
};

struct ColumnOrigin {
  enum class Holds : uint8_t { unknown, stored, accumulator };
  Holds holds = Holds::unknown;
  machine::Site site;
  Time time = 0;
  Score score;  ///< that a stored column was computed from
};

/// Shared addresses or TMEM columns, from `begin` to just before `end`.
struct Range {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool contains(uint32_t place) const { return place >= begin && place < end; }
};

class Provenance {
 public:
  void reset(uint32_t shared_bytes);
  void record_load(const machine::BulkCopy& event, uint64_t barrier_phase, Time now);
  void record_store(uint32_t address, const machine::Site& site, uint32_t lane, Time now, const Element& element);
  /// The same store goes on in the chunk that it was last recorded for.
  void record_further_lane(uint32_t address, uint32_t lane) {
    if (address < end()) stores_.edit(address / kChunkBytes).lane = lane;
  }
  void record_mma_read(uint32_t address, const Reader& reader);
  /// By threads, a copy out of shared memory, or tcgen05.cp.
  void record_other_read(uint32_t address);
  void record_tmem(uint32_t first_column, uint32_t columns, const ColumnOrigin& origin);
  void record_score(uint32_t column, const Score& score) { tmem_[column % layout::kTmemColumns].score = score; }

  uint32_t end() const { return chunks_.size() * kChunkBytes; }
  const Chunk& at(uint32_t address) const { return address < end() ? chunks_[address / kChunkBytes] : kOutside; }
  const TensorCopy& copy_of(const Chunk& chunk) const { return copies_[chunk.copy]; }
  const TensorCopy& copy_at(uint32_t address) const { return copy_of(at(address)); }
  const Store& store_at(uint32_t address) const { return stores_[address / kChunkBytes]; }
  const ColumnOrigin& tmem(uint32_t column) const { return tmem_[column % layout::kTmemColumns]; }
  Time written_at(uint32_t address) const;
  bool was_read(uint32_t address) const;
  /// From the first byte that a stage's copies wrote to the last.
  Range addresses_of(uint32_t stage) const { return stages_[stage].addresses; }

  /// The unbroken run of chunks that threads stored, around one of them.
  Range stored_chunks_around(uint32_t address) const;
  /// The same in tensor memory, around the stored column that is nearest to this one.
  std::optional<Range> stored_columns_near(uint32_t column) const;

  /// Calls `visit(address, chunk)` for the chunks of a stage, or of any stage, in rising order until it returns true.
  template <class Visit>
  std::optional<uint32_t> find_chunk(std::optional<uint32_t> stage, Visit visit) const {
    const Range range = stage ? addresses_of(*stage) : Range{0, end()};
    for (uint32_t address = range.begin; address < range.end; address += kChunkBytes) {
      const Chunk& chunk = at(address);
      if (chunk.origin != Origin::tensor || (stage && copy_of(chunk).stage != *stage)) continue;
      if (visit(address, chunk)) return address;
    }
    return std::nullopt;
  }

 private:
  struct Stage {
    uint64_t phase = 0;
    Range addresses;
    std::vector<uint64_t> tensors_read;  ///< by MMAs
  };
  static constexpr Chunk kOutside{};

  /// Whether the chunk is part of a copied tile that no MMA has read yet.
  bool is_in_unread_tile(const Chunk& chunk) const;
  uint32_t join_stage(const TensorCopy& copy, uint64_t phase);
  void place_rows(const TensorCopy& copy, uint16_t slot);

  std::vector<Chunk> chunks_;
  SparseArray<Store, 64> stores_;
  SparseArray<TensorCopy, 1> copies_;  // by destination / 128
  std::vector<Stage> stages_;
  std::unordered_map<machine::SharedAddress, uint32_t> latest_stage_;  // by mbarrier
  std::array<ColumnOrigin, layout::kTmemColumns> tmem_;
};

}  // namespace b200sim::check::operands
