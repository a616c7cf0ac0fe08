// Inputs for probes. They must be the same on every host, or no recording would match.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/conformance/harness/probe.hpp"

namespace b200sim::conformance {

/// SplitMix64, seeded from a name.
class Random {
 public:
  explicit Random(const std::string& seed);

  uint64_t bits();
  uint32_t below(uint32_t limit) { return bits() % limit; }
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }

 private:
  uint64_t state_ = 0;
};

struct FloatType {
  int exponent_bits;
  int fraction_bits;

  int bits() const { return 1 + exponent_bits + fraction_bits; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  uint64_t sign() const { return uint64_t{1} << (bits() - 1); }
  uint64_t min_normal() const { return uint64_t{1} << fraction_bits; }
  uint64_t infinity() const { return sign() - min_normal(); }
  /// Truncates; too large a value becomes the largest finite one.
  uint64_t encode(double value) const;
  double decode(uint64_t raw) const;
};

/// For "f32", "bf16x2" (one element), "e4m3" and so on. tf32 is held as an f32.
FloatType float_type(const std::string& name);

/// The width of a PTX type, or of one of the kinds of operand that `edge_values` adds.
uint32_t type_bits(const std::string& type);

/// Awkward values, the most telling first. Besides PTX's types, there are "amount" (of a shift, or a bit position),
/// "bit" (0 to 31), "offset" (small and signed) and "selector" (for prmt).
std::vector<uint64_t> edge_values(const std::string& type);
uint64_t random_value(const std::string& type, Random& random);

/// Little-endian memory, addressed in bytes.
void put_element(Words& memory, size_t offset, uint32_t bytes, uint64_t value);

/// 16-bit elements that count up from `first`, so that each tells where it came from.
Words counting_halves(size_t bytes, uint32_t first = 1);

/// For Probe::tolerates on a result of f64 values. Which NaN a sum in memory leaves is the card's own business.
bool both_f64_nan(size_t word, const Words& expected, const Words& actual);

/// FNV-1a, to keep a long result short.
uint32_t digest(const uint32_t* words, size_t count);

}  // namespace b200sim::conformance
