#include "sim/layout/tensor_map.hpp"

#include <algorithm>
#include <cstring>

#include "sim/layout/text.hpp"

namespace b200sim::layout {
namespace {

struct DataType {
  std::string_view name;
  uint32_t shared_bits;  // per element in shared memory
  bool floating;
};

constexpr std::array<DataType, 16> kDataTypes = {{
    {"UINT8", 8, false},
    {"UINT16", 16, false},
    {"UINT32", 32, false},
    {"INT32", 32, false},
    {"UINT64", 64, false},
    {"INT64", 64, false},
    {"FLOAT16", 16, true},
    {"FLOAT32", 32, true},
    {"FLOAT64", 64, true},
    {"BFLOAT16", 16, true},
    {"FLOAT32_FTZ", 32, true},
    {"TFLOAT32", 32, true},
    {"TFLOAT32_FTZ", 32, true},
    {"16U4_ALIGN8B", 4, false},
    {"16U4_ALIGN16B", 8, false},
    {"16U6_ALIGN16B", 8, false},
}};
constexpr uint32_t kDense4Bit = 13;
constexpr uint32_t kPadded4Bit = 14;
constexpr uint32_t kPadded6Bit = 15;
constexpr uint32_t kInterleave32B = 2;
constexpr uint32_t kLargestBoxBytes = 228 * 1024;

bool is_padded(const TensorMap& map) { return map.data_type == kPadded4Bit || map.data_type == kPadded6Bit; }

/// cuda.h's rules, except where the driver was seen to differ on an H100: it limits a box's size, wants whole 16-byte
/// rows of interleaved boxes too, and takes any swizzle with the 32B interleave.
class MapRules {
 public:
  explicit MapRules(const TensorMap& map) : map_(map) {}

  std::vector<std::string> broken() && {
    check_enumerations();
    if (problems_.empty()) {
      check_tensor();
      check_box();
      check_data_type();
    }
    return std::move(problems_);
  }

 private:
  void require(bool holds, const auto&... message) {
    if (!holds) problems_.push_back(concat(message...));
  }

  void check_enumerations() {
    const auto swizzle = static_cast<uint32_t>(map_.swizzle);
    require(map_.data_type < kDataTypes.size(), "tensorDataType is ", map_.data_type, "; it must be 0 to 15");
    require(map_.rank >= 1 && map_.rank <= kMaxTensorRank, "tensorRank is ", map_.rank, "; it must be 1 to 5");
    require(map_.interleave <= kInterleave32B, "interleave is ", map_.interleave, "; it must be 0 to 2");
    require(swizzle <= static_cast<uint32_t>(Swizzle::b128_atom64), "swizzle is ", swizzle, "; it must be 0 to 6");
    require(map_.l2_promotion <= 3, "l2Promotion is ", map_.l2_promotion, "; it must be 0 to 3");
  }

  void check_tensor() {
    const uint64_t alignment = map_.interleave == kInterleave32B || is_padded(map_) ? 32 : 16;
    require(map_.interleave == 0 || map_.rank >= 3, "tensorRank is ", map_.rank,
            "; an interleaved map needs 3 or more");
    require(map_.base % alignment == 0, "globalAddress is ", map_.base % alignment, " bytes past a multiple of ",
            alignment, "; it must be ", alignment, "-byte aligned");
    for (uint32_t d = 0; d < map_.rank; ++d) {
      require(map_.dims[d] >= 1 && map_.dims[d] <= uint64_t{1} << 32, "globalDim[", d, "] is ", map_.dims[d],
              " elements; it must be 1 to 2^32");
      if (d == 0) continue;
      require(map_.strides[d] % alignment == 0, "globalStrides[", d - 1, "] is ", map_.strides[d],
              " bytes; it must be a multiple of ", alignment, " (strides count bytes, not elements)");
      require(map_.strides[d] < uint64_t{1} << 40, "globalStrides[", d - 1, "] is ", map_.strides[d],
              " bytes; it must be below 2^40");
    }
  }

  void check_box() {
    for (uint32_t d = 0; d < map_.rank; ++d) {
      require(map_.box[d] >= 1 && map_.box[d] <= 256, "boxDim[", d, "] is ", map_.box[d],
              " elements; it must be 1 to 256");
      require(map_.element_strides[d] >= 1 && map_.element_strides[d] <= 8, "elementStrides[", d, "] is ",
              map_.element_strides[d], " elements; it must be 1 to 8");
    }
    if (problems_.empty()) check_box_size();
    const uint64_t bits = kDataTypes[map_.data_type].shared_bits;
    const uint64_t row_bits = map_.box[0] * bits;
    const uint32_t span = span_bytes(map_.swizzle);
    require(row_bits % 128 == 0, "boxDim[0] is ", map_.box[0], " elements, or ", row_bits / 8,
            " bytes; it must come to a multiple of 16 bytes");
    require(map_.swizzle == Swizzle::none || map_.interleave != 0 || row_bits / 8 <= span, "boxDim[0] is ", map_.box[0],
            " elements, or ", row_bits / 8, " bytes; the ", to_string(map_.swizzle), " swizzle allows at most ", span,
            " bytes (", span * 8 / bits, " elements), so a wider tile takes several boxes");
  }

  void check_box_size() {
    uint64_t bits = kDataTypes[map_.data_type].shared_bits;
    for (uint32_t d = 0; d < map_.rank; ++d) bits *= map_.box[d] / map_.element_strides[d];
    require(bits / 8 <= kLargestBoxBytes, "boxDim comes to ", bits / 8, " bytes; a box may not exceed an SM's ",
            kLargestBoxBytes, " bytes of shared memory");
  }

