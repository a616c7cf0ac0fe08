// The approximate instructions. The simulator's result must be within the ISA's error bound of the card's.
#include <algorithm>
#include <cmath>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/instruction.hpp"
#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {
namespace {

/// Either bound will do.
struct Bound {
  std::string pattern;
  double ulps = 0;
  double absolute = 0;
  double domain = INFINITY;  ///< the ISA promises nothing for a finite operand beyond this
  uint32_t operands = 1;
};

bool within(const Bound& bound, const FloatType& type, double operand, double expected, double actual) {
  if (std::isfinite(operand) && std::abs(operand) > bound.domain) return true;
  if (!std::isfinite(expected) || !std::isfinite(actual) || expected == actual) return false;
  const int exponent = std::max(std::ilogb(std::max(std::abs(expected), std::abs(actual))), 1 - type.bias());
  return std::abs(expected - actual) <= std::max(std::ldexp(bound.ulps, exponent - type.fraction_bits), bound.absolute);
}

/// Softmax lives on this instruction, so it gets a sweep of its whole range as well.
OperandRows exponent_sweep() {
  OperandRows rows;
  for (int step = 0; step < 2048; ++step) rows.push_back({float_type("f32").encode(127.9 - 0.1373 * step)});
  return rows;
}

Probe bounded_probe(const std::string& opcode, const Bound& bound) {
  const Signature signature = parse_signature(bound.operands == 1 ? "T = T" : "T = T T", opcode);
  OperandRows rows = operand_rows(signature.sources);
  if (opcode.starts_with("ex2") && opcode.ends_with("f32"))
    std::ranges::copy(exponent_sweep(), std::back_inserter(rows));
  Probe probe = instruction_probe(opcode, signature, [=] { return rows; });
  const FloatType type = float_type(signature.results[0]);
  const uint32_t register_bits = type_bits(signature.results[0]);
  probe.tolerates = [=](size_t word, const Words& expected, const Words& actual) {
    const size_t row = register_bits == 64 ? word / 2 : word;
    const auto result = [&](const Words& words) {
      return register_bits == 64 ? uint64_t{words[2 * row + 1]} << 32 | words[2 * row] : words[row];
    };
    for (uint32_t shift = 0; shift < register_bits; shift += type.bits()) {
      const uint64_t wanted = result(expected) >> shift;
      const uint64_t got = result(actual) >> shift;
      if ((wanted ^ got) << (64 - type.bits()) == 0) continue;
      if (!within(bound, type, type.decode(rows[row][0] >> shift), type.decode(wanted), type.decode(got))) return false;
    }
    return true;
  };
  return probe;
}

}  // namespace

Probes approximate_probes() {
  const Bound bounds[] = {
      {.pattern = "ex2.approx(|.ftz).f32", .ulps = 2},
      {.pattern = "lg2.approx(|.ftz).f32", .ulps = 4, .absolute = 0x1p-22},
      {.pattern = "(sin|cos).approx(|.ftz).f32", .absolute = std::exp2(-14.7), .domain = 314},
      {.pattern = "rcp.approx(|.ftz).f32", .ulps = 1},
      {.pattern = "(sqrt|rsqrt).approx(|.ftz).f32", .ulps = 2},
      {.pattern = "div.(approx|full)(|.ftz).f32", .ulps = 2, .operands = 2},
      {.pattern = "tanh.approx.f32", .ulps = 0x1p13},
      {.pattern = "ex2.approx.(f16|f16x2|ftz.bf16|ftz.bf16x2)", .ulps = 1},
      {.pattern = "tanh.approx.(f16|f16x2)", .absolute = std::exp2(-10.987)},
      {.pattern = "tanh.approx.(bf16|bf16x2)", .absolute = 0x1p-8},
      // The ISA gives these no bound. The first two keep 20 bits of fraction.
      {.pattern = "(rcp|rsqrt).approx.ftz.f64", .ulps = 0x1p33},
      {.pattern = "rsqrt.approx.f64", .ulps = 2},
  };
  Probes probes;
  for (const Bound& bound : bounds) {
    for (const std::string& opcode : expand(bound.pattern)) probes.push_back(bounded_probe(opcode, bound));
  }
  return probes;
}

}  // namespace b200sim::conformance
