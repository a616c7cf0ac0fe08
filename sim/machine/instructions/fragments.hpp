// How mma.sync and wgmma spread a warp's 16 rows of A and D over its registers.
#pragma once

#include <optional>
#include <span>

#include "sim/machine/cluster.hpp"
#include "sim/machine/decode/decoder.hpp"

namespace b200sim::machine {

inline constexpr uint32_t kFragmentRows = 16;

struct MmaShape {
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
};

/// `.m16n8k16`
MmaShape take_mma_shape(Decoder& decoder);
/// The next floating-point type that is named.
layout::ElementType take_element_type(Decoder& decoder);

/// Fills the tensor core's A, whose type is given; each two registers are 16 bytes along K.
void read_a_fragment(const Warp& warp, std::span<const Slot> registers, layout::ElementType type, Factor& a);

/// D = A * B' (+ C), from the tensor core's working space into registers. The launch says whether it is exact.
void multiply_into_registers(Warp& warp, std::span<const Slot> c, std::span<const Slot> d, Accumulation accumulation);

}  // namespace b200sim::machine
