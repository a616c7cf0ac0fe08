// The 16-byte chunks that an operand's descriptor reaches. A kernel issues the same few descriptors again and again.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "sim/machine/events.hpp"

namespace b200sim::check {

class OperandChunks {
 public:
  struct Chunk {
    uint32_t index : 24;  ///< its shared offset, in chunks
    uint32_t row : 8;     ///< along M or N, of its first element
  };

  /// Rows `first_row` to just before `end_row`, `row_bytes` along K. Valid until the next call.
  std::span<const Chunk> find(const machine::MmaOperand& operand, uint32_t first_row, uint32_t end_row,
                              uint32_t row_bytes) {
    if (known_.size() >= kMostRemembered) known_.clear();
    const uint32_t element = layout::element_bytes(operand.type);
    std::vector<Chunk>& chunks =
        known_[{operand.descriptor_bits, operand.major, element, first_row, end_row, row_bytes}];
    if (!chunks.empty()) return chunks;
    const uint32_t per_chunk = layout::kChunkBytes / element;
    const bool is_k_major = operand.major == layout::Major::k;
    for (uint32_t k = 0; k < row_bytes / element; k += is_k_major ? per_chunk : 1) {
      for (uint32_t row = first_row; row < end_row; row += is_k_major ? 1 : per_chunk) {
        chunks.push_back(
            {layout::operand_address(operand.descriptor, operand.major, element, row, k) / layout::kChunkBytes, row});
      }
    }
    return chunks;
  }

 private:
  static constexpr size_t kMostRemembered = 1024;

  std::map<std::tuple<uint64_t, layout::Major, uint32_t, uint32_t, uint32_t, uint32_t>, std::vector<Chunk>> known_;
};

}  // namespace b200sim::check
