// The CTA's named barriers, and the cluster's.
#include <fmt/core.h>

#include <algorithm>

#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/instructions/modifiers.hpp"
#include "sim/machine/warp_scheduler.hpp"

namespace b200sim::machine {
namespace {

using ptx::Type;

enum class BarrierAction : uint8_t { sync, arrive, count, all, any };

void complete_if_full(Cta& cta, uint32_t id) {
  const NamedBarrier barrier = cta.barriers[id];
  const auto live_warps = [&] {
    return std::ranges::count_if(cta.warps, [](const Warp& warp) { return warp.live != 0; });
  };
  if (barrier.warps == 0 || barrier.warps < (barrier.threads != 0 ? barrier.threads / kWarpSize : live_warps())) return;
  cta.barriers[id] = {};
  Cluster& cluster = *cta.cluster;
  cluster.notify(&Observer::on_barrier_complete, cta.rank, id);
  for (const Wait& wait : cluster.wake(Wait::Kind::barrier, cta.rank, id)) {
    cluster.notify(&Observer::on_barrier_pass, BarrierUse{wait.site, id, barrier.threads, false});
    const auto action = wait.site.op->mode<BarrierAction>();
    if (action == BarrierAction::sync) continue;
    const bool verdict = action == BarrierAction::all ? barrier.true_votes == barrier.votes : barrier.true_votes != 0;
    for (const uint32_t lane : each_lane(wait.site.lanes)) {
      cluster.warp_at(wait.site)[wait.site.op->dst[0]][lane] =
          action == BarrierAction::count ? barrier.true_votes : verdict;
    }
  }
}

/// Sources: the id, the thread count or 0, and a reduction's predicate.
void use_barrier(Warp& warp, const Op& op, LaneMask lanes) {
  const Site site = warp.site(op, lanes);
  const uint32_t id = warp[op.src[0]][first_lane(lanes)];
  const uint32_t threads = warp[op.src[1]][first_lane(lanes)];
  if (id >= kNamedBarriers || threads % kWarpSize != 0) {
    throw Fault{
        site, Code::barrier_operand,
        fmt::format("barrier {} is asked to wait for {} threads; the id must be 0 to 15 and the count a multiple of 32",
                    id, threads)};
  }
  Cluster& cluster = cluster_of(warp);
  cluster.notify(&Observer::on_barrier_arrive, BarrierUse{site, id, threads, false});
  NamedBarrier& barrier = warp.cta->barriers[id];
  ++barrier.warps;
  barrier.threads = threads;
  if (op.dst_count != 0) {
    barrier.votes += std::popcount(lanes);
    barrier.true_votes += std::popcount(warp.lanes_where(op.src[2]) & lanes);
  }
  if (op.mode<BarrierAction>() != BarrierAction::arrive) cluster.park({site, Wait::Kind::barrier, id});
  complete_if_full(*warp.cta, id);
}

void decode_bar(Decoder& decoder) {
  decoder.take("cta");
  decoder.info().order = Order::acq_rel;
  decoder.info().scope = Scope::cta;
  decoder.take("aligned");
  const bool reduces = decoder.take("red");
  const auto action = reduces ? decoder.take_one_of({"popc", "and", "or"}) : decoder.take_one_of({"sync", "arrive"});
  if (!action) return;
  size_t next = 0;
  if (reduces) decoder.write(next++, decoder.take_type());
  decoder.read(next++, Type::u32);
  if (decoder.operand_count() > next + reduces) {
    decoder.read(next++, Type::u32);
  } else {
    decoder.read_constant(0);
  }
  if (reduces) decoder.read(next, Type::pred);
  decoder.set_mode(static_cast<BarrierAction>(*action + (reduces ? 2 : 0)));
  decoder.run(use_barrier, reduces ? Flow::aligned : Flow::barrier);
}

void complete_cluster_barrier_if_full(Cluster& cluster) {
  bool anyone_arrived = false;
  for (const Cta& cta : cluster.ctas) {
    for (const Warp& warp : cta.warps) {
      if ((warp.live & ~cta.at_cluster_barrier[warp.index]) != 0) return;
      anyone_arrived |= cta.at_cluster_barrier[warp.index] != 0;
    }
  }
  if (!anyone_arrived) return;
  for (Cta& cta : cluster.ctas) std::ranges::fill(cta.at_cluster_barrier, 0);
  cluster.notify(&Observer::on_barrier_complete, 0, kClusterBarrier);
  for (const Wait& wait : cluster.wake(Wait::Kind::barrier, std::nullopt, kClusterBarrier)) {
    cluster.notify(&Observer::on_barrier_pass, BarrierUse{wait.site, kClusterBarrier, 0, false});
  }
}

void arrive_at_cluster(Warp& warp, const Op& op, LaneMask lanes) {
  Cluster& cluster = cluster_of(warp);
  LaneMask& arrived = warp.cta->at_cluster_barrier[warp.index];
  if ((arrived & lanes) != 0) {
    throw Fault{warp.site(op, lanes), Code::cluster_barrier,
                "a warp arrives at the cluster barrier twice without waiting in between"};
  }
  arrived |= lanes;
  cluster.notify(&Observer::on_barrier_arrive,
                 BarrierUse{warp.site(op, lanes), kClusterBarrier, 0, op.info.order == Order::relaxed});
  complete_cluster_barrier_if_full(cluster);
}

void wait_for_cluster(Warp& warp, const Op& op, LaneMask lanes) {
  if ((warp.cta->at_cluster_barrier[warp.index] & lanes) != 0) {
    cluster_of(warp).park({warp.site(op, lanes), Wait::Kind::barrier, kClusterBarrier});
  } else {
    cluster_of(warp).notify(&Observer::on_barrier_pass, BarrierUse{warp.site(op, lanes), kClusterBarrier, 0, false});
  }
}

template <Handler handler, Order order>
void decode_cluster_barrier(Decoder& decoder) {
  decoder.take("aligned");
  decoder.set_mode(take_order(decoder, order));
  decoder.info().scope = Scope::cluster;
  decoder.run(handler, Flow::barrier);
}

}  // namespace

void release_barriers_after_exit(Cta& cta) {
  for (uint32_t id = 0; id < kNamedBarriers; ++id) complete_if_full(cta, id);
  complete_cluster_barrier_if_full(*cta.cluster);
}

void add_barrier_instructions(InstructionTable& table) {
  table["bar"] = table["barrier"] = {OpClass::barrier, decode_bar};
  table["barrier.cluster.arrive"] = {OpClass::cluster_arrive,
                                     decode_cluster_barrier<arrive_at_cluster, Order::release>};
  table["barrier.cluster.wait"] = {OpClass::cluster_wait, decode_cluster_barrier<wait_for_cluster, Order::acquire>};
}

}  // namespace b200sim::machine
