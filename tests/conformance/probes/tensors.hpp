// What the TMA probes share.
#pragma once

#include "tests/conformance/harness/probe.hpp"

namespace b200sim::conformance {

/// CUtensorMapDataType
enum DataType : uint8_t { kU8, kU16, kU32, kS32, kU64, kS64, kF16, kF32, kF64, kBf16, kF32Ftz, kTf32, kTf32Ftz };

/// The PTX type of an element.
inline std::string element_type(uint32_t type) {
  constexpr const char* kNames[] = {"u8",  "u16", "u32",  "s32", "u64", "s64", "f16",
                                    "f32", "f64", "bf16", "f32", "f32", "f32"};
  return kNames[type];
}

/// Every field, in short.
std::string to_string(const TensorMap& map);

}  // namespace b200sim::conformance
