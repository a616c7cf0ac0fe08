#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/layout/bit_field.hpp"
#include "sim/layout/canonical.hpp"

namespace b200sim::layout {

/// The `.kind` of a tcgen05.mma. The block-scaled kinds lay their descriptor out differently and are not covered.
enum class MmaKind { f16, tf32, f8f6f4, i8 };

enum class ElementType { f16, bf16, tf32, f32, e4m3, e5m2, e2m3, e3m2, e2m1, u8, s8, s32, invalid };

/// The room that one element takes in an operand; the 4- and 6-bit types are padded to a byte.
constexpr uint32_t element_bytes(ElementType type) {
  switch (type) {
    case ElementType::f16:
    case ElementType::bf16: return 2;
    case ElementType::tf32:
    case ElementType::f32:
    case ElementType::s32: return 4;
    default: return 1;
  }
}

/// K of one dense MMA.
constexpr uint32_t mma_k(MmaKind kind) {
  if (kind == MmaKind::f16) return 16;
  return kind == MmaKind::tf32 ? 8 : 32;
}

/// The 32-bit instruction descriptor of tcgen05.mma. For a CTA pair, M and N are the pair's totals.
struct InstructionDescriptor {
  uint32_t m = 0;
  uint32_t n = 0;
  ElementType a_type = ElementType::bf16;
  ElementType b_type = ElementType::bf16;
  ElementType d_type = ElementType::f32;
  Major a_major = Major::k;
  Major b_major = Major::k;
  bool negate_a = false;
  bool negate_b = false;
  bool sparse = false;
  bool saturate = false;
  uint32_t sparsity_selector = 0;
  uint32_t max_shift = 0;  ///< as encoded

  bool operator==(const InstructionDescriptor&) const = default;
};

namespace instruction_field {
inline constexpr BitField kSelector{"selector", 0, 2, 1, "sparsity selector"};
inline constexpr BitField kSparse{"sparse", 2, 1, 1, "A is 2:4 sparse"};
inline constexpr BitField kSaturate{"saturate", 3, 1, 1, "kind::i8 only"};
inline constexpr BitField kDType{"D type", 4, 2, 1, "0 f16, 1 f32, 2 s32"};
inline constexpr BitField kAType{"A type", 7, 3, 1, "depends on the kind"};
inline constexpr BitField kBType{"B type", 10, 3, 1, "depends on the kind"};
inline constexpr BitField kNegateA{"negate A", 13, 1, 1, "use -A"};
inline constexpr BitField kNegateB{"negate B", 14, 1, 1, "use -B"};
inline constexpr BitField kAMajor{"A major", 15, 1, 1, "0 K-major, 1 M-major"};
inline constexpr BitField kBMajor{"B major", 16, 1, 1, "0 K-major, 1 N-major"};
inline constexpr BitField kN{"N", 17, 6, 8, "columns of D"};
inline constexpr BitField kM{"M", 24, 5, 16, "rows of D"};
inline constexpr BitField kMaxShift{"max shift", 30, 2, 1, "of B, for .ws: 0 none, 1 = 8, 2 = 16, 3 = 32"};
}  // namespace instruction_field

/// The fields, lowest first. Other bits are reserved.
std::span<const BitField> instruction_descriptor_fields();

/// Takes any bits; a type code that the kind lacks reads as `invalid`.
InstructionDescriptor decode_instruction_descriptor(uint32_t bits, MmaKind kind);

/// The types imply the kind. Throws std::invalid_argument for a type that has no code in its place.
uint32_t encode(const InstructionDescriptor& descriptor);

/// One sentence for each rule that the bits break, for an MMA without `.ws`.
std::vector<std::string> instruction_descriptor_problems(uint32_t bits, MmaKind kind, int cta_group);

/// The rules that tie an operand's type and major to the swizzle in its shared-memory descriptor.
std::vector<std::string> operand_problems(ElementType type, Major major, Swizzle swizzle);

std::string_view to_string(MmaKind kind);
std::string_view to_string(ElementType type);

}  // namespace b200sim::layout
