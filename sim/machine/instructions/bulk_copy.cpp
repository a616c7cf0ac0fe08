// cp.async.bulk and cp.reduce.async.bulk, with and without a tensor map.
#include <fmt/core.h>

#include <utility>

#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/footprint.hpp"
#include "sim/machine/instructions/modifiers.hpp"
#include "sim/machine/instructions/tensor_copy_rules.hpp"
#include "sim/machine/mbarrier_unit.hpp"
#include "sim/machine/reduction.hpp"

namespace b200sim::machine {
namespace {

using Direction = BulkCopy::Direction;
using ptx::Type;

struct TensorForm {
  uint8_t rank = 0;  ///< 0 without a tensor map
  BulkCopy::Mode mode = BulkCopy::Mode::tile;

  uint32_t coordinates() const { return mode == BulkCopy::Mode::four_rows ? 5 : rank; }
  /// In a load or a prefetch.
  uint32_t im2col_operands() const {
    if (mode == BulkCopy::Mode::im2col) return rank - 2;
    return mode > BulkCopy::Mode::im2col ? 2 : 0;
  }
};

struct CopyMode {
  Direction direction;
  Reduction reduction;
  Type type;
  TensorForm form;
  bool to_cluster;
  bool multicasts;
  bool signals_pair;  ///< `.cta_group::2`
  bool masks_bytes;   ///< `.cp_mask`
};

/// An op has more addresses than its mode has room for, so each brings its displacement as a third slot.
void read_whole_address(Decoder& decoder, const ptx::Operand& address) {
  decoder.read_constant(read_displaced_address(decoder, address));
}

/// One lane's sources, in order: the shared address, the other address, the coordinates or the size, then the
/// im2col operands, the mbarrier, the multicast mask and the byte mask if there are any.
struct CopySources {
  const Warp& warp;
  const Slot* next;
  uint32_t lane;

