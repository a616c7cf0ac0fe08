#include "sim/machine/instructions/fragments.hpp"

#include <charconv>

namespace b200sim::machine {
namespace {

using layout::ElementType;

/// Calls `visit(index, lane, position)` for each accumulator element: a lane's elements go in pairs along N, then
/// down 8 rows, then 8 columns on. `position` is in a column-major 16-row matrix.
template <typename Visit>
void for_each_accumulator_element(uint32_t columns, Visit visit) {
  for (uint32_t index = 0; index < columns / 2; ++index) {
    const uint32_t first = (index / 4 * 8 + index % 2) * kFragmentRows + index / 2 % 2 * 8;
#pragma GCC unroll 32
    for (uint32_t lane = 0; lane < kWarpSize; ++lane)
      visit(index, lane, first + lane % 4 * 2 * kFragmentRows + lane / 4);
  }
}

}  // namespace

MmaShape take_mma_shape(Decoder& decoder) {
  if (decoder.take_prefixed("sp")) Decoder::unsupported("sparse MMAs");
  std::string_view text = decoder.take_prefixed("m").value_or("");
  MmaShape shape;
  for (uint32_t* extent : {&shape.m, &shape.n, &shape.k}) {
    const char* end = std::from_chars(text.data(), text.data() + text.size(), *extent).ptr;
    text.remove_prefix(std::min<size_t>(end - text.data() + 1, text.size()));
  }
  return shape;
}

ElementType take_element_type(Decoder& decoder) {
  const auto found = decoder.take_one_of({"f16", "bf16", "tf32", "f32", "e4m3", "e5m2"});
  if (!found) Decoder::unsupported("MMAs on types other than f16, bf16, tf32, e4m3 and e5m2");
  return static_cast<ElementType>(*found);
}

void read_a_fragment(const Warp& warp, std::span<const Slot> registers, ElementType type, Factor& a) {
  const uint32_t per_word = 4 / layout::element_bytes(type);
  a.reshape(type, layout::Major::mn, kFragmentRows, registers.size() * 2 * per_word);
  for (uint32_t index = 0; index < registers.size(); ++index) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      a.unpack(warp[registers[index]][lane], lane / 4 + index % 2 * 8, (index / 2 * 4 + lane % 4) * per_word);
    }
  }
}

void multiply_into_registers(Warp& warp, std::span<const Slot> c, std::span<const Slot> d, Accumulation accumulation) {
  const ElementType d_type = accumulation.d_type;
  const bool adds_c = accumulation.adds_to_d;
  Cluster& cluster = cluster_of(warp);
  TensorCore& core = cluster.async.tensor_core;
  const uint32_t columns = core.b[0].rows;
  core.d.resize(size_t{columns} * kFragmentRows);
  float* sums = core.d.data();
  const bool is_packed = d_type == ElementType::f16;
  if (adds_c && is_packed) {
    for_each_accumulator_element(columns, [&](uint32_t index, uint32_t lane, uint32_t position) {
      sums[position] = widen(d_type, warp[c[index / 2]][lane] >> (index % 2 * 16));
    });
  } else if (adds_c) {
    for_each_accumulator_element(columns, [&](uint32_t index, uint32_t lane, uint32_t position) {
      sums[position] = std::bit_cast<float>(warp[c[index]][lane]);
    });
  }

  accumulation.is_exact = cluster.launch().options.exact_mma;
  multiply(core.a, core.b[0], sums, kFragmentRows, accumulation);

  if (is_packed) {
    for_each_accumulator_element(columns, [&](uint32_t index, uint32_t lane, uint32_t position) {
      uint32_t& pair = warp[d[index / 2]][lane];
      pair = index % 2 == 0 ? narrow(d_type, sums[position]) : pair | narrow(d_type, sums[position]) << 16;
    });
  } else {
    for_each_accumulator_element(columns, [&](uint32_t index, uint32_t lane, uint32_t position) {
      warp[d[index]][lane] = std::bit_cast<uint32_t>(sums[position]);
    });
  }
}

}  // namespace b200sim::machine
