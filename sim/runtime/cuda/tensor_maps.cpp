#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "sim/layout/tensor_map.hpp"
#include "sim/runtime/cuda/api.hpp"
#include "sim/runtime/cuda/context.hpp"
#include "sim/runtime/cuda/reporter.hpp"

namespace b200sim::runtime {
namespace {

/// A caller may pass a value outside the enumeration, which C++ may not read as that type.
uint32_t number_of(const auto& enumerator) {
  uint32_t number = 0;
  std::memcpy(&number, &enumerator, sizeof(number));
  return number;
}

std::string list_of(const auto& values, uint32_t first, uint32_t end) {
  std::string text;
  for (uint32_t index = first; index < std::min(end, layout::kMaxTensorRank); ++index) {
    text += fmt::format("{}{}", index == first ? "" : ", ", values[index]);
  }
  return '{' + text + '}';
}

[[noreturn]] void reject_map(const char* call, const std::vector<std::string>& problems, const layout::TensorMap& map) {
  machine::Finding finding{.code = Code::invalid_tensor_map,
                           .message = fmt::format("{} rejects the tensor map: {}", call, problems.front()),
                           .facts = {{"call", call}}};
  for (size_t index = 1; index < problems.size(); ++index) finding.notes.push_back("also, " + problems[index]);
  finding.notes.push_back(fmt::format(
      "the map has type {}, swizzle {} and, innermost first,\nglobalDim {}, globalStrides {} (bytes), boxDim {}",
      layout::data_type_name(map.data_type), to_string(map.swizzle), list_of(map.dims, 0, map.rank),
      list_of(map.strides, 1, map.rank), list_of(map.box, 0, map.rank)));
  reporter().refuse_call(finding);
}

void store_map(const char* call, const layout::TensorMap& map, CUtensorMap* destination) {
  std::vector<std::string> problems = layout::tensor_map_problems(map);
  if (reinterpret_cast<uintptr_t>(destination) % 64 != 0)
    problems.emplace_back("tensorMap must be aligned to 64 bytes");
  if (!problems.empty()) reject_map(call, problems, map);
  layout::encode_tensor_map(map, reinterpret_cast<std::byte*>(destination));
}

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
    constexpr const char* kCall = "cuTensorMapEncodeTiled";
    require_context(kCall);
    layout::TensorMap map{.data_type = number_of(type),
                          .rank = rank,
                          .base = reinterpret_cast<uint64_t>(base),
                          .interleave = number_of(interleave),
                          .swizzle = static_cast<layout::Swizzle>(number_of(swizzle)),
                          .l2_promotion = number_of(l2_promotion),
                          .nan_fill = number_of(fill) != 0};
    const auto need = [&](const void* pointer, const std::string& name) {
      if (pointer == nullptr) reject_map(kCall, {name + " must not be null"}, map);
    };
    need(destination, "tensorMap");
    need(dims, "globalDim");
    if (rank > 1) need(strides, "globalStrides");
    need(box, "boxDim");
    need(element_strides, "elementStrides");
    for (uint32_t index = 0; index < rank && rank <= layout::kMaxTensorRank; ++index) {
      map.dims[index] = dims[index];
      map.strides[index] = index == 0 ? layout::element_bytes(map) : strides[index - 1];
      map.box[index] = box[index];
      map.element_strides[index] = element_strides[index];
    }
    if (number_of(fill) > 1) reject_map(kCall, {"oobFill must be 0 or 1"}, map);
    store_map(kCall, map, destination);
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
