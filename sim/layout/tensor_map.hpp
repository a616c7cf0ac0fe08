#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/layout/swizzle.hpp"

namespace b200sim::layout {

inline constexpr uint32_t kMaxTensorRank = 5;
inline constexpr size_t kTensorMapBytes = 128;

/// The arguments of cuTensorMapEncodeTiled. Dimension 0 is the innermost; entries past `rank` mean nothing.
struct TensorMap {
  uint32_t data_type = 0;  ///< CUtensorMapDataType
  uint32_t rank = 0;
  uint64_t base = 0;
  std::array<uint64_t, kMaxTensorRank> dims{};
  std::array<uint64_t, kMaxTensorRank> strides{};  ///< bytes; strides[0] is the element size
  std::array<uint32_t, kMaxTensorRank> box{};
  std::array<uint32_t, kMaxTensorRank> element_strides{1, 1, 1, 1, 1};
  uint32_t interleave = 0;  ///< CUtensorMapInterleave
  Swizzle swizzle = Swizzle::none;
  uint32_t l2_promotion = 0;  ///< CUtensorMapL2promotion
  bool nan_fill = false;

  bool operator==(const TensorMap&) const = default;
};

/// The size of a CUtensorMapDataType: 1 for the packed 4- and 6-bit types, 0 for an unknown one.
uint32_t data_type_bytes(uint32_t data_type);
std::string_view data_type_name(uint32_t data_type);
inline uint32_t element_bytes(const TensorMap& map) { return data_type_bytes(map.data_type); }
/// What one element takes. The two differ for the 4- and 6-bit types that a copy pads to 16 bytes for every 16.
uint32_t global_element_bits(const TensorMap& map);
uint32_t shared_element_bits(const TensorMap& map);

/// The elements that one copy moves along a dimension, once its element stride is applied.
uint32_t box_extent(const TensorMap& map, uint32_t dimension);

/// The bytes that one copy takes in shared memory. Unless it pads its elements, its mbarrier is credited with these.
uint32_t box_bytes(const TensorMap& map);

/// One sentence for each of the driver's rules that the map breaks, naming the argument as cuda.h does.
std::vector<std::string> tensor_map_problems(const TensorMap& map);

/// Fills a CUtensorMap from a map without problems. The encoding is this library's own, not the driver's.
void encode_tensor_map(const TensorMap& map, std::byte* opaque128);

/// Nothing if the 128 bytes did not come from `encode_tensor_map`.
std::optional<TensorMap> decode_tensor_map(const std::byte* opaque128);

}  // namespace b200sim::layout
