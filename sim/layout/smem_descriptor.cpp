#include "sim/layout/smem_descriptor.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <stdexcept>

#include "sim/layout/text.hpp"

namespace b200sim::layout {
namespace {

// By the value of bits 61-63. wgmma has only the top two of them, which select the same modes.
constexpr std::array<std::optional<Swizzle>, 8> kSwizzleOfCode = {Swizzle::none, Swizzle::b128_atom32, Swizzle::b128,
                                                                  std::nullopt,  Swizzle::b64,         std::nullopt,
                                                                  Swizzle::b32,  std::nullopt};

constexpr BitField kMustBeZero{"reserved", 53, 8};

}  // namespace

std::span<const BitField> smem_descriptor_fields(DescriptorFormat format) {
  using namespace smem_field;
  static constexpr std::array kTcgen05 = {kStart, kLbo, kSbo, kVersion, kBaseOffset, kLboMode, kSwizzle};
  static constexpr std::array kWgmma = {kStart, kLbo, kSbo, kBaseOffset, kWgmmaSwizzle};
  if (format == DescriptorFormat::tcgen05) return kTcgen05;
  return kWgmma;
}

SmemDescriptor decode_smem_descriptor(uint64_t bits, DescriptorFormat format) {
  using namespace smem_field;
  const uint32_t code = format == DescriptorFormat::tcgen05 ? kSwizzle.raw(bits) : 2 * kWgmmaSwizzle.raw(bits);
  return {.start = kStart.get(bits),
          .lbo = kLbo.get(bits),
          .sbo = kSbo.get(bits),
          .base_offset = kBaseOffset.get(bits),
          .swizzle = kSwizzleOfCode[code].value_or(Swizzle::none)};
}

uint64_t encode(const SmemDescriptor& descriptor, DescriptorFormat format) {
  using namespace smem_field;
  const bool tcgen05 = format == DescriptorFormat::tcgen05;
  const size_t code = std::ranges::find(kSwizzleOfCode, std::optional(descriptor.swizzle)) - kSwizzleOfCode.begin();
  if (code == kSwizzleOfCode.size() || (!tcgen05 && code % 2 != 0)) {
    throw std::invalid_argument(
        concat("a ", to_string(format), " descriptor cannot name swizzle ", to_string(descriptor.swizzle)));
  }
  return kStart.put(descriptor.start) | kLbo.put(descriptor.lbo) | kSbo.put(descriptor.sbo) |
         kVersion.put(tcgen05 ? 1 : 0) | kBaseOffset.put(descriptor.base_offset) | kSwizzle.put(code);
}

std::vector<std::string> smem_descriptor_problems(uint64_t bits, DescriptorFormat format) {
  using namespace smem_field;
  std::vector<std::string> problems;
  if (format == DescriptorFormat::wgmma) return problems;
  if (const uint32_t version = kVersion.raw(bits); version != 1) {
    problems.push_back(concat("bits 46-48 are ", version, " and must be 1",
                              version == 0 ? ": this is a Hopper (wgmma) descriptor; set bit 46 for tcgen05" : ""));
  }
  if (kLboMode.raw(bits) != 0) {
    problems.emplace_back("bit 52 (LBO as an absolute address) exists only on sm_103a and must be 0 on a B200");
  }
  if (kMustBeZero.raw(bits) != 0) {
    problems.push_back(concat("bits 53-60 are ", hex(kMustBeZero.raw(bits)), " and must be 0"));
  }
  if (const uint32_t code = kSwizzle.raw(bits); !kSwizzleOfCode[code]) {
    problems.push_back(concat("swizzle code ", code, " (bits 61-63) is invalid; the codes are ", kSwizzle.meaning,
                              code == 3 ? " (3 means 128B only in a tensor map)" : ""));
  }
  return problems;
}

}  // namespace b200sim::layout
