#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "sim/layout/tensor_map.hpp"
#include "sim/runtime/cuda/api.hpp"
#include "sim/runtime/cuda/context.hpp"
#include "sim/runtime/cuda/process_report.hpp"

namespace b200sim::runtime {
namespace {

/// A caller may pass a value outside the enumeration, which C++ may not read as that type.
uint32_t number_of(const auto& enumerator) {
  uint32_t number = 0;
  std::memcpy(&number, &enumerator, sizeof(number));
  return number;
}

[[noreturn]] void reject_map(const char* call, const std::vector<std::string>& problems, const layout::TensorMap& map) {
  machine::Finding finding{.code = Code::invalid_tensor_map,
                           .message = fmt::format("{} rejects the tensor map: {}", call, problems.front()),
                           .facts = {{"call", call}}};
  for (size_t index = 1; index < problems.size(); ++index) finding.notes.push_back("also, " + problems[index]);
  finding.notes.push_back(layout::describe(map));
  process_report().refuse_call(finding);
}

void store_map(const char* call, const layout::TensorMap& map, CUtensorMap* destination) {
  std::vector<std::string> problems = layout::tensor_map_problems(map);
  if (reinterpret_cast<uintptr_t>(destination) % 64 != 0)
    problems.emplace_back("tensorMap must be aligned to 64 bytes");
  if (const machine::DeviceSpec& device = simulator().options.spec; problems.empty() && !device.has_tcgen05()) {
    if (layout::global_element_bits(map) < 8 || map.swizzle > layout::Swizzle::b128)
      problems.push_back(fmt::format("its type or its swizzle needs a B200, and this is --device {}", device.id));
  }
  if (!problems.empty()) reject_map(call, problems, map);
  layout::encode_tensor_map(map, reinterpret_cast<std::byte*>(destination));
}

/// One call of a function that encodes a map. The constructor takes the arguments that they all have.
class MapCall {
 public:
  MapCall(const char* name, CUtensorMap* destination, const CUtensorMapDataType& type, uint32_t rank, void* base,
          const cuuint64_t* dims, const cuuint64_t* strides, const cuuint32_t* element_strides,
          const CUtensorMapInterleave& interleave, const CUtensorMapSwizzle& swizzle,
          const CUtensorMapL2promotion& l2_promotion, const CUtensorMapFloatOOBfill& fill)
      : name_(name),
        destination_(destination),
        map_{.data_type = number_of(type),
             .rank = rank,
             .base = reinterpret_cast<uint64_t>(base),
             .interleave = number_of(interleave),
             .swizzle = static_cast<layout::Swizzle>(number_of(swizzle)),
             .l2_promotion = number_of(l2_promotion),
             .nan_fill = number_of(fill) != 0} {
    require_context(name);
    need(destination, "tensorMap");
    need(dims, "globalDim");
    if (rank > 1) need(strides, "globalStrides");
    need(element_strides, "elementStrides");
    for (uint32_t index = 0; index < dimensions(); ++index) {
      map_.dims[index] = dims[index];
      map_.strides[index] = index == 0 ? layout::element_bytes(map_) : strides[index - 1];
      map_.element_strides[index] = element_strides[index];
    }
    if (number_of(fill) > 1) reject("oobFill must be 0 or 1");
  }

  void encode_tiled(const cuuint32_t* box) {
    need(box, "boxDim");
    std::copy_n(box, dimensions(), map_.box.begin());
    store_map(name_, map_, destination_);
  }

  void encode_im2col(const int* lower, const int* upper, uint32_t channels, uint32_t pixels) {
    need(lower, "pixelBoxLowerCorner");
    need(upper, "pixelBoxUpperCorner");
    std::fill_n(map_.box.begin(), dimensions(), 1);
    map_.box[0] = channels;
    map_.im2col = layout::PixelBox{.pixels = pixels};
    for (uint32_t axis = 0; axis + 2 < dimensions(); ++axis) {
      map_.im2col->lower[axis] = lower[axis];
      map_.im2col->upper[axis] = upper[axis];
    }
    store_map(name_, map_, destination_);
  }

  [[noreturn]] void reject(const std::string& problem) const { reject_map(name_, {problem}, map_); }

 private:
  /// That may be read from the caller's arrays.
  uint32_t dimensions() const { return map_.rank <= layout::kMaxTensorRank ? map_.rank : 0; }
  void need(const void* pointer, const std::string& argument) const {
    if (pointer == nullptr) reject(argument + " must not be null");
  }

  const char* name_;
  CUtensorMap* destination_;
  layout::TensorMap map_;
};

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim;
using namespace b200sim::runtime;

CUresult cuTensorMapEncodeTiled(CUtensorMap* destination, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                const cuuint64_t* dims, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* element_strides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2_promotion,
                                CUtensorMapFloatOOBfill fill) {
  return driver_device_call([&] {
    MapCall("cuTensorMapEncodeTiled", destination, type, rank, base, dims, strides, element_strides, interleave,
            swizzle, l2_promotion, fill)
        .encode_tiled(box);
  });
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap* destination, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                 const cuuint64_t* dims, const cuuint64_t* strides, const int* lower, const int* upper,
                                 cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* element_strides,
                                 CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                 CUtensorMapL2promotion l2_promotion, CUtensorMapFloatOOBfill fill) {
  return driver_device_call([&] {
    MapCall("cuTensorMapEncodeIm2col", destination, type, rank, base, dims, strides, element_strides, interleave,
            swizzle, l2_promotion, fill)
        .encode_im2col(lower, upper, channels, pixels);
  });
}

/// The driver writes an im2col map whose H and D corners are 0. The mode leaves no mark in it.
CUresult cuTensorMapEncodeIm2colWide(CUtensorMap* destination, CUtensorMapDataType type, cuuint32_t rank, void* base,
                                     const cuuint64_t* dims, const cuuint64_t* strides, int lower, int upper,
                                     cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* element_strides,
                                     CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode,
                                     CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2_promotion,
                                     CUtensorMapFloatOOBfill fill) {
  return driver_device_call([&] {
    MapCall call("cuTensorMapEncodeIm2colWide", destination, type, rank, base, dims, strides, element_strides,
                 interleave, swizzle, l2_promotion, fill);
    if (number_of(mode) > CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128) call.reject("mode must be 0 or 1");
    call.encode_im2col(std::array{lower, 0, 0}.data(), std::array{upper, 0, 0}.data(), channels, pixels);
  });
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* destination, void* base) {
  return driver_device_call([&] {
    require(destination != nullptr);
    auto map = layout::decode_tensor_map(reinterpret_cast<const std::byte*>(destination));
    require(map.has_value());
    map->base = reinterpret_cast<uint64_t>(base);
    store_map("cuTensorMapReplaceAddress", *map, destination);
  });
}
