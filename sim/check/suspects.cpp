#include "sim/check/suspects.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "sim/check/report/reporter.hpp"

namespace b200sim::check {
namespace {

class SuspectCheck final : public machine::Observer {
 public:
  void on_cluster_begin(machine::ClusterView& view) override {
    reporter_.begin_cluster(view);
    waiters_.clear();
    last_arrival_.clear();
    allocators_.clear();
  }

  void on_mbarrier_init(const Site& site, machine::SharedAddress address, uint32_t, bool) override {
    std::erase_if(waiters_, [&](const auto& entry) { return entry.first >> 32 == address; });
    last_arrival_[address] = site;
  }

  void on_mbarrier_update(const machine::MbarrierUpdate& update) override {
    if (update.arrivals != 0) last_arrival_[update.address] = update.site;
  }

  void on_mbarrier_wait_blocked(const machine::MbarrierWait& wait) override { check_parity(wait, waiter_of(wait)); }

  void on_mbarrier_wait_success(const machine::MbarrierWait& wait) override {
    Waiter& waiter = waiter_of(wait);
    check_parity(wait, waiter);
    const bool flips = waiter.site.op == nullptr || waiter.parity != wait.parity;
    waiter = {wait.site, wait.parity, waiter.waits + 1, waiter.always_flips && flips};
  }

  void on_tmem_allocate(const machine::TmemAllocation& allocation) override {
    const Site& site = allocation.site;
    const Site& first = allocators_.try_emplace(line_key(site) + site.cta, site).first->second;
    if (first.warp == site.warp) return;
    reporter_.report(Code::many_allocators, Level::suspect, site, {}, [&](Finding& finding) {
      finding.message =
          fmt::format("several warps run one tcgen05.alloc, and each gets {} columns of its own", allocation.columns);
      finding.locations[0].label = fmt::format("{} has already allocated here", reporter_.warp_name(first));
      finding.advice = {"let one warp allocate, as in `if (warp == 0)`; the others read the address after a barrier"};
    });
  }

 private:
  /// One warp's successful waits on one mbarrier.
  struct Waiter {
    Site site;  ///< the latest
    uint32_t parity = 0;
    uint32_t waits = 0;
    bool always_flips = true;
  };

  Waiter& waiter_of(const machine::MbarrierWait& wait) {
    return waiters_[uint64_t{wait.address} << 32 | wait.site.cta << 16 | wait.site.warp];
  }

  void check_parity(const machine::MbarrierWait& wait, const Waiter& waiter) {
    if (waiter.waits < 2 || !waiter.always_flips || waiter.parity != wait.parity) return;
    if ((waiter.site.lanes & wait.site.lanes) == 0 || line_key(waiter.site) != line_key(wait.site)) return;
    reporter_.report(Code::stale_phase, Level::suspect, wait.site, last_arrival_[wait.address], [&](Finding& finding) {
      const std::string name = reporter_.barrier_name(wait.address);
      const bool passes = wait.completed_phases % 2 != wait.parity;
      finding.message = fmt::format("{} waits on {} for parity {} twice in a row, so it is a phase out of step",
                                    reporter_.warp_name(wait.site), name, wait.parity);
      finding.locations[0].label =
          passes ? "passes at once, on a phase that is not the next" : "blocks on the wrong phase";
      finding.locations[1].label = "the barrier's latest arrival";
      finding.notes = {
          fmt::format("{} is in phase {}; the warp's {} earlier waits on it flipped the parity each time, so this one "
                      "should name {}",
                      name, wait.completed_phases, waiter.waits, wait.parity ^ 1)};
      finding.advice = {
          "a barrier's phase carries on from tile to tile: take the parity from a count that never restarts"};
    });
  }

  Reporter reporter_;
  std::unordered_map<uint64_t, Waiter> waiters_;  ///< by address, CTA and warp
  std::unordered_map<machine::SharedAddress, Site> last_arrival_;
  std::unordered_map<uint64_t, Site> allocators_;  ///< the first at each line of each CTA
};

}  // namespace

std::unique_ptr<machine::Observer> make_suspect_check() { return std::make_unique<SuspectCheck>(); }

}  // namespace b200sim::check
