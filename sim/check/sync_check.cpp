// Hands each of the machine's events to the parts that it concerns.
#include "sim/check/sync_check.hpp"

#include "sim/check/barriers/deadlock.hpp"
#include "sim/check/barriers/named_barriers.hpp"
#include "sim/check/global/global_accesses.hpp"
#include "sim/check/memory/cta_lifetime.hpp"
#include "sim/check/memory/shared_memory.hpp"
#include "sim/check/memory/tensor_memory.hpp"
#include "sim/check/order/flags.hpp"

namespace b200sim::check {
namespace {

using machine::cta_of;

class SyncCheck final : public machine::Observer {
 public:
  SyncCheck(const machine::Launch& launch, const Options& options, GridRaces& grid, ValueCheck& values)
      : launch_(launch), grid_(grid), values_(values), reporter_(options.strict) {}

  Interests interests() const override { return {.global_accesses = true}; }

  void on_cluster_begin(machine::ClusterView& view) override {
    const uint32_t ctas = launch_.cluster().count();
    reporter_.begin_cluster(view);
    order_.reset(ctas, launch_.block.count());
    work_.reset();
    flags_.reset(view.index());
    mbarriers_.reset();
    named_barriers_.reset(ctas);
    lifetime_.reset(ctas, launch_.block.count());
    shared_.reset(launch_);
    if (launch_.kernel->uses_tmem) tmem_.reset(ctas);
    global_.begin_cluster(view);
  }
  void on_cluster_end(bool /*finished*/) override { global_.end_cluster(); }
  void on_deadlock(machine::Deadlock& deadlock) override { explain_deadlock(deadlock, mbarriers_, order_, reporter_); }

  void on_exit(const Site& site) override {
    named_barriers_.exit(site);
    order_.exit(site);
    if (lifetime_.exit(site, named_barriers_.exited(site.cta)) && launch_.kernel->uses_tmem) tmem_.cta_exited(site);
  }

  void on_access(const machine::MemoryAccess& event) override {
    using Kind = machine::MemoryAccess::Kind;
    if (event.site.lanes == 0 || (event.space != ptx::Space::shared && event.space != ptx::Space::global)) return;
    const bool is_strong = event.order != Order::weak || event.kind == Kind::atomic;
    if (is_strong && reads_flag(event, *launch_.kernel)) flags_.read(event);
    Access access = event.kind == Kind::async_write ? work_.issue(event.site, Agent::cp_async)
                                                    : order_.access(event.site, event.kind != Kind::read);
    access.is_strong = is_strong;
    access.is_collective = event.site.op->info.is_collective;
    if (event.space == ptx::Space::global) {
      global_.access_by_lanes(event, access);
    } else {
      if (order_.warp_count() != order_.warps_per_cta()) {
        for (const uint32_t lane : machine::each_lane(event.site.lanes))
          use_peer(cta_of((*event.addresses)[lane]), access);
      }
      shared_.access_by_lanes(event, access);
    }
    if (is_strong && access.writes) flags_.write(event);
  }

  void on_fence(const machine::Fence& fence) override {
    if (fence.kind == machine::Fence::Kind::mbarrier_init) mbarriers_.fence_inits(fence.site);
    order_.fence(fence);
    flags_.fence(fence);
  }
  void on_warp_sync(const Site& site) override { order_.sync_lanes(site); }
  void on_dependency_wait(const Site& site) override { global_.dependency_wait(site); }
  void on_launch_dependents(const Site& site) override { global_.launch_dependents(site); }

  void on_barrier_arrive(const machine::BarrierUse& use) override { named_barriers_.arrive(use); }
  void on_barrier_complete(uint32_t cta, uint32_t id) override { named_barriers_.complete(cta, id); }
  void on_barrier_pass(const machine::BarrierUse& use) override {
    if (named_barriers_.pass(use)) shared_.pass_cta_barrier();
  }

  void on_mbarrier_init(const Site& site, SharedAddress address, uint32_t count, bool /*was_live*/) override {
    shared_.place_mbarrier(address, order_.access(site, true));
    mbarriers_.init(site, address, count);
  }
  void on_mbarrier_invalidate(const Site& site, SharedAddress address) override {
    mbarriers_.invalidate(site, address);
    shared_.remove_mbarrier(address, order_.access(site, true));
  }
  void on_mbarrier_update(const machine::MbarrierUpdate& update) override {
    const Access access = order_.access(update.site, true);
    mbarriers_.update(update);
    if (update.async == 0) use_peer(cta_of(update.address), access);
  }
  void on_mbarrier_phase(SharedAddress address, uint64_t /*ended_phase*/) override { mbarriers_.end_phase(address); }
  void on_mbarrier_wait_blocked(const machine::MbarrierWait& wait) override { mbarriers_.use(wait.site, wait.address); }
  void on_mbarrier_wait_success(const machine::MbarrierWait& wait) override { mbarriers_.wait_succeeded(wait); }

