#include "tests/conformance/probes/values.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

namespace b200sim::conformance {
namespace {

using Values = std::vector<uint64_t>;

bool is_float_name(const std::string& type) { return type[0] == 'f' || type[0] == 'e' || type.starts_with("bf"); }

uint64_t mask_of(uint32_t bits) { return ~uint64_t{0} >> (64 - bits); }

Values float_edges(const FloatType& type) {
  const uint64_t one = type.encode(1);
  const uint64_t minus = type.sign();
  const uint64_t infinity = type.infinity();
  const uint64_t normal = type.min_normal();
  const uint64_t quiet_nan = infinity | normal / 2 | normal / 8;
  const uint64_t signalling_nan = minus | infinity | normal / 4 | 1;
  const uint64_t half_ulp = type.encode(std::ldexp(1, -type.fraction_bits - 1));
  // clang-format off
  Values values = {0, minus, one, minus | (one + 1), infinity, minus | infinity, quiet_nan, 1, infinity - 1,
                   signalling_nan, minus | (normal - 1), normal, normal + 1, one - 1, one - 2, one + 1, minus | one,
                   half_ulp, half_ulp + 1, type.encode(0.5), type.encode(3), type.encode(-1.0 / 3), type.encode(2),
                   minus | (infinity - 1), infinity | 1, minus | (minus - 1)};
  // Ties and limits of the narrower floats, of the integers, and of 2^x.
  for (const double pivot : {0.5, 1.5, 2.5, 127.5, 255.5, 32767.5, 65535.5, 0x1p31, 0x1p32, 0x1p63, 0x1p64, 448.0,
                             464.0, 57344.0, 61440.0, 65504.0, 65520.0, 0x1.ffp127, 0x1.ffep127, 0x1.ffffffp127,
                             0x1.1p0, 0x1.3p0, 0x1.2p0, 0x1.6p0, 0x1.01p0, 0x1.03p0, 0x1.002p0, 0x1.006p0,
                             0x1.000001p0, 0x1.000003p0, 0x1p-10, 0x3p-10, 0x1p-14, 0x1p-17, 0x1p-25, 0x3p-25,
                             0x1p-126, 0x1.ffffffp-127, 0x1p-134, 0x3p-134, 0x1p-150, 126.0, 128.0, 140.25, 150.0}) {
    // clang-format on
    const uint64_t raw = type.encode(pivot);
    if (raw == 0 || raw == infinity - 1) continue;
    values.insert(values.end(), {raw, raw - 1, raw + 1, minus | raw, minus | (raw + 1)});
  }
  return values;
}

Values integer_edges(uint32_t bits) {
  const uint64_t top = uint64_t{1} << (bits - 1);
  const uint64_t middle = uint64_t{1} << (bits / 2);
  // clang-format off
  Values values = {0, 1, ~0ULL, top, top - 1, 0x9E3779B97F4A7C15, 0x3C6EF372FE94F82BULL >> (64 - bits), 2, ~0ULL - 6, middle,
                   middle - 1, top + 1, 3, 0x7F, 0x80, 0xFF, 0x100, ~0x7FULL, ~0x80ULL, 0x7FFF, 0x8000, 0x800000,
                   0xFFFFFF, 0x80000000};
  // clang-format on
  // Ties when rounded to 8, 11, 24 and 53 bits, and the edge of f16.
  for (const uint64_t pivot : {1ULL << 8, 1ULL << 11, 1ULL << 24, 1ULL << 53, 65519ULL}) {
    values.insert(values.end(), {pivot, pivot + 1, pivot + 3, ~pivot, ~(pivot + 2)});
  }
  values.push_back(top + (top >> 8) + 1);
  values.push_back(top / 2 + (top >> 25) + 1);
  for (uint64_t& value : values) value &= mask_of(bits);
  return values;
}

}  // namespace

Random::Random(const std::string& seed) {
  for (const char letter : seed) state_ = bits() + letter;
}

uint64_t Random::bits() {
  uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB;
  return mixed ^ mixed >> 31;
}

uint64_t FloatType::encode(double value) const {
  const uint64_t sign_bit = std::signbit(value) ? sign() : 0;
  if (value == 0) return sign_bit;
  const int exponent = std::max(std::ilogb(value), 1 - bias());
  const auto significand = static_cast<uint64_t>(std::ldexp(std::abs(value), fraction_bits - exponent));
  return sign_bit | std::min((exponent + bias() - 1) * min_normal() + significand, infinity() - 1);
}

double FloatType::decode(uint64_t raw) const {
  const uint64_t magnitude = raw & (sign() - 1);
  const int field = static_cast<int>(magnitude >> fraction_bits);
  double value =
      std::ldexp(raw % min_normal() + (field ? min_normal() : 0), std::max(field, 1) - bias() - fraction_bits);
  if (magnitude >= infinity()) value = magnitude == infinity() ? INFINITY : NAN;
  return raw & sign() ? -value : value;
}

FloatType float_type(const std::string& name) {
  static const std::map<std::string, FloatType> types = {{"f64", {11, 52}}, {"f32", {8, 23}}, {"tf32", {8, 23}},
                                                         {"f16", {5, 10}},  {"bf16", {8, 7}}, {"e4m3", {4, 3}},
                                                         {"e5m2", {5, 2}}};
  return types.at(name.substr(0, name.find('x')));
}

uint32_t type_bits(const std::string& type) {
  if (type == "pred") return 1;
  if (type.ends_with("x2")) return 2 * type_bits(type.substr(0, type.size() - 2));
  if (is_float_name(type)) return float_type(type).bits();
  const size_t digits = type.find_first_of("0123456789");
  return digits == std::string::npos ? 32 : std::stoi(type.substr(digits));
}

Values edge_values(const std::string& type) {
  if (type == "pred") return {0, 1};
  if (type == "amount")
    return {0, 5, 31, 32, 0x103, 1, 16, 33, 63, 64, 8, 15, 17, 65, 255, 256, 0x80000000, 0xFFFFFFFF};
  if (type == "bit") return {0, 1, 7, 16, 30, 31};
  if (type == "offset") return {0, 1, 0xFFFFFFFF, 2, 0xFFFFFFFE, 9, 0xFFFFFFF7, 32, 33, 0xFFFFFFE0};
  if (type == "selector") return {0x3210, 0x7531, 0x8F42, 0xFFFFBA9B, 0x6DEC};
  if (!type.ends_with("x2"))
    return is_float_name(type) ? float_edges(float_type(type)) : integer_edges(type_bits(type));
  const std::string element = type.substr(0, type.size() - 2);
  const Values lower = edge_values(element);
  Values pairs = lower;
  for (size_t index = 0; index < pairs.size(); ++index) {
    pairs[index] |= lower[index ^ (index + 1 < pairs.size() ? 1 : 0)] << type_bits(element);
  }
  return pairs;
}

uint64_t random_value(const std::string& type, Random& random) {
  if (type == "pred") return random.below(2);
  if (type == "amount" || type == "bit" || type == "offset") return random.below(32);
  if (type.ends_with("x2")) {
    const std::string element = type.substr(0, type.size() - 2);
    const uint64_t lower = random_value(element, random);
    return lower | random_value(element, random) << type_bits(element);
  }
  const uint64_t bits = random.bits() & mask_of(type_bits(type));
  if (!is_float_name(type)) return bits;
  const FloatType format = float_type(type);
  return (bits & ~format.infinity()) | (format.bias() + random.between(-5, 5)) * format.min_normal();
}

void put_element(Words& memory, size_t offset, uint32_t bytes, uint64_t value) {
  memory.resize(std::max(memory.size(), (offset + bytes + 3) / 4));
  std::memcpy(reinterpret_cast<char*>(memory.data()) + offset, &value, bytes);
}

Words counting_halves(size_t bytes, uint32_t first) {
  Words memory(bytes / 4);
  for (uint32_t& word : memory) {
    word = (first & 0xFFFF) | (first + 1) << 16;
    first += 2;
  }
  return memory;
}

bool both_f64_nan(size_t word, const Words& expected, const Words& actual) {
  const auto is_nan = [&](const Words& words) {
    return std::isnan(float_type("f64").decode(uint64_t{words[word | 1]} << 32 | words[word & ~size_t{1}]));
  };
  return is_nan(expected) && is_nan(actual);
}

uint32_t digest(const uint32_t* words, size_t count) {
  uint32_t hash = 0x811C9DC5;
  for (size_t byte = 0; byte < 4 * count; ++byte)
    hash = (hash ^ (words[byte / 4] >> (byte % 4 * 8) & 0xFF)) * 0x01000193;
  return hash;
}

}  // namespace b200sim::conformance
