// The MMAs of one warp, on registers: mma.sync, mma.sp and wmma.mma.
#include "sim/machine/instructions/warp_mma.hpp"

#include <cmath>

#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/instructions/modifiers.hpp"
#include "sim/machine/instructions/scalar/simd.hpp"

namespace b200sim::machine {
namespace {

using ptx::Type;

/// Its sources are A's registers, B's, C's, and a sparse A's metadata. `shape.k` counts what A stores.
struct WarpMma {
  MmaShape shape;
  FragmentType d;
  FragmentType a;
  FragmentType b;
  FragmentType c;
  uint8_t selector = 0;
  bool is_sparse : 1 = false;
  bool is_wmma : 1 = false;
  bool is_transposed : 1 = false;
  bool saturates : 1 = false;
  bool counts_differences : 1 = false;
  bool a_is_column_major : 1 = false;  ///< these two matter to m8n8k4 on f16 alone
  bool b_is_row_major : 1 = false;

  Fragment a_fragment() const { return factor_fragment(false, shape.m, shape.k, a); }
  Fragment b_fragment() const { return factor_fragment(true, shape.n, is_sparse ? 2 * shape.k : shape.k, b); }
  uint32_t factor_slots(const Fragment& fragment) const {
    return is_wmma ? wmma_factor_slots(fragment, a) : slots_of(fragment, a);
  }
  uint32_t accumulator_slots(FragmentType type) const { return slots_of(accumulator_fragment(shape.m, shape.n), type); }
};

void multiply_in_warp(Warp& warp, const Op& op, LaneMask lanes) {
  require_whole_warp(warp.site(op, lanes));
  const auto mma = op.mode<WarpMma>();
  TensorCore& core = cluster_of(warp).async.tensor_core;
  const std::span<const Slot> b = op.sources().subspan(mma.factor_slots(mma.a_fragment()));
  read_factor(warp, op.sources(), mma.a_fragment(), mma.a, core.a);
  read_factor(warp, b, mma.b_fragment(), mma.b, core.b[0]);
  if (mma.is_sparse) read_metadata(warp, op.sources().back(), mma.selector, mma.a, core.a);
  Accumulation::Steps steps = Accumulation::Steps::one;
  if (bits_of(mma.a) == 8) steps = Accumulation::Steps::two_in_f16;
  if (mma.is_wmma && mma.a == FragmentType::tf32) steps = Accumulation::Steps::two_halves;
  multiply_into_registers(warp, b.subspan(mma.factor_slots(mma.b_fragment())), op.destinations(),
                          {mma.c, mma.d, mma.saturates, mma.counts_differences, {.steps = steps}});
}

/// The mode of an MMA on doubles is taken by its rounding, so its operands tell its shape.
WarpMma mma_on_doubles(const Op& op) {
  using enum FragmentType;
  const auto m = static_cast<uint16_t>(2 * op.dst_count);
  return {{m, 8, static_cast<uint16_t>((op.src_count - op.dst_count) * 16 / (m + 8))}, f64, f64, f64, f64};
}

/// A chain of fused multiply-adds onto C.
void multiply_doubles(Warp& warp, const Op& op, LaneMask lanes) {
  require_whole_warp(warp.site(op, lanes));
  const WarpMma mma = mma_on_doubles(op);
  const Slot* source = op.src;
  const auto read = [&](const Fragment& fragment) {
    std::array<std::array<double, 16>, 16> matrix{};
    for (uint32_t index = 0; index < fragment.elements_per_lane(); ++index, source += 2) {
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
        const FragmentElement element = fragment.element(lane, index);
        matrix[element.row][element.column] = std::bit_cast<double>(warp.source<uint64_t>(source)[lane]);
      }
    }
    return matrix;
  };
  const Fragment result = accumulator_fragment(mma.shape.m, mma.shape.n);
  const auto a = read(mma.a_fragment());
  const auto b = read(mma.b_fragment());
  const auto c = read(result);
  for (uint32_t index = 0; index < result.elements_per_lane(); ++index) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      const auto [row, column] = result.element(lane, index);
      double sum = c[row][column];
      for (uint32_t along = 0; along < mma.shape.k; ++along) {
        const double left = a[row][along];
        const double right = b[column][along];
        sum = scalar::with_nan_from(std::fma(left, right, sum), right, sum, left);
      }
      warp.write_lane(op.dst + 2 * index, lane, std::bit_cast<uint64_t>(sum));
    }
  }
}

