// The matrix instructions of one warp: ldmatrix, stmatrix, movmatrix and mma.sync.
#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/instructions/fragments.hpp"
#include "sim/machine/instructions/modifiers.hpp"

namespace b200sim::machine {
namespace {

using layout::ElementType;
using ptx::Type;

struct MatrixMoveMode {
  AccessMode access;
  bool transposes;
};

/// An 8 x 8 matrix of 16-bit elements is one register: each lane has two neighbours of a row.
template <bool stores>
void move_matrices(Warp& warp, const Op& op, LaneMask lanes) {
  require_whole_warp(warp.site(op, lanes));
  const auto mode = op.mode<MatrixMoveMode>();
  const std::span<const Slot> registers = stores ? op.sources().subspan(2) : op.destinations();
  const LaneMask row_givers = kAllLanes >> (kWarpSize - 8 * registers.size());
  constexpr uint32_t kRowBytes = 16;
  std::array<uint8_t, kWarpSize * kRowBytes> rows;
  const auto move_elements = [&] {
    for (size_t matrix = 0; matrix < registers.size(); ++matrix) {
      auto* held = reinterpret_cast<uint8_t*>(warp[registers[matrix]].data());
      for (uint32_t element = 0; element < 64; ++element) {
        const uint32_t row = mode.transposes ? element % 8 : element / 8;
        const uint32_t column = mode.transposes ? element / 8 : element % 8;
        uint8_t* in_row = &rows[(8 * matrix + row) * kRowBytes + 2 * column];
        std::memcpy(stores ? in_row : held + 2 * element, stores ? held + 2 * element : in_row, 2);
      }
    }
  };
  if (stores) move_elements();
  const auto memory = access_memory(
      warp, warp.site(op, row_givers), mode.access, lane_addresses(warp, op.src, mode.access.displacement), kRowBytes,
      stores ? MemoryAccess::Kind::write : MemoryAccess::Kind::read, stores ? rows.data() : nullptr);
  for (const uint32_t lane : each_lane(row_givers)) {
    uint8_t* row = &rows[lane * kRowBytes];
    std::memcpy(stores ? memory[lane] : row, stores ? row : memory[lane], kRowBytes);
  }
  if (!stores) move_elements();
}

template <bool stores>
void decode_matrix_move(Decoder& decoder) {
  take_sync_aligned(decoder);
  const auto count = decoder.take_one_of({"x1", "x2", "x4"});
  decoder.set_mode(MatrixMoveMode{decode_address(decoder, stores ? 0 : 1), decoder.take("trans")});
  if (!decoder.take("m8n8") || !decoder.take("b16") || !count) return;
  require_count(stores ? decoder.read(1, Type::b32) : decoder.write(0, Type::b32), 1 << *count);
  decoder.run(move_matrices<stores>, Flow::aligned);
}

void transpose_matrix(Warp& warp, const Op& op, LaneMask lanes) {
  const auto from = std::bit_cast<std::array<uint16_t, 64>>(warp[op.src[0]]);
  std::array<uint16_t, 64> to{};
  for (uint32_t element = 0; element < 64; ++element) to[element] = from[element % 8 * 8 + element / 8];
  warp.write(op.dst[0], std::bit_cast<SlotValues>(to).data(), lanes);
}

void decode_movmatrix(Decoder& decoder) {
  take_sync_aligned(decoder);
  if (!decoder.take("m8n8") || !decoder.take("trans") || !decoder.take("b16")) return;
  decoder.write(0, Type::b32);
  decoder.read(1, Type::b32);
  decoder.run(transpose_matrix, Flow::aligned);
}

struct SyncMmaTypes {
  ElementType d;
  ElementType a;
  ElementType b;
};

/// Sources: A's registers, half as many of B, then C.
void multiply_in_warp(Warp& warp, const Op& op, LaneMask lanes) {
  require_whole_warp(warp.site(op, lanes));
  const auto types = op.mode<SyncMmaTypes>();
  TensorCore& core = cluster_of(warp).async.tensor_core;
  const uint32_t b_registers = (op.src_count - op.dst_count) / 3;
  const uint32_t per_word = 4 / layout::element_bytes(types.b);
  read_a_fragment(warp, op.sources().first(2 * b_registers), types.a, core.a);
  core.b[0].reshape(types.b, layout::Major::k, 8, core.a.depth);
  for (uint32_t index = 0; index < b_registers; ++index) {
    for (uint32_t lane = 0; lane < kWarpSize; ++lane) {
      core.b[0].unpack(warp[op.src[2 * b_registers + index]][lane], lane / 4, (index * 4 + lane % 4) * per_word);
    }
  }
  multiply_into_registers(warp, op.sources().last(op.dst_count), op.destinations(),
                          {.is_emulated_in_f16 = layout::element_bytes(types.a) == 1, .d_type = types.d});
}

void decode_mma_sync(Decoder& decoder) {
  take_sync_aligned(decoder);
  const MmaShape shape = take_mma_shape(decoder);
  const SyncMmaTypes types{take_element_type(decoder), take_element_type(decoder), take_element_type(decoder)};
  const uint32_t k_bytes = shape.k * layout::element_bytes(types.a);
  if (shape.m != kFragmentRows || shape.n != 8 || (k_bytes != 16 && k_bytes != 32)) Decoder::unsupported("this shape");
  if (take_element_type(decoder) != types.d || layout::element_bytes(types.a) != layout::element_bytes(types.b))
    Decoder::unsupported("this mix of types");
  decoder.take("row");
  decoder.take("col");
  const uint32_t d_registers = types.d == ElementType::f16 ? 2 : 4;
  require_count(decoder.write(0, Type::b32), d_registers);
  require_count(decoder.read(1, Type::b32), k_bytes / 8);
  require_count(decoder.read(2, Type::b32), k_bytes / 16);
  require_count(decoder.read(3, Type::b32), d_registers);
  decoder.set_mode(types);
  decoder.run(multiply_in_warp, Flow::aligned);
}

}  // namespace

void add_warp_matrix_instructions(InstructionTable& table) {
  table["ldmatrix"] = {OpClass::matrix_load, decode_matrix_move<false>};
  table["stmatrix"] = {OpClass::matrix_store, decode_matrix_move<true>};
  table["movmatrix"] = {OpClass::shuffle, decode_movmatrix};
  table["mma.sync"] = {OpClass::warp_mma, decode_mma_sync};
}

}  // namespace b200sim::machine
