// Matrix elements for the tensor-core probes.
#pragma once

#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {

inline uint32_t element_bytes(const std::string& type) { return type == "tf32" ? 4 : type_bits(type) / 8; }

/// `bytes` of elements, each from a call of `next`.
inline Words packed_elements(const std::string& type, size_t bytes, const std::function<uint64_t()>& next) {
  const uint32_t size = element_bytes(type);
  Words memory(bytes / 4);
  for (size_t offset = 0; offset < bytes; offset += size) put_element(memory, offset, size, next());
  return memory;
}

/// Their products add up exactly in any order.
inline Words small_integers(const std::string& type, size_t bytes, Random& random) {
  const FloatType format = float_type(type);
  return packed_elements(type, bytes, [&] { return format.encode(random.between(-4, 4)); });
}

inline void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

}  // namespace b200sim::conformance
