#pragma once

#include <cstdint>
#include <string_view>

namespace b200sim::layout {

/// A named run of bits in a descriptor. Encoders, decoders, the command line and the figures share these.
struct BitField {
  std::string_view name;
  uint32_t low = 0;
  uint32_t width = 0;
  uint32_t unit = 1;  ///< what one count stands for: 16 for a field kept in 16-byte units
  std::string_view meaning;

  constexpr uint32_t high() const { return low + width - 1; }
  constexpr uint64_t mask() const { return ((uint64_t{1} << width) - 1) << low; }
  constexpr uint32_t raw(uint64_t bits) const { return static_cast<uint32_t>((bits & mask()) >> low); }
  constexpr uint32_t get(uint64_t bits) const { return raw(bits) * unit; }
  /// Drops what does not fit, as a kernel's shifts and masks do.
  constexpr uint64_t put(uint64_t value) const { return ((value / unit) << low) & mask(); }
};

}  // namespace b200sim::layout
