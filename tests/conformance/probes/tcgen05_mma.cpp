// tcgen05.mma: every kind, layout and place for its operands, on one CTA and on a pair.
#include <fmt/core.h>

#include "tests/conformance/harness/ptx_text.hpp"
#include "tests/conformance/probes/groups.hpp"
#include "tests/conformance/probes/matrix_data.hpp"
#include "tests/conformance/probes/tensor_core.hpp"
#include "tests/conformance/probes/tmem_frame.hpp"

namespace b200sim::conformance {
namespace {

constexpr uint32_t kDColumn = 32;  // A, when in tensor memory, is at column 0
constexpr uint32_t kDisabledLanes = 0x80F00103;

struct OperandLayout {
  uint32_t swizzle = 128;
  bool mn_major = false;
};

struct Mma {
  MmaTypes types = {"bf16", "bf16"};
  MmaShape shape = {.m = 128, .n = 32};
  uint32_t cta_group = 1;
  std::optional<OperandLayout> a = OperandLayout{};  ///< without it, A is in tensor memory
  OperandLayout b;
  bool accumulate = true;
  uint32_t first_lane = 0;
  uint32_t scale_d = 0;
  bool disables_lanes = false;

  uint32_t size() const { return element_bytes(types.a); }
  uint32_t k() const { return 32 / size(); }
  uint32_t own_rows() const { return shape.m / cta_group; }
  uint32_t own_columns() const { return shape.n / cta_group; }
  /// A pair with M = 128 keeps the two halves of N in the two halves of the lanes.
  bool is_folded() const { return cta_group == 2 && shape.m == 128; }

  uint32_t b_start() const { return a ? 128 * own_rows() : 0; }
  uint32_t shared_bytes() const { return b_start() + 128 * std::max(own_columns(), 32U); }
  Descriptor descriptor(uint32_t start, uint32_t rows, OperandLayout layout) const {
    const uint32_t step_along_k = !layout.mn_major && layout.swizzle > 32 ? 32 : 0;
    return dense_operand(start + step_along_k, rows, size(), layout.swizzle, layout.mn_major);
  }
  Descriptor a_descriptor() const { return a ? descriptor(0, own_rows(), *a) : Descriptor{}; }
  Descriptor b_descriptor() const { return descriptor(b_start(), own_columns(), b); }