  void on_copy_issue(const machine::BulkCopy& copy) override {
    using Direction = machine::BulkCopy::Direction;
    Access access = copy.barrier ? order_.access(copy.site, true) : work_.issue(copy.site, Agent::bulk_store);
    if (copy.barrier) {
      access.agent = copy.site.op->info.is(machine::OpClass::async_store) ? Agent::async_store : Agent::bulk_load;
      access.is_strong = copy.reduction != machine::BulkCopy::Reduction::none;
      access.done = mbarriers_.issue_copy(copy);
      use_peer(cta_of(*copy.barrier), access);
    }
    lifetime_.use(cta_of(copy.shared), access);
    shared_.copy(copy, copy.shared, access);
    global_.copy(copy, access);
    if (copy.direction == Direction::shared_to_shared) {
      access.writes = access.is_strong = false;
      lifetime_.use(cta_of(copy.shared_source), access);
      shared_.copy(copy, copy.shared_source, access);
    }
  }

  void on_mma_issue(const machine::Mma& mma) override {
    const bool is_wgmma = mma.family == layout::DescriptorFormat::wgmma;
    Access access = work_.issue(mma.site, is_wgmma ? Agent::wgmma : Agent::mma);
    access.is_collective = is_wgmma;
    for (uint32_t cta = mma.first_cta; cta < mma.first_cta + mma.cta_group; ++cta) {
      const machine::TensorCoreFootprint footprint(mma, cta);
      use_peer(cta, access);
      for (const auto& read : footprint.shared()) shared_.read_operand(cta, read, access);
      if (!is_wgmma) tmem_.multiply(mma, footprint, cta, access);
    }
  }

  void on_tmem_copy_issue(const machine::TmemCopy& copy) override {
    const Access access = work_.issue(copy.site, Agent::tmem_copy);
    const machine::TensorCoreFootprint footprint(copy);
    for (uint32_t cta = copy.first_cta; cta < copy.first_cta + copy.cta_group; ++cta) {
      use_peer(cta, access);
      for (const auto& read : footprint.shared()) shared_.read_operand(cta, read, access);
      tmem_.copy(footprint, cta, access);
    }
  }

  void on_commit_issue(const machine::Commit& commit) override {
    const machine::each_lane targets(commit.multicast != 0 ? commit.multicast : 1U << cta_of(commit.barrier));
    for (const uint32_t cta : targets) {
      mbarriers_.use(commit.site, machine::shared_address(cta, machine::offset_of(commit.barrier)));
    }
    const Access access = work_.issue_commit(commit);
    for (const uint32_t cta : targets) use_peer(cta, access);
  }
  void on_commit_perform(const machine::Commit& commit) override { work_.perform_commit(commit.id); }
  void on_group_commit(const Site& site, machine::GroupKind kind) override { work_.close_group(site, kind); }
  void on_group_wait(const machine::GroupWait& wait) override { work_.wait(wait); }

  void on_tmem_allocate(const machine::TmemAllocation& allocation) override { tmem_.allocate(allocation); }
  void on_tmem_free(const machine::TmemAllocation& allocation) override { tmem_.free(allocation); }
  void on_tmem_access(const machine::TmemAccess& access) override { tmem_.load_or_store(access); }
  void on_tmem_wait(const Site& site, bool stores) override {
    if (launch_.kernel->uses_tmem) tmem_.wait(site, stores);
  }
  void on_tmem_load_used(const Site& site, const machine::Op& load) override { tmem_.load_used(site, load); }

 private:
  void use_peer(uint32_t cta, const Access& access) {
    if (cta != access.site.cta && cta < launch_.cluster().count()) lifetime_.use(cta, access);
  }

  const machine::Launch& launch_;
  GridRaces& grid_;
  ValueCheck& values_;
  Reporter reporter_;
  Ordering order_;
  AsyncGroups work_{order_};
  Flags flags_{order_, launch_.cluster_count() > 1 ? &grid_.order() : nullptr};
  Mbarriers mbarriers_{order_, work_, reporter_};
  NamedBarriers named_barriers_{order_, reporter_};
  CtaLifetime lifetime_{order_, reporter_};
  Races races_{order_, work_, flags_, mbarriers_, reporter_};
  SharedMemory shared_{order_, races_, reporter_, values_};
  TensorMemory tmem_{order_, races_, reporter_};
  GlobalAccesses global_{launch_, order_, flags_, grid_, reporter_};
};

}  // namespace

std::unique_ptr<machine::Observer> make_sync_check(const machine::Launch& launch, const Options& options,
                                                   GridRaces& grid, ValueCheck& values) {
  return std::make_unique<SyncCheck>(launch, options, grid, values);
}

}  // namespace b200sim::check
