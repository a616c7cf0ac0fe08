// Tensor-core accumulation, bit for bit, after MMA-Sim (arXiv 2511.10909) and Khattak and Mikaitis (arXiv 2512.07004).
#include <algorithm>
#include <cmath>

#include "sim/machine/engines/matrix_product.hpp"
#include "sim/machine/instructions/scalar/float_format.hpp"

namespace b200sim::machine {
namespace {

using layout::ElementType;

/// Low enough that a zero never sets the alignment, even as a factor.
constexpr int kZeroExponent = -10000;
constexpr int kLowestAlignment = -133;

/// The exponent as the element's own format stores it: a subnormal has that of the smallest normal number.
int stored_exponent(float value, ElementType type) {
  if (value == 0 || !std::isfinite(value)) return kZeroExponent;
  int lowest = -126;
  if (type == ElementType::f16 || type == ElementType::e5m2) lowest = -14;
  if (type == ElementType::e4m3) lowest = -6;
  return std::max(static_cast<int>(std::bit_cast<uint32_t>(value) >> 23 & 0xFF) - 127, lowest);
}

/// A factor with each row's elements together.
struct Rows {
  std::vector<double> values;
  std::vector<int> exponents;

  explicit Rows(const Factor& factor) {
    for (uint32_t row = 0; row < factor.rows; ++row) {
      for (uint32_t k = 0; k < factor.depth; ++k) {
        values.push_back(factor.values[factor.position(row, k)]);
        exponents.push_back(stored_exponent(factor.values[factor.position(row, k)], factor.type));
      }
    }
  }
};

float round_sum(double sum, const Accumulation& accumulation) {
  if (std::isnan(sum)) return std::bit_cast<float>(0x7FFFFFFFU);
  if (accumulation.d_type == ElementType::f16) return widen(ElementType::f16, scalar::kF16.encode(sum));
  if (std::abs(sum) >= 0x1p128) return std::copysign(INFINITY, static_cast<float>(sum));
  const uint32_t dropped_bits = 23 - std::min(accumulation.fraction_bits, 23U);
  const auto bits = static_cast<uint32_t>(scalar::kF32.encode(sum, scalar::Rounding::toward_zero));
  return std::bit_cast<float>(bits >> dropped_bits << dropped_bits);
}

}  // namespace

void multiply_exactly(const Factor& a, const Factor& b, float* d, uint32_t stride, const Accumulation& accumulation) {
  const Rows left(a);
  const Rows right(b);
  for (size_t column = 0; column < b.rows; ++column) {
    for (size_t row = 0; row < a.rows; ++row) {
      const float old = accumulation.adds_to_d ? d[column * stride + row] : 0.0F;
      int alignment = std::max(stored_exponent(old, accumulation.d_type), kLowestAlignment);
      for (size_t k = 0; k < a.depth; ++k) {
        alignment = std::max(alignment, left.exponents[row * a.depth + k] + right.exponents[column * a.depth + k]);
      }
      // In units of the last kept bit every term is a small integer, so doubles add them exactly.
      const double scale = std::ldexp(1.0, static_cast<int>(accumulation.fraction_bits) - alignment);
      double sum = 0.0 + std::trunc(old * scale);
      for (size_t k = 0; k < a.depth; ++k) {
        sum += std::trunc(left.values[row * a.depth + k] * right.values[column * a.depth + k] * scale);
      }
      d[column * stride + row] = round_sum(sum / scale, accumulation) + 0.0F;  // the card never gives -0
    }
  }
}

}  // namespace b200sim::machine
