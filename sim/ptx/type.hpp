#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace b200sim::ptx {

// clang-format off
enum class Type : uint8_t {
  pred,
  b8, b16, b32, b64, b128,
  u8, u16, u32, u64, u16x2,
  s8, s16, s32, s64, s16x2,
  f16, bf16, tf32, f32, f64, f16x2, bf16x2, f32x2,
  e4m3x2, e5m2x2, e2m3x2, e3m2x2, e2m1x2, ue8m0x2,
};
// clang-format on
inline constexpr size_t kTypeCount = static_cast<size_t>(Type::ue8m0x2) + 1;

/// From a type's name without its dot.
std::optional<Type> parse_type(std::string_view name);
std::string_view to_string(Type type);

/// A predicate counts as one byte.
uint32_t size_in_bytes(Type type);

constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s16x2; }
constexpr bool is_float(Type type) { return type >= Type::f16; }

enum class Space : uint8_t { generic, global, constant, shared, local, param };

std::string_view to_string(Space space);

}  // namespace b200sim::ptx