/// Volta's m8n8k4 on f16 is four products, each on lanes 4q to 4q + 3 and the four that are 16 further on. Later cards
/// work it out with ordinary f32 instructions.
void multiply_in_quad_pairs(Warp& warp, const Op& op, LaneMask lanes) {
  require_whole_warp(warp.site(op, lanes));
  const auto mma = op.mode<WarpMma>();
  const auto half = [&](uint32_t first_source, uint32_t lane, uint32_t index) {
    return widen(layout::ElementType::f16, warp[op.src[first_source + index / 2]][lane] >> index % 2 * 16);
  };
  std::array<SlotValues, 8> results{};
  for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
    const auto lane_for = [&](uint32_t of_eight) { return of_eight / 4 * 16 + (lane & 12) + of_eight % 4; };
    const auto factor = [&](uint32_t first_source, bool is_transposed, uint32_t row, uint32_t k) {
      return is_transposed ? half(first_source, lane_for(row / 4 * 4 + k), row % 4)
                           : half(first_source, lane_for(row), k);
    };
    for (uint32_t index = 0; index < 8; ++index) {
      const bool is_wide = mma.d == FragmentType::f32;
      const uint32_t row = lane / 16 * 4 + (is_wide ? (lane & 1) + (index & 2) : lane % 4);
      const uint32_t column = is_wide ? (index & 5) + (lane & 2) : index;
      std::array<float, 4> products{};
      for (uint32_t k = 0; k < 4; ++k)
        products[k] = factor(0, mma.a_is_column_major, row, k) * factor(2, mma.b_is_row_major, column, k);
      const float c = mma.c == FragmentType::f32 ? std::bit_cast<float>(warp[op.src[4 + index]][lane])
                                                 : half(4, lane_for(row), column);
      if (is_wide) {
        results[index][lane] =
            std::bit_cast<uint32_t>(0.0F + products[0] + products[1] + products[2] + products[3] + c);
      } else {
        const float sum = c + (products[0] + products[1]) + (products[2] + products[3]);
        results[index / 2][lane] |= narrow(layout::ElementType::f16, sum) << index % 2 * 16;
      }
    }
  }
  for (uint32_t index = 0; index < op.dst_count; ++index) warp[op.dst[index]] = results[index];
}

/// The modifiers that the three instructions share. Only wmma on f16 leaves out the types of A and B.
WarpMma take_warp_mma(Decoder& decoder, bool is_wmma) {
  using enum FragmentType;
  take_sync_aligned(decoder);
  std::vector<FragmentType> types;
  while (const auto type = take_fragment_type(decoder)) types.push_back(*type);
  if (is_wmma && types.size() == 2) types.insert(types.begin() + 1, {f16, f16});
  if (types.size() != 4) Decoder::unsupported("MMAs on these types");
  WarpMma mma{take_mma_shape(decoder), types[0], types[1], types[2], types[3]};
  mma.is_wmma = is_wmma;
  mma.a_is_column_major = decoder.take_one_of({"row", "col"}) == 1;
  mma.b_is_row_major = decoder.take_one_of({"row", "col"}) == 0;
  mma.saturates = is_integer(mma.a) && decoder.take("satfinite");
  if (mma.a == b1) {
    const auto operation = decoder.take_one_of({"and", "xor"});
    if (!operation || !decoder.take("popc")) Decoder::malformed("an MMA on single bits needs .and or .xor, and .popc");
    mma.counts_differences = operation == 1;
  }
  const auto accumulates = [&](FragmentType type) {
    if (is_integer(mma.a) || mma.a == f64) return type == (mma.a == f64 ? f64 : s32);
    return type == f32 || type == f16;
  };
  if (bits_of(mma.a) != bits_of(mma.b) || is_integer(mma.a) != is_integer(mma.b) || !accumulates(mma.c) ||
      !accumulates(mma.d) || mma.a == f32 || mma.a == s32) {
    Decoder::malformed("its types do not go together");
  }
  return mma;
}

/// `copies` is the number of products that the warp makes side by side. `exchanges` takes the instruction's B as A.
void read_warp_mma_operands(Decoder& decoder, const WarpMma& mma, uint32_t a_slots, uint32_t b_slots,
                            uint32_t copies = 1, bool exchanges = false) {
  const uint32_t words = mma.a == FragmentType::f64 ? 2 : 1;
  const Type type = words == 2 ? Type::f64 : Type::b32;
  require_count(decoder.write(0, type), copies * mma.accumulator_slots(mma.d) / words);
  require_count(decoder.read(exchanges ? 2 : 1, type), a_slots / words);
  require_count(decoder.read(exchanges ? 1 : 2, type), b_slots / words);
  require_count(decoder.read(3, type), copies * mma.accumulator_slots(mma.c) / words);
}

