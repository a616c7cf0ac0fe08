#include "sim/machine/instructions/scalar/float_format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace b200sim::machine::scalar {
namespace {

bool rounds_toward_zero(Rounding rounding, bool negative) {
  return rounding == Rounding::toward_zero || rounding == (negative ? Rounding::up : Rounding::down);
}

/// `significand / 2^shift`, rounded to an integer.
uint64_t shift_and_round(uint64_t significand, int shift, bool negative, Rounding rounding) {
  if (shift <= 0) return significand << -shift;
  const auto unit = static_cast<unsigned __int128>(1) << std::min(shift, 66);
  const uint64_t kept = shift < 64 ? significand >> shift : 0;
  const auto dropped = significand & (unit - 1);
  if (rounding == Rounding::nearest_even) return kept + (dropped + kept % 2 > unit / 2);
  return kept + (dropped != 0 && !rounds_toward_zero(rounding, negative));
}

}  // namespace

double FloatFormat::decode(uint64_t raw) const {
  if (*this == kF64) return std::bit_cast<double>(raw);
  if (is_nan(raw)) return std::numeric_limits<double>::quiet_NaN();
  const double sign = raw & sign_bit() ? -1 : 1;
  if (magnitude(raw) > max_finite()) return sign * std::numeric_limits<double>::infinity();
  const int field = static_cast<int>(magnitude(raw) >> fraction_bits);
  const uint64_t significand = raw % min_normal() + (field == 0 ? 0 : min_normal());
  const int exponent = std::max(field, 1) - bias() - fraction_bits;
  return sign * static_cast<double>(significand) * std::bit_cast<double>(kF64.one() + exponent * kF64.min_normal());
}

uint64_t FloatFormat::encode(double value, Rounding rounding) const {
  if (std::isnan(value)) return canonical_nan();
  const auto raw = std::bit_cast<uint64_t>(value);
  if (std::isinf(value)) return (value < 0 ? sign_bit() : 0) | (max_finite() + 1);
  const int field = static_cast<int>(kF64.magnitude(raw) >> kF64.fraction_bits);
  const uint64_t significand = raw % kF64.min_normal() + (field == 0 ? 0 : kF64.min_normal());
  return encode(std::signbit(value), significand, std::max(field, 1) - kF64.bias() - kF64.fraction_bits, rounding);
}

uint64_t FloatFormat::encode(bool negative, uint64_t significand, int exponent, Rounding rounding) const {
  const uint64_t sign = negative ? sign_bit() : 0;
  if (significand == 0) return sign;
  const int leading = std::max(exponent + static_cast<int>(std::bit_width(significand)) - 1, 1 - bias());
  const uint64_t rounded = shift_and_round(significand, leading - fraction_bits - exponent, negative, rounding);
  // The hidden bit adds the missing 1 to the exponent field, and a carry out of the fraction adds another.
  const uint64_t result = (leading + bias() - 1) * min_normal() + rounded;
  return sign | std::min(result, max_finite() + !rounds_toward_zero(rounding, negative));
}

}  // namespace b200sim::machine::scalar