  uint32_t lane_of(uint32_t m) const { return shape.m == 64 ? m / 16 * 32 + m % 16 + first_lane : m % own_rows(); }
  uint32_t d_lane(uint32_t m, uint32_t n) const { return lane_of(m) + (is_folded() ? n / own_columns() * 64 : 0); }
  uint32_t& d(CtaStates& states, uint32_t m, uint32_t n) const {
    return states[m / own_rows()].tmem[d_lane(m, n)][kDColumn + (is_folded() ? n % own_columns() : n)];
  }
};

/// Small integers, so that every sum is exact.
int matrix_element(uint32_t matrix, uint32_t row, uint32_t column) {
  const uint32_t mixed = (matrix << 20 | row << 10 | column) * 0x9E3779B1;
  return static_cast<int>((mixed ^ mixed >> 15) * 0x85EBCA6B >> 29) - 3;
}

void place_operands(const Mma& mma, CtaStates& states) {
  const FloatType a_type = float_type(mma.types.a);
  const FloatType b_type = float_type(mma.types.b);
  const FloatType d_type = float_type(mma.types.d);
  const Descriptor a = mma.a_descriptor();
  const Descriptor b = mma.b_descriptor();
  const uint32_t size = mma.size();
  for (uint32_t m = 0; m < mma.shape.m; ++m) {
    CtaState& state = states[m / mma.own_rows()];
    for (uint32_t k = 0; k < mma.k(); ++k) {
      const uint64_t element = a_type.encode(matrix_element(0, m, k));
      if (mma.a) put_element(state.shared, a.address(m % mma.own_rows(), k, size), size, element);
      if (!mma.a) put_element(state.tmem[mma.lane_of(m)], k * size, size, element);
      if (!mma.a && mma.is_folded()) put_element(state.tmem[mma.lane_of(m) + 64], k * size, size, element);
    }
    for (uint32_t n = 0; n < mma.shape.n; ++n) mma.d(states, m, n) = d_type.encode(matrix_element(2, m, n));
  }
  for (uint32_t n = 0; n < mma.shape.n; ++n) {
    for (uint32_t k = 0; k < mma.k(); ++k) {
      put_element(states[n / mma.own_columns()].shared, b.address(n % mma.own_columns(), k, size), size,
                  b_type.encode(matrix_element(1, n, k)));
    }
  }
}

void multiply(const Mma& mma, CtaStates& states) {
  const FloatType d_type = float_type(mma.types.d);
  const uint32_t depth = mma.k();
  for (uint32_t m = 0; m < mma.shape.m; ++m) {
    for (uint32_t n = 0; n < mma.shape.n; ++n) {
      if (mma.disables_lanes && kDisabledLanes >> (mma.d_lane(m, n) % 32) & 1) continue;
      int sum = 0;
      for (uint32_t k = 0; k < depth; ++k) sum += matrix_element(0, m, k) * matrix_element(1, n, k);
      const double kept = mma.accumulate ? matrix_element(2, m, n) / static_cast<double>(1 << mma.scale_d) : 0;
      mma.d(states, m, n) = d_type.encode(kept + (mma.shape.negate_a != mma.shape.negate_b ? -sum : sum));
    }
  }
}

TmemFrame mma_frame(const Mma& mma) {
  const Descriptor a = mma.a_descriptor();
  const Descriptor b = mma.b_descriptor();
  const std::string mask = mma.cta_group == 1 ? "{%r0, %r0, %r0, %r0}, " : "{%r0, %r0, %r0, %r0, %r0, %r0, %r0, %r0}, ";
  const std::string issue = fmt::format(
      "mov.u32 %r0, {};\nsetp.ne.u32 %p1, %arg4, 0;\n@issuer tcgen05.mma.cta_group::{}.kind::{} [tmem + {}], {}, %w5, "
      "%arg5, {}%p1{};\n",
      kDisabledLanes, mma.cta_group, mma.types.kind(), mma.first_lane << 16 | kDColumn,
      mma.a ? "%w4" : fmt::format("[tmem + {}]", mma.first_lane << 16), mma.disables_lanes ? mask : "",
      mma.scale_d == 0 ? "" : fmt::format(", {}", mma.scale_d));
  return {.columns = kDColumn + mma.shape.n + 8,
          .shared_bytes = mma.shared_bytes(),
          .cta_group = mma.cta_group,
          .arguments = {a.low(), a.high(), b.low(), b.high(), mma.accumulate,
                        instruction_descriptor(mma.types, mma.shape, a.mn_major, b.mn_major)},
          .statements = load_descriptor("%w4", "%arg0", "%arg1", true) +
                        load_descriptor("%w5", "%arg2", "%arg3", true) + issue +
                        commit_and_wait("issuer", mma.cta_group),
          .arrange = [=](CtaStates& states) { place_operands(mma, states); },
          .effect = [=](CtaStates& states) { multiply(mma, states); }};
}

Probe mma_probe(const Mma& mma) {
  const auto if_so = [](bool condition, const std::string& text) { return condition ? ", " + text : ""; };
  return tmem_probe(
      fmt::format("cta_group::{} m{}n{} {}, A {}, B {}", mma.cta_group, mma.shape.m, mma.shape.n, mma.types.name(),
                  mma.a ? mma.a_descriptor().name() : "in tensor memory", mma.b_descriptor().name()) +
          if_so(mma.shape.negate_a, "A negated") + if_so(mma.shape.negate_b, "B negated") +
          if_so(!mma.accumulate, "D dropped") + if_so(mma.scale_d != 0, "D scaled") +
          if_so(mma.first_lane != 0, "upper lanes") + if_so(mma.disables_lanes, "lanes disabled"),
      mma_frame(mma));
}

}  // namespace

Probes tcgen05_mma_probes() {
  std::vector<Mma> all;
  for (const MmaTypes& types : {MmaTypes{"bf16", "bf16"}, MmaTypes{"tf32", "tf32"}, MmaTypes{"e4m3", "e5m2"}}) {
    for (const uint32_t swizzle : {0, 32, 64, 128}) {
      all.push_back({.types = types, .a = OperandLayout{swizzle}, .b = {swizzle}});
      if (types.a == "tf32" && swizzle != 128) continue;
      all.push_back({.types = types, .a = OperandLayout{swizzle, true}, .b = {0}});
      all.push_back({.types = types, .shape = {128, 80}, .a = std::nullopt, .b = {swizzle, true}});
    }
  }
  for (const auto& [cta_group, m] : {std::pair{1U, 64U}, {1U, 128U}, {2U, 128U}, {2U, 256U}}) {
    const Mma plain{.shape = {m, 64}, .cta_group = cta_group};
    const auto vary = [&](const std::function<void(Mma&)>& change) { change(all.emplace_back(plain)); };
    for (const MmaTypes& types : {MmaTypes{"f16", "f16"}, MmaTypes{"f16", "f16", "f16"}, MmaTypes{"tf32", "tf32"},
                                  MmaTypes{"e5m2", "e4m3"}, MmaTypes{"e4m3", "e4m3", "f16"}}) {
      vary([&](Mma& mma) { mma.types = types; });
      vary([&](Mma& mma) { mma.types = types, mma.a.reset(); });
    }
    vary([](Mma& mma) { mma.shape.n = 8 * mma.cta_group; });
    vary([](Mma& mma) { mma.shape.n = 256, mma.a->mn_major = mma.b.mn_major = true; });
    vary([](Mma& mma) { mma.shape.negate_a = true, mma.accumulate = false; });
    vary([](Mma& mma) { mma.shape.negate_b = true, mma.scale_d = 3; });
    vary([](Mma& mma) { mma.disables_lanes = true; });
    if (m == 64) vary([](Mma& mma) { mma.first_lane = 16; });
    if (m == 64) vary([](Mma& mma) { mma.first_lane = 16, mma.a.reset(); });
  }
  Probes probes;
  for (const Mma& mma : all) probes.push_back(mma_probe(mma));
  return probes;
}

Probe half_accumulator_probe() {
  TmemFrame frame = mma_frame({.types = {"f16", "f16", "f16"}, .accumulate = false});
  frame.arrange = [place = frame.arrange](CtaStates& states) {
    place(states);
    for (Words& lane : states[0].tmem) {
      for (uint32_t& cell : lane) cell |= 0xABCD0000;
    }
  };
  frame.effect = nullptr;
  return tmem_probe("the upper halves that an f16 accumulator leaves", frame);
}

}  // namespace b200sim::conformance
