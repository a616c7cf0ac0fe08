#include "sim/ptx/type.hpp"

#include <array>

namespace b200sim::ptx {
namespace {

struct TypeFacts {
  std::string_view name;
  uint32_t bytes;
};

// In the order of the enumeration.
constexpr std::array<TypeFacts, kTypeCount> kTypes{{
    {"pred", 1},   {"b8", 1},     {"b16", 2},    {"b32", 4},    {"b64", 8},    {"b128", 16},
    {"u8", 1},     {"u16", 2},    {"u32", 4},    {"u64", 8},    {"u16x2", 4},  {"s8", 1},
    {"s16", 2},    {"s32", 4},    {"s64", 8},    {"s16x2", 4},  {"f16", 2},    {"bf16", 2},
    {"tf32", 4},   {"f32", 4},    {"f64", 8},    {"f16x2", 4},  {"bf16x2", 4}, {"f32x2", 8},
    {"e4m3x2", 2}, {"e5m2x2", 2}, {"e2m3x2", 2}, {"e3m2x2", 2}, {"e2m1x2", 1}, {"ue8m0x2", 2},
}};

}  // namespace

std::optional<Type> parse_type(std::string_view name) {
  for (size_t index = 0; index < kTypes.size(); ++index) {
    if (kTypes[index].name == name) return static_cast<Type>(index);
  }
  return std::nullopt;
}

std::string_view to_string(Type type) { return kTypes[static_cast<size_t>(type)].name; }
uint32_t size_in_bytes(Type type) { return kTypes[static_cast<size_t>(type)].bytes; }

std::string_view to_string(Space space) {
  constexpr std::array<std::string_view, 6> kNames{"generic", "global", "const", "shared", "local", "param"};
  return kNames[static_cast<size_t>(space)];
}

}  // namespace b200sim::ptx
