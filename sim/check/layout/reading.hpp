// What one operand of one MMA finds where its descriptor leads.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "sim/check/layout/provenance.hpp"

namespace b200sim::check::operands {

using machine::MmaOperand;

/// The elements of one MMA along K.
inline uint32_t k_extent(const MmaOperand& operand) { return layout::kMmaKBytes / layout::element_bytes(operand.type); }

inline uint32_t address_in(const MmaOperand& operand, uint32_t mn, uint32_t k) {
  return layout::operand_address(operand.descriptor, operand.major, layout::element_bytes(operand.type), mn, k);
}

/// An operand's chunks, arranged as they should lie in the tensor: a line is one of its rows.
class Footprint {
 public:
  explicit Footprint(const MmaOperand& operand);

  uint32_t lines() const { return lines_; }
  uint32_t chunks_per_line() const { return chunks_per_line_; }
  uint32_t at(uint32_t line, uint32_t chunk) const { return addresses_[chunk * lines_ + line]; }
  std::span<const uint32_t> addresses() const { return {addresses_.data(), lines_ * chunks_per_line_}; }
  bool contains(uint32_t address) const;
  /// An address that holds two of the operand's chunks.
  std::optional<uint32_t> repeated_address() const;

 private:
  static constexpr uint32_t kMaxRows = 256;
  uint32_t lines_;
  uint32_t chunks_per_line_;
  std::array<uint32_t, 2 * kMaxRows> addresses_;
};

/// How the chunks that came from tensors fit together.
enum class Shape : uint8_t {
  plain,     ///< consecutive rows and columns of one tensor
  gathered,  ///< still a matrix: every line has the same columns, and lies in one row
  patched,   ///< so far as it goes, but some chunks came from elsewhere
  broken,
};

Shape shape_of(const Provenance& memory, const MmaOperand& operand);

/// Where an operand stands in its tensor.
struct Reading {
  enum class Source : uint8_t { unknown, tensor, threads, tmem };

  Reading() = default;
  Reading(const Provenance& memory, const MmaOperand& operand);

  MmaOperand operand;
  Source source = Source::unknown;
  std::array<uint32_t, 2> halves{};  ///< where each half of K begins: shared addresses, or TMEM columns
  // For Source::tensor:
  uint64_t tensor = 0;
  int64_t mn = 0;  ///< in no particular unit: only compared for equality
  uint32_t batch = 0;
  bool is_plain = false;
  std::array<int64_t, 2> k{};  ///< of each half, in elements

  bool from_tensor() const { return source == Source::tensor; }
  /// The same rows of A, or columns of B, at any K.
  bool same_strip(const Reading& other) const {
    return from_tensor() && other.from_tensor() && tensor == other.tensor && mn == other.mn;
  }
  /// One MMA further along K than `previous`, where that can be known.
  bool follows(const Reading& previous) const;
};

/// A chunk's place in the terms of a Reading.
struct Position {
  int64_t mn = 0;
  int64_t k = 0;
};
Position position_of(const Provenance& memory, const Chunk& chunk, const MmaOperand& operand);

/// The operand moved, by its start alone, to a plain tile at `position` of the reading's tensor.
std::optional<MmaOperand> moved_to(const Provenance& memory, const Reading& reading, Position position,
                                   std::optional<uint32_t> batch);

/// The lowest K that the reading's batch holds of its strip.
int64_t first_k_of_batch(const Provenance& memory, const Reading& reading);

/// Whether the batch's copies picked their K from here and there, as a paged cache does, rather than in order.
bool is_gathered_along_k(const Provenance& memory, const Reading& reading);

}  // namespace b200sim::check::operands
