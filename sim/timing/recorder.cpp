#include "sim/timing/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "sim/machine/footprint.hpp"
#include "sim/timing/access_pattern.hpp"

namespace b200sim::timing {
namespace {

using machine::Site;

constexpr size_t kL1Lines = 512;

class Recorder final : public machine::Observer {
 public:
  Recorder(const Program& program, const DeviceTable& table, bool for_trace, std::map<uint64_t, Recording>& recordings)
      : program_(program), table_(table), for_trace_(for_trace), recordings_(recordings) {}

  Interests interests() const override { return {.instructions = true, .global_accesses = true}; }

  void on_cluster_begin(machine::ClusterView& view) override {
    const auto found = recordings_.find(view.index());
    out_ = found == recordings_.end() ? nullptr : &found->second;
    if (!out_) return;
    const machine::Launch& launch = view.launch();
    view_ = &view;
    first_op_ = launch.kernel->ops.data();
    out_->cluster = view.index();
    out_->warps_per_cta = launch.warps_per_cta();
    out_->warps.resize(launch.cluster().count() * out_->warps_per_cta);
    state_ = {.joined = std::vector<std::array<uint32_t, machine::kNamedBarriers + 1>>(out_->warps.size())};
  }

  void on_instruction(const Site& site) override {
    const uint32_t block = out_ ? program_.block_entered_at[site.op - first_op_] : kNone;
    if (block == kNone) return;
    add(site, Step::Kind::block, block);
    out_->instructions += program_.blocks[block].instructions.size();
  }

  void on_access(const machine::MemoryAccess& access) override {
    if (!out_ || access.site.lanes == 0) return;
    if (access.space == ptx::Space::shared) {
      add_shared_access(access);
    } else if (access.space == ptx::Space::global) {
      add_global_access(access);
    }
  }

  void on_barrier_arrive(const machine::BarrierUse& use) override {
    if (!out_) return;
    const uint32_t phase = open_phase(named_barrier(use));
    state_.joined[warp_of(use.site)][use.id] = phase;
    add(use.site, Step::Kind::arrive, add_signal({.phase = phase, .arrivals = machine::kWarpSize}));
  }

  void on_barrier_complete(uint32_t cta, uint32_t id) override {
    if (out_) end_phase(named_key(cta, id));
  }

  void on_barrier_pass(const machine::BarrierUse& use) override {
    if (out_) add(use.site, Step::Kind::wait, state_.joined[warp_of(use.site)][use.id], named_barrier(use).index);
  }

  void on_mbarrier_init(const Site&, machine::SharedAddress address, uint32_t count, bool) override {
    if (!out_) return;
    state_.barriers[address] = {static_cast<uint32_t>(out_->barriers.size())};
    out_->barriers.push_back({trace::Barrier::Kind::mbarrier, view_->shared_name(address, sizeof(uint64_t)),
                              machine::cta_of(address), machine::offset_of(address), count});
  }

  void on_mbarrier_update(const machine::MbarrierUpdate& update) override {
    if (!out_) return;
    const uint32_t signal = add_signal({open_phase(state_.barriers.at(update.address)), update.arrivals,
                                        update.expected_bytes, update.completed_bytes});
    if (const auto issued = state_.operations.find(update.async); issued != state_.operations.end()) {
      out_->operations[issued->second].signals.push_back(signal);
    } else {
      add(update.site, update.after_cp_async ? Step::Kind::arrive_after_cp_async : Step::Kind::arrive, signal);
    }
  }

  void on_mbarrier_phase(machine::SharedAddress address, uint64_t) override {
    if (out_) end_phase(address);
  }

  /// Other lanes of the warp may run meanwhile, so the wait's block is recorded when it succeeds.
  void on_mbarrier_wait_blocked(const machine::MbarrierWait& wait) override {
    if (!out_) return;
    std::vector<Step>& steps = out_->warps[warp_of(wait.site)];
    if (!steps.empty() && steps.back().kind == Step::Kind::block && first_op_ + steps.back().op == wait.site.op) {
      steps.pop_back();
    }
  }

