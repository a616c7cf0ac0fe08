// cp.async.bulk and cp.reduce.async.bulk, with and without a tensor map.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/engines/copy_engine.hpp"
#include "sim/machine/footprint.hpp"
#include "sim/machine/instructions/modifiers.hpp"
#include "sim/machine/mbarrier_unit.hpp"
#include "sim/machine/reduction.hpp"

namespace b200sim::machine {
namespace {

using Direction = BulkCopy::Direction;
using ptx::Type;

struct CopyMode {
  Direction direction;
  Reduction reduction;
  Type type;
  uint8_t rank;  ///< 0 without a tensor map
  bool to_cluster;
  bool multicasts;
  bool signals_pair;  ///< `.cta_group::2`
};

/// An op has more addresses than its mode has room for, so each brings its displacement as a third slot.
void read_whole_address(Decoder& decoder, const ptx::Operand& address) {
  decoder.read_constant(read_displaced_address(decoder, address));
}

/// One lane's sources, in order: the shared address, the other address, the coordinates or the size, then the
/// mbarrier and the multicast mask if there are any.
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

Type element_type_of(const layout::TensorMap& map) {
  constexpr std::array kTypes{Type::u8,  Type::u16, Type::u32, Type::s32, Type::u64,
                              Type::s64, Type::f16, Type::f32, Type::f64, Type::bf16};
  return map.data_type < kTypes.size() ? kTypes[map.data_type] : Type::f32;
}

void read_tensor_map(Warp& warp, BulkCopy& copy, uint32_t rank) {
  const Site& site = copy.site;
  const std::vector<std::string> how{
      "pass the CUtensorMap as a `const __grid_constant__` parameter, or keep it in global or constant memory"};
  if (in_window(copy.map_address, kLocalWindow) || in_window(copy.map_address, kSharedWindow)) {
    bad_copy(site, Code::tensor_map,
             "the tensor map is in local or shared memory, which the copy engine cannot read it from", how);
  }
  const uint8_t* bytes = peek_memory(warp, site, first_lane(site.lanes), copy.map_address, layout::kTensorMapBytes);
  require_alignment(site, copy.map_address, 64, "a tensor map");
  copy.map = layout::decode_tensor_map(reinterpret_cast<const std::byte*>(bytes));
  if (!copy.map)
    bad_copy(site, Code::tensor_map,
             "the copy's tensor map does not hold what a successful cuTensorMapEncodeTiled writes", how);
  if (copy.map->rank != rank)
    bad_copy(site, Code::tensor_map,
             fmt::format("a {}-dimensional copy is given a tensor map of rank {}", rank, copy.map->rank));
  require_implemented_map(copy);
  measure_box(copy);
  copy.reduction_type = element_type_of(*copy.map);

  if (const int64_t start = int64_t{copy.coordinates[0]} * layout::global_element_bits(*copy.map); start % 128 != 0) {
    throw Fault{
        site, Code::box_corner,
        fmt::format(
            "the box starts at element {} of the innermost dimension, which is byte {}; that must be a multiple of 16",
            copy.coordinates[0], start / 8.0)};
  }
  if (copy.direction == Direction::store && std::ranges::min(copy.coordinates) < 0) {
    bad_copy(
        site, Code::box_corner,
        fmt::format("a tensor store has the coordinate {}; none may be negative", std::ranges::min(copy.coordinates)));
  }
}

void check_shared_side(Cluster& cluster, const BulkCopy& copy) {
  const std::string_view what = copy.direction == Direction::store ? "the copy's source" : "the copy's destination";
  const uint32_t span = CopyFootprint(copy).shared_span();
  shared_bytes(cluster, copy.site, copy.shared, span, what);
  require_alignment(copy.site, copy.shared, copy.map ? 128 : 16, what);
  // A swizzle may move the chunks of a last, partial line beyond the box's own end.
  for (uint32_t at = span / 128 * 128; at < span && copy.map; at += layout::kChunkBytes) {
    shared_bytes(cluster, copy.site, layout::swizzled(copy.swizzle(), copy.shared + at), layout::kChunkBytes, what);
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

void issue_copy(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<CopyMode>();
  Cluster& cluster = cluster_of(warp);
  for (const uint32_t lane : each_lane(lanes)) {
    CopySources sources{warp, op.src, lane};
    BulkCopy copy{.site = warp.site(op, lane_bit(lane)),
                  .direction = mode.direction,
                  .reduction = mode.reduction,
                  .reduction_type = mode.type};
    const auto shared = [&](uint64_t address, bool in_cluster) {
      return to_shared_address(copy.site, {.space = ptx::Space::shared, .in_cluster = in_cluster}, address);
    };
    copy.shared = shared(sources.address(), mode.to_cluster);
    const uint64_t other = sources.address();
    if (mode.rank != 0) {
      copy.map_address = other;
      for (uint32_t dimension = 0; dimension < mode.rank; ++dimension) copy.coordinates[dimension] = sources.word();
      read_tensor_map(warp, copy, mode.rank);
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
    issue_to_each_destination(cluster, copy, mode);
  }
}

uint32_t take_rank(Decoder& decoder) {
  if (!decoder.take("tensor")) return 0;
  decoder.take("tile");
  const auto rank = decoder.take_one_of({"1d", "2d", "3d", "4d", "5d"});
  if (!rank) Decoder::malformed("it names no dimension");
  return *rank + 1;
}

void decode_bulk_copy(Decoder& decoder) {
  const NamedSpace to = take_space(decoder);
  const NamedSpace from = take_space(decoder);
  CopyMode mode{.direction = from.space == ptx::Space::shared ? Direction::shared_to_shared : Direction::load,
                .reduction = take_reduction(decoder),
                .type = decoder.peek_type() ? decoder.take_type() : Type::u32,
                .rank = static_cast<uint8_t>(take_rank(decoder)),
                .to_cluster = to.in_cluster,
                .multicasts = to.in_cluster && decoder.take("multicast::cluster"),
                .signals_pair = take_cta_group(decoder) == 2};
  if (to.space == ptx::Space::global) mode.direction = Direction::store;
  if (mode.rank != 0 && mode.direction == Direction::shared_to_shared)
    Decoder::malformed("a tensor copy needs a global side");
  const bool stores = mode.direction == Direction::store;
  decoder.take(stores ? "bulk_group" : "mbarrier::complete_tx::bytes");
  decoder.take("noftz");

  read_whole_address(decoder, decoder.operand(stores ? 1 : 0));
  const ptx::Operand& other = decoder.operand(stores ? 0 : 1);
  read_whole_address(decoder, other);
  size_t next = 2;
  if (mode.rank == 0) {
    decoder.read(next++, Type::u32);
  } else {
    require_count(other.parts.size(), 2);
    if (other.parts[1].parts.size() > mode.rank) Decoder::unsupported("gather and scatter copies");
    require_count(decoder.read(other.parts[1], Type::s32), mode.rank);
  }
  if (!stores) read_whole_address(decoder, decoder.operand(next++));
  if (mode.multicasts) decoder.read(next, Type::b16);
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
  if (take_rank(decoder) == 0) decoder.read(1, Type::u32);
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
