#include <immintrin.h>

#include <cstring>

#include "sim/machine/engines/matrix_product.hpp"
#include "sim/machine/instructions/scalar/float_format.hpp"

namespace b200sim::machine {
namespace {

using layout::ElementType;

/// Widens the elements of one 16-byte chunk.
template <ElementType type>
void widen_chunk(const uint8_t* chunk, float* out) {
  const __m128i bits = _mm_loadu_si128(reinterpret_cast<const __m128i*>(chunk));
  if constexpr (type == ElementType::bf16) {
    _mm256_storeu_ps(out, _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16)));
  } else if constexpr (type == ElementType::f16) {
    _mm256_storeu_ps(out, _mm256_cvtph_ps(bits));
  } else {
    constexpr uint32_t kBytes = layout::element_bytes(type);
    for (uint32_t index = 0; index < layout::kChunkBytes / kBytes; ++index) {
      uint32_t element = 0;
      std::memcpy(&element, chunk + index * kBytes, kBytes);
      out[index] = widen(type, element);
    }
  }
}

/// With the type, major and swizzle as constants, the address arithmetic folds away.
template <ElementType type, layout::Major major, layout::Swizzle swizzle>
[[gnu::flatten]] void gather_fixed(Factor& factor, const uint8_t* shared, MmaOperand operand, uint32_t first_k) {
  operand.type = type;
  operand.major = major;
  operand.descriptor.swizzle = swizzle;
  float* const values = factor.values.data() + factor.position(0, first_k);
  const size_t stride = major == layout::Major::k ? factor.depth : factor.rows;
  for_each_chunk(operand, [&](uint32_t offset, uint32_t row, uint32_t k) {
    widen_chunk<type>(shared + offset, values + (major == layout::Major::k ? row * stride + k : k * stride + row));
  });
}

template <ElementType type>
void gather_typed(Factor& factor, const uint8_t* shared, const MmaOperand& operand, uint32_t first_k) {
  using layout::Major;
  using layout::Swizzle;
  const bool is_k_major = operand.major == Major::k;
  if (layout::element_bytes(type) == 2 && operand.descriptor.swizzle == Swizzle::b128) {
    (is_k_major ? gather_fixed<type, Major::k, Swizzle::b128>
                : gather_fixed<type, Major::mn, Swizzle::b128>)(factor, shared, operand, first_k);
    return;
  }
  for_each_chunk(operand, [&](uint32_t offset, uint32_t row, uint32_t k) {
    widen_chunk<type>(shared + offset, &factor.values[factor.position(row, first_k + k)]);
  });
}

std::array<float, 256> byte_table(const scalar::FloatFormat& format) {
  std::array<float, 256> table{};
  for (uint32_t bits = 0; bits < table.size(); ++bits) table[bits] = static_cast<float>(format.decode(bits));
  return table;
}

}  // namespace

float widen(ElementType type, uint32_t bits) {
  switch (type) {
    case ElementType::f16: return _cvtsh_ss(bits);
    case ElementType::bf16: return std::bit_cast<float>(bits << 16);
    case ElementType::tf32: return std::bit_cast<float>(bits & 0xFFFFE000);
    case ElementType::e4m3:
    case ElementType::e5m2: {
      static const std::array tables{byte_table(scalar::kE4m3), byte_table(scalar::kE5m2)};
      return tables[type == ElementType::e5m2][bits & 0xFF];
    }
    default: return std::bit_cast<float>(bits);
  }
}

uint32_t narrow(ElementType type, float value) {
  return type == ElementType::f16 ? scalar::kF16.encode(value) : std::bit_cast<uint32_t>(value);
}

void Factor::reshape(ElementType new_type, layout::Major new_major, uint32_t new_rows, uint32_t new_depth) {
  type = new_type;
  major = new_major;
  rows = new_rows;
  depth = new_depth;
  if (values.size() < size_t{rows} * depth) values.resize(size_t{rows} * depth);
}

void Factor::gather(const uint8_t* shared, const MmaOperand& operand, uint32_t first_k) {
  switch (type) {
    case ElementType::f16: gather_typed<ElementType::f16>(*this, shared, operand, first_k); break;
    case ElementType::bf16: gather_typed<ElementType::bf16>(*this, shared, operand, first_k); break;
    case ElementType::tf32: gather_typed<ElementType::tf32>(*this, shared, operand, first_k); break;
    case ElementType::e4m3: gather_typed<ElementType::e4m3>(*this, shared, operand, first_k); break;
    default: gather_typed<ElementType::e5m2>(*this, shared, operand, first_k);
  }
}

void Factor::unpack(uint32_t word, uint32_t row, uint32_t first_k) {
  const uint32_t bytes = layout::element_bytes(type);
  for (uint32_t index = 0; index < 4 / bytes; ++index)
    values[position(row, first_k + index)] = widen(type, word >> (8 * bytes * index));
}

void Factor::negate() {
  for (size_t index = 0; index < size_t{rows} * depth; ++index) values[index] = -values[index];
}

}  // namespace b200sim::machine
