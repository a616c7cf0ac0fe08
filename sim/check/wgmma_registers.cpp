#include "sim/check/wgmma_registers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/check/report/reporter.hpp"

namespace b200sim::check {
namespace {

bool is_wgmma_op(const machine::Op& op) { return op.instruction->opcode.starts_with("wgmma.mma_async"); }

class WgmmaRegisterCheck final : public machine::Observer {
 public:
  explicit WgmmaRegisterCheck(const machine::Launch& launch) : launch_(launch) {}

  Interests interests() const override { return {.instructions = true}; }

  void on_cluster_begin(machine::ClusterView& view) override {
    reporter_.begin_cluster(view);
    warps_.assign(launch_.cluster().count() * launch_.warps_per_cta(),
                  {.slots = std::vector<Pending>(launch_.kernel->slot_count)});
  }

  void on_instruction(const machine::Site& site) override {
    if (site.lanes == 0) return;
    WarpState& warp = state_of(site);
    const machine::Op& op = *site.op;
    if (is_wgmma_op(op)) {
      for (const machine::Slot slot : op.destinations()) warp.slots[slot] = {&op, warp.committed + 1};
      warp.newest = warp.committed + 1;
      return;
    }
    if (warp.newest <= warp.completed) return;
    // The simulator's own ops are not announced, but they write slots too.
    for (const machine::Op* after = &op; after != launch_.kernel->ops.data() && after[-1].is_auxiliary; --after) {
      for (const machine::Slot slot : after[-1].destinations()) warp.slots[slot] = {};
    }
    // nvcc passes accumulators from one wgmma to the next through movs that ptxas removes.
    const bool renames = op.instruction->opcode.starts_with("mov.") && op.dst_count == op.src_count;
    for (const machine::Slot slot : op.sources()) {
      if (!renames && warp.slots[slot].group > warp.completed) report(site, warp, warp.slots[slot]);
    }
    for (uint32_t index = 0; index < op.dst_count; ++index)
      warp.slots[op.dst[index]] = renames ? warp.slots[op.src[index]] : Pending{};
  }

  void on_group_commit(const machine::Site& site, machine::GroupKind kind) override {
    if (kind == machine::GroupKind::wgmma) ++state_of(site).committed;
  }

  void on_group_wait(const machine::GroupWait& wait) override {
    if (wait.kind != machine::GroupKind::wgmma) return;
    WarpState& warp = state_of(wait.site);
    warp.completed = std::max(warp.completed, warp.committed - std::min(warp.committed, wait.may_stay_pending));
  }

 private:
  /// The wgmma that last wrote a slot. Groups count from 1.
  struct Pending {
    const machine::Op* wgmma = nullptr;
    uint32_t group = 0;
  };
  struct WarpState {
    std::vector<Pending> slots;
    uint32_t committed = 0;
    uint32_t completed = 0;
    uint32_t newest = 0;
  };

  WarpState& state_of(const machine::Site& site) { return warps_[site.cta * launch_.warps_per_cta() + site.warp]; }

  void report(const machine::Site& site, const WarpState& warp, const Pending& pending) {
    machine::Site issue = site;
    issue.op = pending.wgmma;
    reporter_.report(Code::accumulator_in_flight, Level::warning, site, issue, [&](Finding& finding) {
      finding.message = "a register is read while the wgmma that writes it may still be running";
      finding.locations[0].label = "reads the accumulator";
      finding.locations[1].label = "writes it";
      finding.notes = {
          "the ISA leaves this undefined; at best ptxas notices, and runs every wgmma of the kernel one at a time"};
      finding.advice = {pending.group > warp.committed
                            ? "run wgmma.commit_group and wgmma.wait_group 0 first"
                            : fmt::format("run wgmma.wait_group {} first", warp.committed - pending.group)};
    });
  }

  const machine::Launch& launch_;
  Reporter reporter_;
  std::vector<WarpState> warps_;
};

}  // namespace

std::unique_ptr<machine::Observer> make_wgmma_register_check(const machine::Launch& launch) {
  return std::ranges::any_of(launch.kernel->ops, is_wgmma_op) ? std::make_unique<WgmmaRegisterCheck>(launch) : nullptr;
}

}  // namespace b200sim::check