  void check_data_type() {
    const DataType& type = kDataTypes[map_.data_type];
    require(!map_.nan_fill || type.floating, "oobFill asks for NaN, which ", type.name,
            " lacks; it needs a floating-point type");
    require(map_.data_type != kDense4Bit || map_.dims[0] % 2 == 0, "globalDim[0] is ", map_.dims[0], " elements; ",
            type.name, " needs an even number");
    if (!is_padded(map_)) return;
    const bool six_bit = map_.data_type == kPadded6Bit;
    require(map_.dims[0] % 128 == 0, "globalDim[0] is ", map_.dims[0], " elements; ", type.name,
            " needs a multiple of 128");
    require(map_.box[0] == 128, "boxDim[0] is ", map_.box[0], " elements; ", type.name, " needs 128");
    require(!six_bit || map_.interleave == 0, "interleave is ", map_.interleave, "; ", type.name, " needs none");
    require(map_.swizzle == Swizzle::none || map_.swizzle == Swizzle::b128 || map_.swizzle == Swizzle::b128_atom32 ||
                (six_bit && map_.swizzle == Swizzle::b128_atom64),
            "swizzle is ", to_string(map_.swizzle), "; ", type.name, " takes none, 128B, 128B_ATOM_32B",
            six_bit ? ", 128B_ATOM_64B" : "");
  }

  const TensorMap& map_;
  std::vector<std::string> problems_;
};

constexpr uint64_t kMapMagic = 0x3170616D30303262;  // "b200map1"

struct OpaqueMap {
  uint64_t base;
  uint64_t unused;  // CUTLASS clears a bit of this word to work around a driver
  uint64_t magic;
  std::array<uint64_t, kMaxTensorRank> strides;
  std::array<uint32_t, kMaxTensorRank> last_index;
  std::array<uint16_t, kMaxTensorRank> box;
  std::array<uint8_t, kMaxTensorRank> element_strides;
  uint8_t data_type, rank, interleave, swizzle, l2_promotion, nan_fill;
  std::array<uint8_t, 23> padding;
};
static_assert(sizeof(OpaqueMap) == kTensorMapBytes);

}  // namespace

uint32_t data_type_bytes(uint32_t data_type) {
  return data_type < kDataTypes.size() ? std::max(kDataTypes[data_type].shared_bits / 8, 1U) : 0;
}

std::string_view data_type_name(uint32_t data_type) {
  return data_type < kDataTypes.size() ? kDataTypes[data_type].name : "invalid";
}

uint32_t shared_element_bits(const TensorMap& map) { return kDataTypes[map.data_type].shared_bits; }

uint32_t global_element_bits(const TensorMap& map) {
  if (!is_padded(map)) return shared_element_bits(map);
  return map.data_type == kPadded4Bit ? 4 : 6;
}

uint32_t box_extent(const TensorMap& map, uint32_t dimension) {
  const uint32_t stride = dimension == 0 && map.interleave == 0 ? 1 : map.element_strides[dimension];
  return (map.box[dimension] + stride - 1) / stride;
}

uint32_t box_bytes(const TensorMap& map) {
  uint64_t bits = kDataTypes[map.data_type].shared_bits;
  for (uint32_t d = 0; d < map.rank; ++d) bits *= box_extent(map, d);
  return static_cast<uint32_t>(std::min<uint64_t>(bits / 8, UINT32_MAX));
}

std::vector<std::string> tensor_map_problems(const TensorMap& map) { return MapRules(map).broken(); }

void encode_tensor_map(const TensorMap& map, std::byte* opaque128) {
  OpaqueMap opaque{.base = map.base, .magic = kMapMagic};
  for (uint32_t d = 0; d < std::min(map.rank, kMaxTensorRank); ++d) {
    opaque.strides[d] = map.strides[d];
    opaque.last_index[d] = map.dims[d] - 1;
    opaque.box[d] = map.box[d];
    opaque.element_strides[d] = map.element_strides[d];
  }
  opaque.data_type = map.data_type;
  opaque.rank = map.rank;
  opaque.interleave = map.interleave;
  opaque.swizzle = static_cast<uint8_t>(map.swizzle);
  opaque.l2_promotion = map.l2_promotion;
  opaque.nan_fill = map.nan_fill;
  std::memcpy(opaque128, &opaque, sizeof opaque);
}

std::optional<TensorMap> decode_tensor_map(const std::byte* opaque128) {
  OpaqueMap opaque;
  std::memcpy(&opaque, opaque128, sizeof opaque);
  if (opaque.magic != kMapMagic || opaque.rank < 1 || opaque.rank > kMaxTensorRank ||
      opaque.data_type >= kDataTypes.size() || opaque.swizzle > static_cast<uint8_t>(Swizzle::b128_atom64)) {
    return std::nullopt;
  }
  TensorMap map{.data_type = opaque.data_type,
                .rank = opaque.rank,
                .base = opaque.base,
                .interleave = opaque.interleave,
                .swizzle = static_cast<Swizzle>(opaque.swizzle),
                .l2_promotion = opaque.l2_promotion,
                .nan_fill = opaque.nan_fill != 0};
  for (uint32_t d = 0; d < map.rank; ++d) {
    if (opaque.box[d] == 0 || opaque.box[d] > 256 || opaque.element_strides[d] == 0) return std::nullopt;
    map.strides[d] = opaque.strides[d];
    map.dims[d] = uint64_t{opaque.last_index[d]} + 1;
    map.box[d] = opaque.box[d];
    map.element_strides[d] = opaque.element_strides[d];
  }
  return map;
}

}  // namespace b200sim::layout
