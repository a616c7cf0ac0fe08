#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/layout/bit_field.hpp"
#include "sim/layout/swizzle.hpp"

namespace b200sim::layout {

enum class DescriptorFormat { tcgen05, wgmma };

/// The 64-bit shared-memory matrix descriptor. Addresses and strides are in bytes.
struct SmemDescriptor {
  uint32_t start = 0;
  uint32_t lbo = 0;
  uint32_t sbo = 0;
  uint32_t base_offset = 0;
  Swizzle swizzle = Swizzle::none;

  bool operator==(const SmemDescriptor&) const = default;
};

/// Start, LBO and SBO lie below this.
inline constexpr uint32_t kDescriptorRange = 1U << 18;

namespace smem_field {
inline constexpr BitField kStart{"start", 0, 14, 16, "address of the first element, before the swizzle"};
inline constexpr BitField kLbo{"LBO", 16, 14, 16, "leading byte offset"};
inline constexpr BitField kSbo{"SBO", 32, 14, 16, "stride byte offset"};
inline constexpr BitField kVersion{"version", 46, 3, 1, "always 1 for tcgen05"};
inline constexpr BitField kBaseOffset{"base offset", 49, 3, 1, "the 128-byte line at which the pattern begins"};
inline constexpr BitField kLboMode{"LBO mode", 52, 1, 1, "1 makes LBO an address (sm_103a only)"};
inline constexpr BitField kSwizzle{"swizzle", 61, 3, 1, "0 none, 1 128B with 32B atoms, 2 128B, 4 64B, 6 32B"};
inline constexpr BitField kWgmmaSwizzle{"swizzle", 62, 2, 1, "0 none, 1 128B, 2 64B, 3 32B"};
}  // namespace smem_field

/// The format's fields, lowest first. Other bits are reserved.
std::span<const BitField> smem_descriptor_fields(DescriptorFormat format);

/// Takes any bits; an invalid swizzle code reads as none. `smem_descriptor_problems` says whether they are legal.
SmemDescriptor decode_smem_descriptor(uint64_t bits, DescriptorFormat format = DescriptorFormat::tcgen05);

/// Throws std::invalid_argument for a swizzle that the format cannot name.
uint64_t encode(const SmemDescriptor& descriptor, DescriptorFormat format = DescriptorFormat::tcgen05);

/// One sentence for each rule of the ISA that the bits break. Bits that the ISA is silent about break none.
std::vector<std::string> smem_descriptor_problems(uint64_t bits, DescriptorFormat format = DescriptorFormat::tcgen05);

constexpr std::string_view to_string(DescriptorFormat format) {
  return format == DescriptorFormat::tcgen05 ? "tcgen05" : "wgmma";
}

}  // namespace b200sim::layout