void run_warp_mma(Decoder& decoder, const WarpMma& mma) {
  if (mma.a != FragmentType::f64) {
    decoder.set_mode(mma);
    decoder.run(multiply_in_warp, Flow::aligned);
    return;
  }
  const scalar::FloatForm form{.rounding = scalar::take_rounding(decoder).value_or(scalar::Rounding::nearest_even)};
  decoder.run(scalar::rounding_as(decoder, form, multiply_doubles), Flow::aligned);
}

bool is_sync_mma_shape(const WarpMma& mma) {
  const auto [m, n, k] = mma.shape;
  const uint32_t k_bits = k * bits_of(mma.a);
  if (n != 8) return false;
  if (mma.a == FragmentType::f64) return !mma.is_sparse && (m == 8 ? k == 4 : m == 16 && (k == 4 || k == 8 || k == 16));
  if (m == 8) return !mma.is_sparse && is_integer(mma.a) && k_bits == 128;
  return m == 16 && (k_bits == 128 || k_bits == 256) && (!mma.is_sparse || mma.a != FragmentType::b1);
}

void decode_mma_sync(Decoder& decoder) {
  const bool is_sparse = decoder.take("sp") || decoder.take("sp::ordered_metadata");
  WarpMma mma = take_warp_mma(decoder, false);
  if (mma.a == FragmentType::f16 && mma.shape == MmaShape{8, 8, 4} && !is_sparse) {
    if (mma.c == FragmentType::f32 && mma.d != mma.c) Decoder::malformed("an f32 C needs an f32 D");
    read_warp_mma_operands(decoder, mma, 2, 2, 4);
    decoder.set_mode(mma);
    decoder.run(multiply_in_quad_pairs, Flow::aligned);
    return;
  }
  mma.is_sparse = is_sparse;
  if (is_sparse) mma.shape.k /= 2;
  if (!is_sync_mma_shape(mma)) Decoder::malformed("its shape does not fit its types");
  if (mma.c != mma.d || mma.a_is_column_major || mma.b_is_row_major)
    Decoder::malformed("this shape needs .row.col, and one type for C and D");
  read_warp_mma_operands(decoder, mma, mma.factor_slots(mma.a_fragment()), mma.factor_slots(mma.b_fragment()));
  if (is_sparse) {
    require_count(decoder.read(4, Type::b32), 1);
    mma.selector = take_sparsity_selector(decoder, 5, mma.a, mma.shape.k);
  }
  run_warp_mma(decoder, mma);
}

void decode_wmma_mma(Decoder& decoder) {
  WarpMma mma = take_warp_mma(decoder, true);
  if (!is_wmma_shape(mma.shape, mma.a, false) || !is_wmma_shape(mma.shape, mma.c, true) ||
      !is_wmma_shape(mma.shape, mma.d, true)) {
    Decoder::malformed("its shape does not fit its types");
  }
  mma.is_transposed = is_transposed_wmma(mma.shape);
  if (mma.is_transposed) {
    std::swap(mma.shape.m, mma.shape.n);
    std::swap(mma.a, mma.b);
  }
  read_warp_mma_operands(decoder, mma, mma.factor_slots(mma.a_fragment()), mma.factor_slots(mma.b_fragment()), 1,
                         mma.is_transposed);
  run_warp_mma(decoder, mma);
}

}  // namespace

std::optional<WarpProduct> describe_warp_mma(const Op& op) {
  if (op.run == multiply_in_quad_pairs) return std::nullopt;
  const WarpMma mma = op.run == multiply_in_warp ? op.mode<WarpMma>() : mma_on_doubles(op);
  const Fragment sums = accumulator_fragment(mma.shape.m, mma.shape.n);
  const std::span<const Slot> b = op.sources().subspan(mma.factor_slots(mma.a_fragment()));
  return WarpProduct{{mma.a_fragment(), bits_of(mma.a), op.sources()},
                     {mma.b_fragment(), bits_of(mma.b), b},
                     {sums, bits_of(mma.c), b.subspan(mma.factor_slots(mma.b_fragment()))},
                     {sums, bits_of(mma.d), op.destinations()},
                     mma.is_transposed};
}

uint32_t warp_mma_volume(const Op& op) {
  const bool has_mode = op.run == multiply_in_warp || op.run == multiply_in_quad_pairs;
  const WarpMma mma = has_mode ? op.mode<WarpMma>() : mma_on_doubles(op);
  return mma.shape.m * mma.shape.n * mma.shape.k * (mma.is_sparse ? 2 : 1);
}

void add_warp_mma_instructions(InstructionTable& table) {
  table["mma.sync"] = {OpClass::warp_mma, decode_mma_sync};
  table["wmma.mma"] = {OpClass::warp_mma, decode_wmma_mma};
}

}  // namespace b200sim::machine