  void on_mbarrier_wait_success(const machine::MbarrierWait& wait) override {
    if (!out_) return;
    const std::vector<Step>& steps = out_->warps[warp_of(wait.site)];
    if (steps.empty() || first_op_ + steps.back().op != wait.site.op) on_instruction(wait.site);
    const LiveBarrier& barrier = state_.barriers.at(wait.address);
    add(wait.site, Step::Kind::wait, barrier.ended, barrier.index);
  }

  void on_copy_issue(const machine::BulkCopy& copy) override {
    if (!out_) return;
    add_operation(copy, Step::Kind::copy, out_->copies);
    if (copy.direction == machine::BulkCopy::Direction::shared_to_shared || copy.immediate || repeats_multicast(copy))
      return;
    const machine::CopyFootprint footprint(copy);
    out_->l2_bytes += footprint.moved_bytes();
    if (copy.map) {
      double bytes = footprint.global_bits() / 8.0;
      for (uint32_t d = 0; d < copy.map->rank; ++d) bytes *= static_cast<double>(copy.map->dims[d]);
      out_->footprints[copy.map->base] = std::min<double>(bytes, view_->launch().device.memory_bytes);
    } else {
      touch_allocation(copy.global);
    }
  }

  void on_mma_issue(const machine::Mma& mma) override {
    if (out_) add_operation(mma, Step::Kind::mma, out_->mmas);
  }

  void on_tmem_copy_issue(const machine::TmemCopy& copy) override {
    if (out_) add_operation(copy, Step::Kind::tmem_copy, out_->tmem_copies);
  }

  void on_commit_issue(const machine::Commit& commit) override {
    if (out_) add_operation(commit.site, commit.id, Step::Kind::commit, 0);
  }

  void on_group_commit(const Site& site, machine::GroupKind kind) override {
    if (out_) add(site, Step::Kind::group_commit, static_cast<uint32_t>(kind));
  }

  void on_group_wait(const machine::GroupWait& wait) override {
    if (!out_) return;
    add(wait.site, wait.reads_only ? Step::Kind::group_wait_read : Step::Kind::group_wait,
        static_cast<uint32_t>(wait.kind), wait.may_stay_pending);
  }

  void on_tmem_allocate(const machine::TmemAllocation& allocation) override {
    if (!out_) return;
    add(allocation.site, Step::Kind::tmem_allocate, allocation.first_column, allocation.columns);
    out_->tmem_columns = std::max(out_->tmem_columns, allocation.first_column + allocation.columns);
  }

  void on_tmem_free(const machine::TmemAllocation& allocation) override {
    if (out_) add(allocation.site, Step::Kind::tmem_free, allocation.first_column, allocation.columns);
  }

  void on_tmem_access(const machine::TmemAccess& access) override {
    if (!out_) return;
    add(access.site, access.is_store ? Step::Kind::tmem_store : Step::Kind::tmem_load, out_->tmem_accesses.size(),
        access.columns * access.lanes / machine::kWarpSize);
    if (for_trace_) out_->tmem_accesses.push_back(access);
  }

  void on_tmem_wait(const Site& site, bool stores) override {
    if (out_ && stores) add(site, Step::Kind::tmem_store_wait);
  }

 private:
  struct LiveBarrier {
    uint32_t index = 0;  ///< in Recording::barriers
    uint64_t phase_number = 0;
    uint32_t open = kNone;  ///< in Recording::phases, as is `ended`
    uint32_t ended = kNone;
  };

  struct ClusterState {
    std::unordered_map<uint64_t, LiveBarrier> barriers;  ///< by address, or by named_key
    std::unordered_map<machine::AsyncId, uint32_t> operations;
    /// The phase of each named barrier that each warp last arrived in.
    std::vector<std::array<uint32_t, machine::kNamedBarriers + 1>> joined;
    std::array<uint64_t, kL1Lines> l1_lines{};
  };

  uint32_t warp_of(const Site& site) const { return site.cta * out_->warps_per_cta + site.warp; }

  void add(const Site& site, Step::Kind kind, uint32_t index = 0, uint32_t amount = 0) {
    out_->warps[warp_of(site)].push_back({kind, static_cast<uint32_t>(site.op - first_op_), index, amount});
  }

