// Fences and commit groups. The machine executes in order, so they matter mostly to its observers.
#include <algorithm>

#include "sim/machine/decode/instruction_table.hpp"
#include "sim/machine/instructions/modifiers.hpp"

namespace b200sim::machine {
namespace {

void announce_fence(Warp& warp, const Op& op, LaneMask lanes) {
  cluster_of(warp).notify(&Observer::on_fence, Fence{warp.site(op, lanes), op.mode<Fence::Kind>(), op.info.space,
                                                     op.info.order, op.info.scope});
}

template <Fence::Kind kind, Proxy proxy = Proxy::generic>
void decode_fence(Decoder& decoder) {
  take_space(decoder);
  take_order(decoder, Order::acq_rel);
  take_scope(decoder, Scope::gpu);
  decoder.info().proxy = proxy;
  decoder.set_mode(kind);
  if (kind == Fence::Kind::memory) {
    decoder.take_one_of({"sc", "gl"});
    if (decoder.take("mbarrier_init")) {
      decoder.info().op_class = OpClass::mbarrier_init_fence;
      decoder.set_mode(Fence::Kind::mbarrier_init);
    }
  }
  if (decoder.take_prefixed("sync_restrict::")) decoder.info().space = ptx::Space::shared;
  if (proxy == Proxy::tensormap && decoder.operand_count() != 0) {
    decoder.read_address(0);
    decoder.literal(1);
  }
  if (decoder.info().is(OpClass::tcgen05_fence)) require_tcgen05(decoder);
  decoder.run(announce_fence, kind == Fence::Kind::wgmma ? Flow::aligned : Flow::plain);
}

struct GroupMode {
  GroupKind kind;
  uint32_t may_stay_pending = 0;
  bool reads_only = false;
};

void commit_group(Warp& warp, const Op& op, LaneMask lanes) {
  const GroupKind kind = op.mode<GroupMode>().kind;
  for (const uint32_t lane : each_lane(kind == GroupKind::bulk ? lanes : 0)) ++warp.bulk_groups[lane];
  cluster_of(warp).notify(&Observer::on_group_commit, warp.site(op, lanes), kind);
  if (kind != GroupKind::wgmma) return;
  ++warp.cta->wgmma_groups[warp.index];
  cluster_of(warp).retry(Wait::Kind::warpgroup, warp.cta_rank, warp.index / 4);
}

/// A wgmma is one operation of four warps: it is complete for none of them until all have issued it.
bool park_for_warpgroup(Warp& warp, const GroupWait& wait) {
  const auto committed = std::span(warp.cta->wgmma_groups).subspan(warp.index / 4 * 4, 4);
  const uint32_t own = committed[warp.index % 4];
  const uint32_t needed = own - std::min(own, wait.may_stay_pending);
  if (std::ranges::min(committed) >= needed) return false;
  cluster_of(warp).park({wait.site, Wait::Kind::warpgroup, warp.index / 4U, needed});
  return true;
}

void wait_for_groups(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = op.mode<GroupMode>();
  const GroupWait wait{warp.site(op, lanes), mode.kind, mode.may_stay_pending, mode.reads_only};
  if (mode.kind == GroupKind::wgmma && park_for_warpgroup(warp, wait)) return;
  if (mode.kind == GroupKind::bulk) cluster_of(warp).async.finish_bulk_groups(wait);
  cluster_of(warp).notify(&Observer::on_group_wait, wait);
}

template <GroupKind kind>
void decode_commit_group(Decoder& decoder) {
  decoder.set_mode(GroupMode{kind});
  decoder.run(commit_group, kind == GroupKind::wgmma ? Flow::aligned : Flow::plain);
}

template <GroupKind kind>
void decode_wait_group(Decoder& decoder) {
  decoder.set_mode(
      GroupMode{kind, static_cast<uint32_t>(decoder.literal(0)), kind == GroupKind::bulk && decoder.take("read")});
  decoder.run(wait_for_groups, kind == GroupKind::wgmma ? Flow::aligned : Flow::blocking);
}

void decode_wait_all(Decoder& decoder) {
  decoder.set_mode(GroupMode{GroupKind::cp_async});
  decoder.run([](Warp& warp, const Op& op, LaneMask lanes) {
    commit_group(warp, op, lanes);
    wait_for_groups(warp, op, lanes);
  });
}

}  // namespace

void add_fence_instructions(InstructionTable& table) {
  table["fence"] = table["membar"] = {OpClass::fence, decode_fence<Fence::Kind::memory>};
  table["fence.proxy.async"] = table["fence.proxy.async::generic"] = {
      OpClass::proxy_fence, decode_fence<Fence::Kind::proxy_async, Proxy::async>};
  table["fence.proxy.alias"] =
      table["membar.proxy.alias"] = {OpClass::proxy_fence, decode_fence<Fence::Kind::proxy_alias, Proxy::alias>};
  table["fence.proxy.tensormap::generic"] = {OpClass::proxy_fence,
                                             decode_fence<Fence::Kind::proxy_tensormap, Proxy::tensormap>};
  table["tcgen05.fence::before_thread_sync"] = {OpClass::tcgen05_fence, decode_fence<Fence::Kind::tcgen05_before>};
  table["tcgen05.fence::after_thread_sync"] = {OpClass::tcgen05_fence, decode_fence<Fence::Kind::tcgen05_after>};
  table["wgmma.fence.sync.aligned"] = {OpClass::wgmma_fence, decode_fence<Fence::Kind::wgmma>};

  table["cp.async.bulk.commit_group"] = {OpClass::group_commit, decode_commit_group<GroupKind::bulk>};
  table["cp.async.bulk.wait_group"] = {OpClass::group_wait, decode_wait_group<GroupKind::bulk>};
  table["cp.async.commit_group"] = {OpClass::group_commit, decode_commit_group<GroupKind::cp_async>};
  table["cp.async.wait_group"] = {OpClass::group_wait, decode_wait_group<GroupKind::cp_async>};
  table["cp.async.wait_all"] = {OpClass::group_wait, decode_wait_all};
  table["wgmma.commit_group.sync.aligned"] = {OpClass::group_commit, decode_commit_group<GroupKind::wgmma>};
  table["wgmma.wait_group.sync.aligned"] = {OpClass::wgmma_wait, decode_wait_group<GroupKind::wgmma>};
}

}  // namespace b200sim::machine
