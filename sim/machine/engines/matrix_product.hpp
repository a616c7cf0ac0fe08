// The arithmetic that every tensor-core instruction shares.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/machine/events.hpp"

namespace b200sim::machine {

/// A or B, widened to floats: `rows` along M or N, by `depth` along K.
struct Factor {
  layout::ElementType type = layout::ElementType::invalid;
  layout::Major major = layout::Major::k;
  uint32_t rows = 0;
  uint32_t depth = 0;
  std::vector<float> values;

  void reshape(layout::ElementType new_type, layout::Major new_major, uint32_t new_rows, uint32_t new_depth);
  size_t position(uint32_t row, uint32_t k) const {
    return major == layout::Major::k ? row * depth + k : k * rows + row;
  }

  /// One MMA's share, from `first_k` on, read only through the operand's descriptor.
  void gather(const uint8_t* shared, const MmaOperand& operand, uint32_t first_k);
  /// The elements that one register holds, which run along K.
  void unpack(uint32_t word, uint32_t row, uint32_t first_k);
  void negate();
};

/// One element from the low bits.
float widen(layout::ElementType type, uint32_t bits);
/// An accumulator's bits, f16 or f32.
uint32_t narrow(layout::ElementType type, float value);

struct Accumulation {
  bool adds_to_d = true;
  /// Sum as the tensor core does: the products and the old D in one step, each cut to `fraction_bits` below the
  /// largest exponent among them. Otherwise this is an ordinary float product.
  bool is_exact = false;
  uint32_t fraction_bits = 25;
  layout::ElementType d_type = layout::ElementType::f32;
};

/// D (+)= A * B', with D stored column after column, `stride` apart.
void multiply(const Factor& a, const Factor& b, float* d, uint32_t stride, const Accumulation& accumulation);
void multiply_exactly(const Factor& a, const Factor& b, float* d, uint32_t stride, const Accumulation& accumulation);

}  // namespace b200sim::machine