  void add_operation(const Site& site, machine::AsyncId id, Step::Kind kind, uint32_t detail) {
    state_.operations[id] = out_->operations.size();
    add(site, kind, out_->operations.size());
    out_->operations.push_back({detail});
  }

  template <typename Event>
  void add_operation(const Event& event, Step::Kind kind, std::vector<Event>& details) {
    add_operation(event.site, event.id, kind, details.size());
    details.push_back(event);
  }

  uint32_t add_signal(const Signal& signal) {
    ++out_->phases[signal.phase].signals;
    out_->signals.push_back(signal);
    return out_->signals.size() - 1;
  }

  static uint64_t named_key(uint32_t cta, uint32_t id) {
    return uint64_t{id + 1} << 32 | (id == machine::kClusterBarrier ? 0 : cta);
  }

  LiveBarrier& named_barrier(const machine::BarrierUse& use) {
    const auto [entry, is_new] = state_.barriers.try_emplace(named_key(use.site.cta, use.id));
    if (is_new) {
      entry->second.index = out_->barriers.size();
      out_->barriers.push_back(use.id == machine::kClusterBarrier
                                   ? trace::Barrier{trace::Barrier::Kind::cluster, "cluster barrier"}
                                   : trace::Barrier{trace::Barrier::Kind::named, fmt::format("bar {}", use.id),
                                                    use.site.cta, use.id, use.threads});
    }
    return entry->second;
  }

  uint32_t open_phase(LiveBarrier& barrier) {
    if (barrier.open == kNone) {
      barrier.open = out_->phases.size();
      out_->phases.push_back({barrier.index, barrier.phase_number});
    }
    return barrier.open;
  }

  void end_phase(uint64_t key) {
    LiveBarrier& barrier = state_.barriers[key];
    barrier.ended = std::exchange(barrier.open, kNone);
    ++barrier.phase_number;
  }

  void add_shared_access(const machine::MemoryAccess& access) {
    add(access.site, Step::Kind::shared_access, out_->shared_ranges.size(), bank_passes(access));
    if (!for_trace_) return;
    const std::vector<uint64_t> addresses = pieces_touched(access, 1);
    const auto [low, high] = std::ranges::minmax(addresses | std::views::transform(machine::offset_of));
    out_->shared_ranges.push_back({access.kind != machine::MemoryAccess::Kind::read, low, high + access.bytes});
  }

  void add_global_access(const machine::MemoryAccess& access) {
    const std::vector<uint64_t> lines = pieces_touched(access, kLineBytes);
    const uint32_t bytes = pieces_touched(access, kSectorBytes).size() * kSectorBytes;
    if (access.kind == machine::MemoryAccess::Kind::write) {
      const auto clocks = static_cast<Clock>(std::ceil(bytes / table_.store_bytes_per_clock));
      add(access.site, Step::Kind::global_store, 0,
          std::max<Clock>(clocks, lines.size() * table_.store_clocks_per_line));
    } else {
      bool hits = access.kind == machine::MemoryAccess::Kind::read && access.order == machine::Order::weak;
      for (const uint64_t line : lines) hits &= std::exchange(state_.l1_lines[line % kL1Lines], line) == line;
      add(access.site, hits ? Step::Kind::cached_load : Step::Kind::global_load, 0, hits ? lines.size() : bytes);
      if (hits) return;
    }
    out_->l2_bytes += bytes;
    touch_allocation(lines.front() * kLineBytes);
  }

  void touch_allocation(uint64_t address) {
    if (const auto* allocation = view_->launch().memory->find(address)) {
      out_->footprints[allocation->address] = allocation->bytes;
    }
  }

  const Program& program_;
  const DeviceTable& table_;
  const bool for_trace_;
  std::map<uint64_t, Recording>& recordings_;

  Recording* out_ = nullptr;  ///< null in a cluster that is not recorded
  machine::ClusterView* view_ = nullptr;
  const machine::Op* first_op_ = nullptr;
  ClusterState state_;
};

}  // namespace

std::unique_ptr<machine::Observer> make_recorder(const Program& program, const DeviceTable& table, bool for_trace,
                                                 std::map<uint64_t, Recording>& recordings) {
  return std::make_unique<Recorder>(program, table, for_trace, recordings);
}

}  // namespace b200sim::timing
