// The tensor core's exact bits, on data chosen to show how it aligns, truncates and rounds.
#include <algorithm>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/fragments.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/matrix_data.hpp"
#include "tests/conformance/probes/product.hpp"

namespace b200sim::conformance {
namespace {

/// Draws one element: of C if `is_accumulator`, or else of A or B.
using Draw = uint64_t (*)(const FloatType& type, bool is_accumulator, Random& random);

/// A random sign and fraction. An exponent below the type's range gives a subnormal.
uint64_t with_exponent(const FloatType& type, int exponent, Random& random) {
  const int field = std::clamp(exponent + type.bias(), 0, 2 * type.bias());
  return (random.bits() & (type.sign() | (type.min_normal() - 1))) | field * type.min_normal();
}

struct Distribution {
  const char* name;
  Draw draw;
};

constexpr Distribution kDistributions[] = {
    {"values near 1",
     [](const FloatType& type, bool, Random& random) { return with_exponent(type, random.between(-2, 1), random); }},
    {"positive values",
     [](const FloatType& type, bool, Random& random) {
       return with_exponent(type, random.between(-1, 0), random) & ~type.sign();
     }},
    {"a wide range of exponents",
     [](const FloatType& type, bool, Random& random) { return with_exponent(type, random.between(-14, 6), random); }},
    {"a large accumulator",
     [](const FloatType& type, bool is_accumulator, Random& random) {
       return with_exponent(type, is_accumulator ? random.between(6, 27) : random.between(-1, 0), random);
     }},
    // Terms of exactly 1 or -1 often cancel, and leave only what survived being aligned with them.
    {"cancelling terms",
     [](const FloatType& type, bool, Random& random) {
       return random.below(3) == 0 ? type.encode(random.below(2) ? 1 : -1)
                                   : with_exponent(type, random.between(-24, -10), random);
     }},
    {"mostly zeros",
     [](const FloatType& type, bool, Random& random) {
       return random.below(4) == 0 ? with_exponent(type, random.between(-20, 6), random)
                                   : random.below(2) * type.sign();
     }},
    {"negative zeros",
     [](const FloatType& type, bool, Random& random) { return random.below(16) == 0 ? 0 : type.sign(); }},
    {"subnormal factors",
     [](const FloatType& type, bool is_accumulator, Random& random) {
       if (is_accumulator) return uint64_t{0};
       return with_exponent(type, random.below(8) == 0 ? random.between(0, 4) : -type.bias() + random.between(-2, 1),
                            random);
     }},
    {"underflowing products",
     [](const FloatType& type, bool is_accumulator, Random& random) {
       if (is_accumulator) return random.below(2) * (with_exponent(type, -type.bias(), random) & (type.sign() | 0xFF));
       return with_exponent(type, -type.bias() / 2 - random.between(4, 14), random);
     }},
    {"products around the smallest result",
     [](const FloatType& type, bool is_accumulator, Random& random) {
       const int smallest = type.exponent_bits == 8 ? -149 : -24;
       return is_accumulator ? random.below(2) * type.sign()
                             : with_exponent(type, smallest / 2 - random.between(-1, 5), random);
     }},
    {"overflowing products",
     [](const FloatType& type, bool is_accumulator, Random& random) {
       return with_exponent(
           type, is_accumulator ? type.bias() - random.between(0, 2) : type.bias() / 2 - random.between(-1, 2), random);
     }},
    {"infinities and NaNs",
     [](const FloatType& type, bool, Random& random) {
       const uint64_t specials[] = {type.infinity(), type.infinity() | type.sign(), type.sign() - 1,
                                    type.infinity() + 1, 0};
       return random.below(24) == 0 ? specials[random.below(5)] : with_exponent(type, 0, random);
     }},
};

Words drawn(Draw draw, const std::string& type, size_t bytes, bool is_accumulator, Random& random) {
  const FloatType format = float_type(type);
  return packed_elements(type, bytes, [&] { return draw(format, is_accumulator, random); });
}

/// Half of the first tile is kept whole, and a digest of each further half.
Probe accumulation_probe(const MmaTypes& types, const Distribution& distribution, uint32_t repeats = 1) {
  constexpr uint32_t kColumns = 8;
  const Product product{.types = types,
                        .shape = {.n = kColumns},
                        .b = dense_operand(0, kColumns, element_bytes(types.b), 0, false),
                        .shared_bytes = kColumns * kProductRowBytes,
                        .repeats = repeats,
                        .tiles = 16};
  const std::string name = types.name() + (repeats == 1 ? "" : " repeatedly") + " on " + distribution.name;
  Probe probe = product_probe(name, product, [=](uint32_t tile) {
    Random random(name + std::to_string(tile));
    ProductData data{.shared = drawn(distribution.draw, types.b, product.shared_bytes, false, random),
                     .a = drawn(distribution.draw, types.a, kProductRows * kProductRowBytes, false, random)};
    const FloatType accumulator = float_type(types.d);
    while (data.c.size() < kProductRows * kColumns) data.c.push_back(distribution.draw(accumulator, true, random));
    return data;
  });
  abridge(probe, kProductRows * kColumns / 2, kProductRows * kColumns / 2);
  return probe;
}

Probe fragment_accumulation_probe(const std::string& opcode, const Distribution& distribution) {
  Probe probe = mma_sync_probe(opcode, distribution.name,
                               [=](const std::string& type, size_t bytes, bool is_accumulator, Random& random) {
                                 return drawn(distribution.draw, type, bytes, is_accumulator, random);
                               });
  abridge(probe, 64, 64);
  return probe;
}

}  // namespace

Probes accumulation_probes() {
  Probes probes;
  for (const Distribution& distribution : kDistributions) {
    for (const MmaTypes& types :
         {MmaTypes{"bf16", "bf16"}, MmaTypes{"f16", "f16"}, MmaTypes{"f16", "f16", "f16"}, MmaTypes{"tf32", "tf32"}}) {
      probes.push_back(accumulation_probe(types, distribution));
    }
    probes.push_back(accumulation_probe({"bf16", "bf16"}, distribution, 3));
    for (const std::string& opcode :
         expand("mma.sync.aligned.m16n8k(16.row.col.f32.bf16.bf16.f32|16.row.col.f32.f16.f16.f32|"
                "16.row.col.f16.f16.f16.f16|8.row.col.f32.bf16.bf16.f32|8.row.col.f32.tf32.tf32.f32)")) {
      probes.push_back(fragment_accumulation_probe(opcode, distribution));
    }
  }
  return probes;
}

// A B200 is reported to keep more bits of an 8-bit product than an H100 does, so these say nothing about it.
Probes fp8_accumulation_probes() {
  Probes probes;
  for (const Distribution& distribution : kDistributions) {
    for (const MmaTypes& types :
         {MmaTypes{"e4m3", "e4m3"}, MmaTypes{"e5m2", "e5m2"}, MmaTypes{"e4m3", "e5m2", "f16"}}) {
      probes.push_back(accumulation_probe(types, distribution));
    }
  }
  return probes;
}

// ptxas makes f16 MMAs and an add of these, for an H100 and for a B200 alike.
Probes fp8_mma_sync_probes() {
  Probes probes;
  for (const Distribution& distribution : kDistributions) {
    for (const std::string& opcode :
         expand("mma.sync.aligned.m16n8k(32|16).row.col.(f32.e4m3.e4m3.f32|f32.e5m2.e5m2.f32|"
                "f32.e4m3.e5m2.f32|f16.e4m3.e4m3.f16|f16.e5m2.e5m2.f16)")) {
      probes.push_back(fragment_accumulation_probe(opcode, distribution));
    }
  }
  return probes;
}

}  // namespace b200sim::conformance