  uint32_t word() { return warp[*next++][lane]; }
  uint64_t address() {
    const uint64_t base = warp.source<uint64_t>(std::exchange(next, next + 2))[lane];
    return base + static_cast<int32_t>(word());
  }
};

[[noreturn]] void bad_copy(const Site& site, Code code, std::string message, std::vector<std::string> advice = {}) {
  throw Fault{site, code, std::move(message), {}, std::move(advice)};
}

void read_im2col_operands(CopySources& sources, const TensorForm& form, BulkCopy& copy) {
  if (form.mode == BulkCopy::Mode::im2col) {
    // The card drops the bits of an offset that do not fit.
    for (uint32_t axis = 0; axis < form.im2col_operands(); ++axis)
      copy.pixel_offsets[axis] = sources.word() % (1U << layout::corner_bits(form.rank));
  } else if (form.mode > BulkCopy::Mode::im2col) {
    copy.halo = sources.word();
    copy.pixel_offsets[0] = sources.word();
  }
}

void check_shared_side(Cluster& cluster, const BulkCopy& copy) {
  const std::string_view what = copy.direction == Direction::store ? "the copy's source" : "the copy's destination";
  const uint32_t span = CopyFootprint(copy).shared_span();
  shared_bytes(cluster, copy.site, copy.shared, span, what);
  require_alignment(copy.site, copy.shared, copy.map ? 128 : 16, what);
  // A swizzle may move the chunks of a last, partial line beyond the box's own end.
  for (uint32_t at = span / 128 * 128; at < span && copy.map; at += layout::kChunkBytes) {
    shared_bytes(cluster, copy.site, layout::swizzled_chunk(copy.swizzle(), copy.shared + at), layout::kChunkBytes,
                 what);
  }
}

void issue_to_each_destination(Cluster& cluster, BulkCopy copy, const CopyMode& mode) {
  if (copy.multicast >> cluster.ctas.size() != 0 || (mode.multicasts && copy.multicast == 0)) {
    bad_copy(copy.site, Code::copy_operand,
             fmt::format("the multicast mask is {:#x}, but must name some of the cluster's {} CTAs and no others",
                         copy.multicast, cluster.ctas.size()));
  }
  const std::optional<SharedAddress> named_barrier = copy.barrier;
  for (const uint32_t cta : each_lane(mode.multicasts ? copy.multicast : 1)) {
    if (mode.multicasts) {
      copy.shared = shared_address(cta, offset_of(copy.shared));
      copy.barrier = shared_address(mode.signals_pair ? (cta & ~1U) | (cta_of(*named_barrier) & 1) : cta,
                                    offset_of(*named_barrier));
    }
    check_shared_side(cluster, copy);
    if (copy.barrier) check_mbarrier_address(cluster, copy.site, *copy.barrier);
    if (copy.barrier && (cta_of(*copy.barrier) ^ cta_of(copy.shared)) > (mode.signals_pair ? 1 : 0)) {
      bad_copy(copy.site, Code::copy_operand,
               fmt::format("the copy writes to CTA {} but signals an mbarrier in CTA {}", cta_of(copy.shared),
                           cta_of(*copy.barrier)),
               {"the two must be in one CTA; with .cta_group::2 they may be in the two CTAs of a pair"});
    }
    cluster.async.issue(copy);
  }
}

/// Those that give the same operands as the first of them, and have committed as many groups.
LaneMask lanes_alike(const Warp& warp, const Op& op, LaneMask lanes) {
  const uint32_t first = first_lane(lanes);
  for (const Slot slot : op.sources()) lanes &= lanes_equal(warp[slot], warp[slot][first]);
  return lanes & lanes_equal(warp.bulk_groups, warp.bulk_groups[first]);
}

void issue_copy(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<CopyMode>();
  Cluster& cluster = cluster_of(warp);
  // Unlike a load or a reduction, a store has the same effect however often it is made. CUTLASS asks for each in a
  // whole warp.
  const bool may_merge = mode.direction == Direction::store && mode.reduction == Reduction::none;
  for (LaneMask issuers = 0; lanes != 0; lanes &= ~issuers) {
    const uint32_t lane = first_lane(lanes);
    issuers = may_merge ? lanes_alike(warp, op, lanes) : lane_bit(lane);
    CopySources sources{warp, op.src, lane};
    BulkCopy copy{.site = warp.site(op, issuers),
                  .direction = mode.direction,
                  .reduction = mode.reduction,
                  .reduction_type = mode.type,
                  .mode = mode.form.mode};
    const auto shared = [&](uint64_t address, bool in_cluster) {
      return to_shared_address(copy.site, {.space = ptx::Space::shared, .in_cluster = in_cluster}, address);
    };
    copy.shared = shared(sources.address(), mode.to_cluster);
    const uint64_t other = sources.address();
    if (mode.form.rank != 0) {
      copy.map_address = other;
      for (uint32_t index = 0; index < mode.form.coordinates(); ++index) copy.coordinates[index] = sources.word();
      if (mode.direction == Direction::load) read_im2col_operands(sources, mode.form, copy);
      attach_tensor_map(warp, copy, mode.form.rank);
    } else {
      copy.row_bytes = copy.row_pitch = sources.word();
      if (copy.row_bytes % 16 != 0)
        bad_copy(copy.site, Code::copy_operand,
                 fmt::format("a bulk copy of {} bytes; the size must be a multiple of 16", copy.row_bytes));
      require_alignment(copy.site, other, 16, "a bulk copy's address");
      if (mode.direction == Direction::shared_to_shared) {
        copy.shared_source = shared(other, false);
        shared_bytes(cluster, copy.site, copy.shared_source, copy.row_bytes, "the copy's source");
      } else {
        copy.global = other;
      }
    }
    if (mode.direction != Direction::store)
      copy.barrier = shared(sources.address(), mode.to_cluster || mode.signals_pair);
    if (mode.multicasts) copy.multicast = sources.word();
    if (mode.masks_bytes) copy.byte_mask = sources.word();
    issue_to_each_destination(cluster, copy, mode);
  }
}

TensorForm take_tensor_form(Decoder& decoder, bool stores) {
  using enum BulkCopy::Mode;
  if (!decoder.take("tensor")) return {};
  const auto rank = decoder.take_one_of({"1d", "2d", "3d", "4d", "5d"});
  if (!rank) Decoder::malformed("it names no dimension");
  const auto mode = stores ? decoder.take_one_of({"tile", "tile::scatter4", "im2col_no_offs"})
                           : decoder.take_one_of({"tile", "tile::gather4", "im2col", "im2col::w", "im2col::w::128"});
  const TensorForm form{static_cast<uint8_t>(*rank + 1), static_cast<BulkCopy::Mode>(mode.value_or(0))};
  if (form.mode != tile && form.mode != im2col) require_b200(decoder, "this mode");
  if (form.mode == four_rows && form.rank != 2) Decoder::malformed("gather4 and scatter4 need 2 dimensions");
  if (form.mode >= im2col && form.rank < 3) Decoder::malformed("im2col needs 3 or more dimensions");
  return form;
}

void read_coordinates(Decoder& decoder, const ptx::Operand& tensor, const TensorForm& form) {
  require_count(tensor.parts.size(), 2);
  require_count(decoder.read(tensor.parts[1], Type::s32), form.coordinates());
}

void decode_bulk_copy(Decoder& decoder) {
  const NamedSpace to = take_space(decoder);
  const NamedSpace from = take_space(decoder);
  const bool stores = to.space == ptx::Space::global;
  CopyMode mode{.direction = from.space == ptx::Space::shared ? Direction::shared_to_shared : Direction::load,
                .reduction = take_reduction(decoder),
                .type = decoder.peek_type() ? decoder.take_type() : Type::u32,
                .form = take_tensor_form(decoder, stores),
                .to_cluster = to.in_cluster,
                .multicasts = to.in_cluster && decoder.take("multicast::cluster"),
                .signals_pair = take_cta_group(decoder) == 2,
                .masks_bytes = false};
  if (stores) mode.direction = Direction::store;
  if (mode.form.rank != 0 && mode.direction == Direction::shared_to_shared)
    Decoder::malformed("a tensor copy needs a global side");
  mode.masks_bytes = stores && mode.form.rank == 0 && mode.reduction == Reduction::none && decoder.take("cp_mask");
  decoder.take(stores ? "bulk_group" : "mbarrier::complete_tx::bytes");
  decoder.take("noftz");

  read_whole_address(decoder, decoder.operand(stores ? 1 : 0));
  const ptx::Operand& other = decoder.operand(stores ? 0 : 1);
  read_whole_address(decoder, other);
  size_t next = 2;
  if (mode.form.rank == 0) {
    decoder.read(next++, Type::u32);
  } else {
    read_coordinates(decoder, other, mode.form);
  }
  if (!stores) {
    const ptx::Operand& barrier = decoder.operand(next++);
    if (const uint32_t count = mode.form.im2col_operands(); count != 0)
      require_count(decoder.read(next++, Type::u16), count);
    read_whole_address(decoder, barrier);
  }
  if (mode.multicasts) decoder.read(next, Type::b16);
  if (mode.masks_bytes) {  // which follows the cache policy
    require_b200(decoder, ".cp_mask");
    if (decoder.take("L2::cache_hint")) decoder.operand(next++);
    decoder.read(next, Type::b16);
  }
  take_cache_hints(decoder);
  decoder.info().proxy = Proxy::async;
  decoder.set_mode(mode);
  decoder.run(issue_copy);
}

/// A prefetch into L2 changes no value.
void decode_bulk_prefetch(Decoder& decoder) {
  decoder.take("L2");
  take_space(decoder);
  decoder.read_address(0);
  const TensorForm form = take_tensor_form(decoder, false);
  if (form.rank == 0) decoder.read(1, Type::u32);
  if (form.im2col_operands() != 0) require_count(decoder.read(1, Type::u16), form.im2col_operands());
  take_cache_hints(decoder);
  decoder.run(do_nothing);
}

}  // namespace

void add_bulk_copy_instructions(InstructionTable& table) {
  table["cp.async.bulk"] = {OpClass::bulk_copy, decode_bulk_copy};
  table["cp.reduce.async.bulk"] = {OpClass::bulk_reduction, decode_bulk_copy};
  table["cp.async.bulk.prefetch"] = {OpClass::bulk_prefetch, decode_bulk_prefetch};
}

}  // namespace b200sim::machine
