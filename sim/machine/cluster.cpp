#include "sim/machine/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/machine/deadlock.hpp"
#include "sim/machine/special_registers.hpp"
#include "sim/machine/warp_scheduler.hpp"
#include "sim/ptx/errors.hpp"

namespace b200sim::machine {
namespace {

/// How often a `try_wait` fails, with nothing else happening, before that counts as a deadlock. A kernel may poll
/// several barriers in turn, or try once and go on.
constexpr uint32_t kTimeoutsBeforeDeadlock = 1000;
constexpr uint32_t kInstructionsPerTurn = 4096;
constexpr size_t kMaxOutputBytes = 16 << 20;
/// As a float of any width this is NaN, so that reading what nothing wrote shows in the results.
constexpr uint8_t kUnwrittenByte = 0xFF;

}  // namespace

Cluster::Cluster(const Launch& launch, std::vector<std::unique_ptr<Observer>> observers)
    : ctas(launch.cluster().count()), launch_(launch), observers_(std::move(observers)) {
  for (const auto& observer : observers_) {
    if (observer->interests().instructions) instruction_observers_.push_back(observer.get());
    if (observer->interests().global_accesses) global_access_observers_.push_back(observer.get());
  }
}

void Cluster::reset(uint64_t index) {
  index_ = index;
  outcome_ = {};
  timeouts_ = 0;
  if (launch_.options.seed != 0) random_.seed(launch_.options.seed * 0x9E3779B97F4A7C15 + index);
  mbarriers.clear();
  parked_.clear();
  warp_order_.clear();
  async.reset();

  const Dim3 shape = launch_.cluster();
  const Dim3 place = unflatten(index, {launch_.grid.x / shape.x, launch_.grid.y / shape.y, launch_.grid.z / shape.z});
  for (uint32_t rank = 0; rank < ctas.size(); ++rank) {
    Cta& cta = ctas[rank];
    const Dim3 within = unflatten(rank, shape);
    cta = {.cluster = this,
           .rank = rank,
           .index = {place.x * shape.x + within.x, place.y * shape.y + within.y, place.z * shape.z + within.z},
           .warps = std::move(cta.warps),
           .shared = std::move(cta.shared),
           .at_cluster_barrier = std::vector<LaneMask>(launch_.warps_per_cta()),
           .tmem = std::move(cta.tmem)};
    cta.shared.assign(launch_.shared_end(), kUnwrittenByte);
    cta.tmem.resize(launch_.kernel->uses_tmem ? kTmemColumns : 0);
    for (TmemColumn& column : cta.tmem) column.fill(0x01010101U * kUnwrittenByte);
    cta.warps.resize(launch_.warps_per_cta());
    for (uint32_t number = 0; number < cta.warps.size(); ++number) {
      Warp& warp = cta.warps[number];
      warp.cta = &cta;
      warp.cta_rank = rank;
      warp.index = number;
      reset(warp);
      warp_order_.push_back(&warp);
    }
  }
}

void Cluster::reset(Warp& warp) {
  const Kernel& kernel = *launch_.kernel;
  const uint64_t threads = launch_.block.count() - warp.index * kWarpSize;
  warp.live = threads >= kWarpSize ? kAllLanes : lane_bit(threads) - 1;
  warp.parked = warp.converging = warp.rotation = 0;
  warp.polled = false;
  warp.pc.fill(0);
  warp.bulk_groups.fill(0);
  warp.register_count = kernel.register_limit;
  warp.local_memory.assign(size_t{kernel.local_bytes} * kWarpSize, 0);
  warp.registers.assign(kernel.slot_count + kStagingSlots, {});
  for (const Kernel::Constant& constant : kernel.constants) {
    warp[constant.slot].fill(constant.value + (constant.is_shared_offset ? shared_address(warp.cta_rank, 0) : 0));
  }
  for (const Kernel::SpecialRegister& special : kernel.special_registers) {
    warp.write(special.slot, read_special_register(special.index, warp).data(), kAllLanes);
  }
}

Cluster::Outcome Cluster::run(uint64_t index) {
  reset(index);
  notify(&Observer::on_cluster_begin, *this);
  try {
    if (!run_to_end()) {
      Finding deadlock = describe_deadlock(*this);
      notify(&Observer::on_deadlock, deadlock);
      report(std::move(deadlock));
      outcome_.outcome = LaunchResult::Outcome::faulted;
    }
  } catch (const Fault& fault) {
    report({.code = fault.code,
            .message = fault.message,
            .locations = {locate(fault.site, {})},
            .notes = fault.notes,
            .advice = fault.advice,
            .stopped_kernel = true});
    outcome_.outcome = LaunchResult::Outcome::faulted;
  } catch (const ptx::Unsupported& error) {
    outcome_.outcome = LaunchResult::Outcome::unsupported;
    outcome_.refusal = error.what();
  } catch (const ptx::Malformed& error) {
    outcome_.outcome = LaunchResult::Outcome::malformed;
    outcome_.refusal = error.what();
  }
  notify(&Observer::on_cluster_end, outcome_.outcome == LaunchResult::Outcome::finished);
  for (const Cta& cta : ctas) outcome_.instructions += cta.instructions;
  return std::move(outcome_);
}

bool Cluster::run_to_end() {
  while (true) {
    run_round();
    async.end_round();
    while (!can_run() && async.perform_next()) {
    }
    if (can_run()) continue;
    if (std::ranges::all_of(warp_order_, [](const Warp* warp) { return warp->live == 0; })) return true;
    if (!time_out_waits()) return false;
  }
}

void Cluster::run_round() {
  const bool is_seeded = launch_.options.seed != 0;
  for (size_t rest = warp_order_.size(); is_seeded && rest > 1; --rest) {
    std::swap(warp_order_[rest - 1], warp_order_[random(rest)]);
  }
  for (Warp* warp : warp_order_) {
    if (warp->runnable() != 0) run_warp(*warp, is_seeded ? 128 << random(5) : kInstructionsPerTurn);
  }
}

bool Cluster::can_run() const {
  return std::ranges::any_of(warp_order_, [](const Warp* warp) { return warp->runnable() != 0; });
}

bool Cluster::time_out_waits() {
  if (++timeouts_ > kTimeoutsBeforeDeadlock) return false;
  return std::erase_if(parked_, [&](const Wait& wait) {
           if (wait.kind != Wait::Kind::mbarrier) return false;
           Warp& warp = warp_at(wait.site);
           warp.parked &= ~wait.site.lanes;
           warp.write(wait.site.op->dst[0], SlotValues{}.data(), wait.site.lanes);
           return true;
         }) != 0;
}

void Cluster::park(const Wait& wait) {
  warp_at(wait.site).parked |= wait.site.lanes;
  parked_.push_back(wait);
}

std::vector<Wait> Cluster::wake(Wait::Kind kind, std::optional<uint32_t> cta, uint32_t object) {
  note_progress();
  std::vector<Wait> woken;
  std::erase_if(parked_, [&](const Wait& wait) {
    if (wait.kind != kind || wait.object != object || wait.site.cta != cta.value_or(wait.site.cta)) return false;
    warp_at(wait.site).parked &= ~wait.site.lanes;
    woken.push_back(wait);
    return true;
  });
  return woken;
}

void Cluster::retry(Wait::Kind kind, uint32_t cta, uint32_t object) {
  for (const Wait& wait : wake(kind, cta, object))
    wait.site.op->run(warp_at(wait.site), *wait.site.op, wait.site.lanes);
}

std::vector<Wait> Cluster::waits() const {
  std::vector<Wait> all = parked_;
  for (const Warp* warp : warp_order_) append_convergence_waits(*warp, all);
  std::ranges::stable_sort(all, {}, [](const Wait& wait) { return std::pair(wait.site.cta, wait.site.warp); });
  return all;
}

const MbarrierState* Cluster::find_mbarrier(SharedAddress address) const {
  const auto found = mbarriers.find(address);
  return found == mbarriers.end() ? nullptr : &found->second;
}

void Cluster::notify_access(const MemoryAccess& access) {
  if (access.space == ptx::Space::shared) {
    notify(&Observer::on_access, access);
  } else {
    for (Observer* observer : global_access_observers_) observer->on_access(access);
  }
}

std::string Cluster::shared_name(SharedAddress address, uint32_t element_bytes) const {
  const uint32_t offset = offset_of(address);
  std::string name = fmt::format("shared+{}", offset);
  for (const Kernel::Region& variable : launch_.kernel->shared_variables) {
    const uint32_t within = offset - variable.offset;
    if (offset < variable.offset || (variable.bytes != 0 && within >= variable.bytes)) continue;
    if (element_bytes != 0 && variable.bytes > element_bytes && within % element_bytes == 0) {
      name = fmt::format("{}[{}]", variable.name, within / element_bytes);
    } else {
      name = within == 0 ? variable.name : fmt::format("{}+{}", variable.name, within);
    }
  }
  return ctas.size() > 1 ? fmt::format("{} in CTA {}", name, cta_of(address)) : name;
}

Location Cluster::locate(const Site& site, std::string label) const {
  Location location = machine::locate(*site.op, std::move(label));
  const Dim3 block = ctas[site.cta].index;
  location.block = {block.x, block.y, block.z};
  location.has_threads = true;
  location.warp = site.warp;
  location.lanes = site.lanes;
  return location;
}

void Cluster::report(Finding finding) {
  finding.kernel = launch_.kernel->display_name;
  outcome_.findings.add(std::move(finding));
}

void Cluster::print(const std::string& text) {
  if (outcome_.output.size() > kMaxOutputBytes) return;
  outcome_.output += text;
  if (outcome_.output.size() > kMaxOutputBytes)
    outcome_.output += "\n[b200sim: one cluster printed over 16 MiB; the rest is dropped]\n";
}

}  // namespace b200sim::machine
