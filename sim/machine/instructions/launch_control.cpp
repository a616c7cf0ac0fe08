// clusterlaunchcontrol: a running cluster cancels one that has not started, and does its work.
#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/grid.hpp"
#include "sim/machine/instructions/modifiers.hpp"
#include "sim/machine/mbarrier_unit.hpp"

namespace b200sim::machine {
namespace {

using ptx::Type;

/// A response is opaque. Ours is the first CTA's x, y and z, and then one of these, which stray bytes hardly match.
constexpr uint32_t kCancelled = 0xC1C0'0001;
constexpr uint32_t kNotCancelled = 0xC1C0'0000;
constexpr uint32_t kResponseBytes = 16;

struct CancelMode {
  int32_t response_displacement;
  int32_t barrier_displacement;
  ptx::Space space;
  bool multicasts;
};

std::array<uint32_t, 4> cancel_one(Cluster& cluster) {
  const std::optional<uint64_t> index = cluster.grid().cancel_cluster(cluster);
  // The coordinates of a failure are undefined, so they are made wild enough to fault.
  if (!index) return {INT32_MAX, INT32_MAX, INT32_MAX, kNotCancelled};
  const Dim3 first = cluster.launch().first_cta_of(*index);
  return {first.x, first.y, first.z, kCancelled};
}

/// Runs in the commit step. The response then travels as a bulk copy does, and completes on the mbarrier.
void try_cancel(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<CancelMode>();
  Cluster& cluster = cluster_of(warp);
  for (const uint32_t lane : each_lane(lanes)) {
    const Site site = warp.site(op, lane_bit(lane));
    if (warp.cta->has_seen_cancel_fail) {
      throw Fault{
          site,
          Code::cancel_after_failure,
          "a CTA asks to cancel a cluster after it has seen such a request fail, which the ISA leaves undefined",
          {},
          {"leave the tile loop at the first response for which `is_canceled` is false"}};
    }
    const auto address = [&](uint32_t source, int32_t displacement) {
      return to_shared_address(site, {.space = mode.space},
                               warp.source<uint64_t>(op.src + source)[lane] + displacement);
    };
    const SharedAddress response = address(0, mode.response_displacement);
    const SharedAddress barrier = address(2, mode.barrier_displacement);
    shared_bytes(cluster, site, response, kResponseBytes, "the response");
    require_alignment(site, response, kResponseBytes, "the response");
    check_mbarrier_address(cluster, site, barrier);

    BulkCopy copy{.site = site, .row_bytes = kResponseBytes, .row_pitch = kResponseBytes};
    copy.immediate = cancel_one(cluster);
    copy.multicast = mode.multicasts ? lane_bit(cluster.ctas.size()) - 1 : 0;
    for (const uint32_t cta : each_lane(mode.multicasts ? copy.multicast : lane_bit(site.cta))) {
      copy.shared = shared_address(cta, offset_of(response));
      copy.barrier = shared_address(cta, offset_of(barrier));
      cluster.async.issue(copy);
    }
  }
}

void require_launch_control(const Decoder& decoder) {
  if (!decoder.device().has_launch_control()) Decoder::malformed("clusterlaunchcontrol needs a B200");
}

void decode_try_cancel(Decoder& decoder) {
  require_launch_control(decoder);
  for (const char* modifier : {"async", "mbarrier::complete_tx::bytes", "b128"}) decoder.take(modifier);
  const ptx::Variable* variable = decoder.named_variable(decoder.operand(0));
  const ptx::Space space = take_space(decoder).space;
  decoder.set_mode(CancelMode{read_displaced_address(decoder, decoder.operand(0)),
                              read_displaced_address(decoder, decoder.operand(1)),
                              variable != nullptr ? variable->space : space, decoder.take("multicast::cluster::all")});
  decoder.run(try_cancel);
}

void query_is_cancelled(Warp& warp, const Op& op, LaneMask lanes) {
  const SlotValues& verdicts = warp[op.src[3]];
  if ((lanes_equal(verdicts, kNotCancelled) & lanes) != 0) warp.cta->has_seen_cancel_fail = true;
  for (const uint32_t lane : each_lane(lanes)) warp[op.dst[0]][lane] = verdicts[lane] == kCancelled;
}

/// The mode is the first axis that is wanted.
void query_first_cta(Warp& warp, const Op& op, LaneMask lanes) {
  const std::array<SlotValues, 4> response{warp[op.src[0]], warp[op.src[1]], warp[op.src[2]], {}};
  for (uint32_t index = 0; index < op.dst_count; ++index)
    warp.write(op.dst[index], response[op.mode<uint32_t>() + index].data(), lanes);
}

void decode_query_cancel(Decoder& decoder) {
  require_launch_control(decoder);
  decoder.take("b128");
  decoder.read(1, Type::b128);
  if (decoder.take("is_canceled")) {
    decoder.take("pred");
    decoder.write(0, Type::pred);
    decoder.run(query_is_cancelled);
    return;
  }
  const auto axis = decoder.take_one_of({"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z"});
  if (!axis && !(decoder.take("get_first_ctaid") && decoder.take("v4"))) return;
  decoder.take("b32");
  require_count(decoder.write(0, Type::b32), axis ? 1 : 4);
  decoder.set_mode(axis.value_or(0));
  decoder.run(query_first_cta);
}

}  // namespace

void add_launch_control_instructions(InstructionTable& table) {
  table["clusterlaunchcontrol.try_cancel"] = {OpClass::try_cancel, decode_try_cancel};
  table["clusterlaunchcontrol.query_cancel"] = {OpClass::alu, decode_query_cancel};
}

}  // namespace b200sim::machine
