// tcgen05.mma, tcgen05.cp and tcgen05.commit: each checks its operands and joins the CTA's queue.
#include <fmt/core.h>

#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/engines/mma_operands.hpp"
#include "sim/machine/footprint.hpp"
#include "sim/machine/instructions/modifiers.hpp"
#include "sim/machine/mbarrier_unit.hpp"
#include "sim/machine/refusal.hpp"

namespace b200sim::machine {
namespace {

using layout::DescriptorFormat;
using layout::ElementType;
using ptx::Type;

struct MmaMode {
  int32_t d_displacement;
  int32_t a_displacement;
  layout::MmaKind kind;
  uint8_t cta_group;
  uint8_t scale_shift;
  bool a_in_tmem;
  uint8_t scale_block;
};

/// Where an MMA's sources start. Last come the words of a lane mask, or the addresses of the scale factors, each with
/// its displacement.
enum MmaSource : uint8_t {
  kD = 0,
  kA = 2,
  kB = 4,
  kInstruction = 6,
  kAccumulate = 7,
  kLaneMask = 8,
  kAScales = 8,
  kBScales = 11
};

uint32_t first_cta_of(const Cluster& cluster, const Site& site, uint32_t cta_group) {
  if (cta_group == 2 && (site.cta ^ 1U) >= cluster.ctas.size()) {
    throw Fault{site, Code::cluster_size,
                fmt::format(".cta_group::2 needs a pair of CTAs, but the cluster has {}", cluster.ctas.size())};
  }
  return site.cta & ~(cta_group - 1);
}

void decode_shape_and_types(Mma& mma) {
  const layout::InstructionDescriptor& fields = mma.instruction =
      layout::decode_instruction_descriptor(mma.instruction_bits, mma.kind);
  std::vector<std::string> problems =
      layout::instruction_descriptor_problems(mma.instruction_bits, mma.kind, mma.cta_group);
  if (problems.empty() && mma.scale_block != 0)
    problems = layout::block_scale_problems(fields, mma.kind, mma.scale_block);
  if (!problems.empty()) {
    throw Fault{mma.site,
                Code::illegal_descriptor,
                "the MMA's instruction descriptor is illegal: " + problems[0],
                {problems.begin() + 1, problems.end()},
                {fmt::format("`b200sim idesc {:#010x}{}` shows its fields", mma.instruction_bits,
                             mma.scale_block != 0 ? fmt::format(" --kind {}", to_string(mma.kind)) : "")}};
  }
  if (fields.sparse) unsupported_at(*mma.site.op, "sparse MMAs");
  mma.a = {.type = fields.a_type, .major = fields.a_major, .rows = fields.m / mma.cta_group};
  mma.b = {.type = fields.b_type, .major = fields.b_major, .rows = fields.n / mma.cta_group};
  mma.a.is_packed = mma.b.is_packed = layout::is_packed(mma.kind);
  mma.d_columns = layout::accumulator_cell(mma.cta_group, fields.m, fields.n, 0, fields.n - 1).column + 1;
}

layout::TmemAddress tmem_operand(const Mma& mma, uint32_t address, uint32_t columns, std::string_view what) {
  const layout::TmemAddress start = layout::decode_tmem_address(address);
  const bool uses_half_the_lanes = mma.instruction.m == 64;
  if (start.lane != 0 && (!uses_half_the_lanes || start.lane != 16)) {
    throw Fault{mma.site, Code::tmem_range,
                fmt::format("{} starts at lane {}; with M = {} it must start at lane {}", what, start.lane,
                            mma.instruction.m, uses_half_the_lanes ? "0 or 16" : "0")};
  }
  check_tmem_range(mma.site, {0, start.column}, kTmemLanes, columns, what);
  return start;
}

/// The address's lane does not count: CuTe keeps the scale ID in its top bits.
ScaleFactors scale_operand(const Mma& mma, uint32_t address, uint32_t rows, uint32_t id, OperandRole role) {
  const ScaleFactors scales{layout::decode_tmem_address(address).column, (rows + kWarpSize - 1) / kWarpSize, id};
  check_tmem_range(mma.site, {0, scales.first_column}, kTmemLanes, scales.columns,
                   role == OperandRole::a ? "the MMA's scale-A" : "the MMA's scale-B");
  return scales;
}

void issue_mma(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<MmaMode>();
  Cluster& cluster = cluster_of(warp);
  for (const uint32_t lane : each_lane(lanes)) {
    const auto word = [&](uint32_t source) { return warp[op.src[source]][lane]; };
    const Site site = warp.site(op, lane_bit(lane));
    Mma mma{.site = site,
            .kind = mode.kind,
            .instruction_bits = word(kInstruction),
            .first_cta = first_cta_of(cluster, site, mode.cta_group),
            .cta_group = mode.cta_group,
            .accumulate = word(kAccumulate) != 0,
            .scale_shift = mode.scale_shift,
            .scale_block = mode.scale_block};
    decode_shape_and_types(mma);
    if (mma.scale_block != 0) {
      const auto address = [&](uint32_t source) { return word(source) + word(source + 2); };
      mma.a_scales = scale_operand(mma, address(kAScales), mma.a.rows, mma.instruction.a_scale_id, OperandRole::a);
      mma.b_scales = scale_operand(mma, address(kBScales), mma.d_columns, mma.instruction.b_scale_id, OperandRole::b);
    } else {
      for (uint32_t source = kLaneMask; source < op.src_count; ++source)
        mma.disabled_lanes[source - kLaneMask] = word(source);
    }
    mma.d = tmem_operand(mma, word(kD) + mode.d_displacement, mma.d_columns, "the MMA's accumulator");
    if (mode.a_in_tmem) {
      if (mma.a.major != layout::Major::k) {
        throw Fault{site, Code::illegal_descriptor,
                    "the instruction descriptor says that A is M-major, but an A in tensor memory must be K-major"};
      }
      mma.a.home = MmaOperand::Home::tmem;
      mma.a.tmem = tmem_operand(mma, word(kA) + mode.a_displacement, mma.a.tmem_columns(), "the MMA's A");
      if (mma.a.tmem.lane != mma.d.lane) {
        throw Fault{
            site, Code::tmem_range,
            fmt::format("the MMA's A starts at lane {} and its accumulator at lane {}; they must start at the same",
                        mma.a.tmem.lane, mma.d.lane)};
      }
    }
    const auto bits = [&](uint32_t source) { return warp.source<uint64_t>(op.src + source)[lane]; };
    describe_shared_operands(cluster, mma, mode.a_in_tmem ? std::nullopt : std::optional(bits(kA)), bits(kB));
    cluster.async.issue(mma);
  }
}

/// The elements along K that share a scale factor. `.scale_vec::2X` says instead that a row has two.
uint8_t take_scale_block(Decoder& decoder, layout::MmaKind kind) {
  if (!decoder.take("block_scale")) Decoder::malformed("this kind needs .block_scale");
  const uint32_t k = layout::mma_k(kind);
  const std::array<uint32_t, 5> blocks{k, k / 2, k / 4, 16, 32};
  const auto named = decoder.take_one_of({"scale_vec::1X", "scale_vec::2X", "scale_vec::4X", "block16", "block32"});
  const bool has_choice = kind == layout::MmaKind::mxf4nvf4;
  const uint32_t block = named ? blocks[*named] : 32;
  if (has_choice ? !named || block == k : block != 32)
    Decoder::malformed(has_choice ? "this kind needs .block16 or .block32" : "this kind has blocks of 32 elements");
  return block;
}

void decode_tcgen05_mma(Decoder& decoder) {
  require_tcgen05(decoder);
  const auto kind = decoder.take_one_of(
      {"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8", "kind::mxf8f6f4", "kind::mxf4", "kind::mxf4nvf4"});
  MmaMode mode{.cta_group = static_cast<uint8_t>(take_cta_group(decoder))};
  if (!kind || decoder.has("sp") || decoder.has("ws")) return;
  decoder.take_prefixed("collector::a::");  // a hint: the card is free to read A again all the same
  mode.kind = static_cast<layout::MmaKind>(*kind);
  mode.d_displacement = read_displaced_address(decoder, decoder.operand(0));
  mode.a_in_tmem = decoder.operand(1).kind == ptx::Operand::Kind::address;
  if (mode.a_in_tmem) {
    mode.a_displacement = read_displaced_address(decoder, decoder.operand(1));
  } else {
    require_count(decoder.read(1, Type::b64), 1);
  }
  require_count(decoder.read(2, Type::b64), 1);
  require_count(decoder.read(3, Type::b32), 1);
  if (layout::is_block_scaled(mode.kind)) {
    mode.scale_block = take_scale_block(decoder, mode.kind);
    require_count(decoder.read(6, Type::pred), 1);
    for (const size_t scales : {4, 5}) decoder.read_constant(read_displaced_address(decoder, decoder.operand(scales)));
  } else {
    const bool has_lane_mask = decoder.operand(4).kind == ptx::Operand::Kind::vector;
    require_count(decoder.read(4 + has_lane_mask, Type::pred), 1);
    if (has_lane_mask) require_count(decoder.read(4, Type::b32), 4 * mode.cta_group);
    if (decoder.operand_count() > 5U + has_lane_mask) mode.scale_shift = decoder.literal(5 + has_lane_mask) & 15;
  }
  decoder.info().proxy = Proxy::async;
  decoder.set_mode(mode);
  decoder.run(issue_mma, Flow::blocking);
}

struct TmemCopyMode {
  int32_t displacement;
  ElementType type;  ///< u8, or the narrow type that the copy unpacks to a byte each
  uint8_t rows;
  uint8_t row_bytes;
  uint8_t cta_group;
  TmemCopy::Spread spread;
};

void issue_tmem_copy(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<TmemCopyMode>();
  Cluster& cluster = cluster_of(warp);
  for (const uint32_t lane : each_lane(lanes)) {
    const Site site = warp.site(op, lane_bit(lane));
    TmemCopy copy{.site = site,
                  .first_cta = first_cta_of(cluster, site, mode.cta_group),
                  .cta_group = mode.cta_group,
                  .source = {.type = mode.type, .rows = mode.rows, .row_bits = 8U * mode.row_bytes},
                  .row_bytes = mode.row_bytes,
                  .spread = mode.spread,
                  .destination = layout::decode_tmem_address(warp[op.src[0]][lane] + mode.displacement)};
    describe_shared_operand(cluster, site, DescriptorFormat::tcgen05, warp.source<uint64_t>(op.src + 2)[lane],
                            "the copy's source", copy.source);
    check_tmem_range(site, copy.destination, kTmemLanes, copy.source.tmem_columns(), "a tcgen05.cp");
    cluster.async.issue(copy);
  }
}

void decode_tcgen05_cp(Decoder& decoder) {
  require_tcgen05(decoder);
  const auto shape = decoder.take_one_of({"128x256b", "128x128b", "64x128b", "32x128b"});
  const auto spread = decoder.take_one_of({"warpx2::02_13", "warpx2::01_23", "warpx4"});
  const uint8_t cta_group = take_cta_group(decoder);
  if (!shape) return;
  constexpr std::array<uint8_t, 4> kRows{128, 128, 64, 32};
  ElementType type = ElementType::u8;
  if (decoder.take("b8x16")) {
    const auto packing = decoder.take_one_of({"b6x16_p32", "b4x16_p64"});
    if (!packing) Decoder::malformed(".b8x16 needs .b6x16_p32 or .b4x16_p64");
    type = packing == 0 ? ElementType::e2m3 : ElementType::e2m1;
  }
  decoder.info().proxy = Proxy::async;
  decoder.set_mode(TmemCopyMode{read_displaced_address(decoder, decoder.operand(0)), type, kRows[*shape],
                                static_cast<uint8_t>(*shape == 0 ? 32 : 16), cta_group,
                                spread ? static_cast<TmemCopy::Spread>(*spread + 1) : TmemCopy::Spread::none});
  decoder.read(1, Type::b64);
  decoder.run(issue_tmem_copy, Flow::blocking);
}

/// A multicast's mask is the third source.
void issue_commit(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<AccessMode>();
  Cluster& cluster = cluster_of(warp);
  for (const uint32_t lane : each_lane(lanes)) {
    Commit commit{.site = warp.site(op, lane_bit(lane))};
    commit.barrier = to_shared_address(commit.site, mode, warp.source<uint64_t>(op.src)[lane] + mode.displacement);
    check_mbarrier_address(cluster, commit.site, commit.barrier);
    if (op.src_count == 3) commit.multicast = warp[op.src[2]][lane];
    if (op.src_count == 3 && (commit.multicast == 0 || commit.multicast >> cluster.ctas.size() != 0)) {
      throw Fault{
          commit.site, Code::barrier_operand,
          fmt::format("the commit's multicast mask is {:#x}, but must name some of the cluster's {} CTAs and no others",
                      commit.multicast, cluster.ctas.size())};
    }
    cluster.async.issue(commit);
  }
}

void decode_tcgen05_commit(Decoder& decoder) {
  require_tcgen05(decoder);
  take_cta_group(decoder);
  decoder.take("mbarrier::arrive::one");
  decoder.take("b64");
  AccessMode mode = decode_address(decoder, 0);
  // Without a space the address should be generic, but the instruction looks only at its low word.
  mode.space = ptx::Space::shared;
  mode.in_cluster = true;
  decoder.set_mode(mode);
  if (decoder.take("multicast::cluster")) decoder.read(1, Type::b16);
  decoder.run(issue_commit, Flow::blocking);
}

}  // namespace

void add_tcgen05_mma_instructions(InstructionTable& table) {
  table["tcgen05.mma"] = {OpClass::tcgen05_mma, decode_tcgen05_mma};
  table["tcgen05.cp"] = {OpClass::tmem_copy, decode_tcgen05_cp};
  table["tcgen05.commit"] = {OpClass::tcgen05_commit, decode_tcgen05_commit};
}

}  // namespace b200sim::machine
