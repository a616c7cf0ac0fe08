#include "sim/timing/estimate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>
#include <set>

#include "sim/machine/address.hpp"
#include "sim/machine/launch_rules.hpp"
#include "sim/timing/tools.hpp"

namespace b200sim::timing {
namespace {

using machine::round_up;

constexpr uint64_t kSamples = 4;
/// A launch without loops is run whole up to this many warp instructions: a few seconds.
constexpr uint64_t kCheapInstructions = 100'000'000;

/// How many clusters run side by side on SMs of their own.
uint64_t sm_groups(const machine::Launch& launch) {
  return std::max<uint64_t>(1, launch.device.sms / launch.cluster().count());
}

/// ptxas is not asked: this is what the PTX keeps alive at once, within the kernel's own limit.
uint64_t live_registers(const machine::Kernel& kernel) {
  const uint64_t live = kernel.slot_count - kernel.constants.size() - kernel.special_registers.size();
  return std::clamp<uint64_t>(live, 16, kernel.register_limit != 0 ? kernel.register_limit : 255);
}

uint32_t resident_ctas(const machine::Launch& launch, const Program& program, const Recording& recording) {
  const uint64_t lanes = launch.warps_per_cta() * machine::kWarpSize;
  uint64_t ctas = launch.device.ctas_that_fit(lanes, live_registers(*launch.kernel), launch.shared_end());
  if (recording.tmem_columns > 0) {
    const bool relinquishes = std::ranges::any_of(program.blocks, &Block::relinquishes_permit);
    ctas = std::min<uint64_t>(ctas, relinquishes ? machine::kTmemColumns / recording.tmem_columns : 1);
  }
  return std::max<uint64_t>(ctas, 1);
}

/// The whole launch's. Each byte that it touches is taken to cross from HBM once, unless they all fit in L2.
struct Traffic {
  double l2_bytes = 0;
  double hbm_bytes = 0;
};

Traffic traffic_of(const machine::Launch& launch, const std::map<uint64_t, Recording>& recordings) {
  Traffic traffic;
  std::map<uint64_t, uint64_t> footprints;
  for (const Recording& recording : std::views::values(recordings)) {
    traffic.l2_bytes += static_cast<double>(recording.l2_bytes) * started_clusters(launch) / recordings.size();
    footprints.insert(recording.footprints.begin(), recording.footprints.end());
  }
  double footprint = 0;
  for (const uint64_t bytes : std::views::values(footprints)) footprint += bytes;
  footprint = std::min(footprint, traffic.l2_bytes);
  if (footprint > launch.device.l2_bytes) traffic.hbm_bytes = footprint;
  return traffic;
}

/// Enough clusters for the SM to settle into its rhythm. A single wave lasts as long as its longest.
std::vector<const Recording*> clusters_to_replay(const std::map<uint64_t, Recording>& recordings, uint64_t per_group,
                                                 uint32_t resident) {
  std::vector<const Recording*> samples;
  for (const Recording& recording : std::views::values(recordings)) samples.push_back(&recording);
  if (per_group == 1) return {*std::ranges::max_element(samples, {}, &Recording::instructions)};
  const uint64_t enough = resident == 1 ? samples.size() : round_up(4 * resident, samples.size());
  std::vector<const Recording*> clusters(std::min(per_group, enough));
  for (size_t i = 0; i < clusters.size(); ++i) clusters[i] = samples[i % samples.size()];
  return clusters;
}

}  // namespace

std::vector<uint64_t> clusters_to_record(const machine::Launch& launch) {
  const uint64_t count = started_clusters(launch);
  // One wave may be a persistent kernel, whose clusters are long. The heaviest is the first or the last.
  std::set<uint64_t> chosen{0, count - 1};
  if (count > sm_groups(launch)) {
    // Work often varies with a cluster's place in the grid, and with its place in a row of the grid. A sample is
    // taken from each part of the one, at offsets that the golden ratio keeps out of step with the other.
    chosen.clear();
    for (uint64_t i = 0; i < kSamples; ++i) {
      const double offset = std::fmod(i * std::numbers::phi, 1);
      chosen.insert(static_cast<uint64_t>((i + offset) * count / kSamples));
    }
  }
  return {chosen.begin(), chosen.end()};
}

bool may_sample(const machine::Launch& launch) {
  const machine::Kernel& kernel = *launch.kernel;
  if (launch.grid.count() <= kAlwaysComputedCtas || kernel.polls_global_memory) return false;
  return kernel.has_loop || launch.grid.count() * launch.warps_per_cta() * kernel.ops.size() > kCheapInstructions;
}

Estimate estimate(const machine::Launch& launch, const Program& program, const DeviceTable& table,
                  const std::map<uint64_t, Recording>& recordings) {
  const Traffic traffic = traffic_of(launch, recordings);
  const uint64_t per_group = round_up(started_clusters(launch), sm_groups(launch)) / sm_groups(launch);
  const uint32_t resident = resident_ctas(launch, program, recordings.begin()->second);
  // CTAs that share data run in step, so they all wait when one of them misses L2.
  const ReplayPlan plan{clusters_to_replay(recordings, per_group, resident), resident,
                        traffic.hbm_bytes > 0 ? table.hbm_latency : table.l2_latency};
  Replay replayed = replay(program, table, plan);

  const double scale = static_cast<double>(per_group) / plan.clusters.size();
  const double l2_clocks = traffic.l2_bytes / table.l2_bytes_per_clock;
  const double hbm_seconds = traffic.hbm_bytes / table.hbm_bytes_per_second;
  const double clocks = std::max(replayed.clocks * scale, l2_clocks);
  // The clock goes by the whole device's tensor work.
  const double tensor_clocks = replayed.busy[static_cast<size_t>(Unit::tensor)] / plan.clusters.size() *
                               started_clusters(launch) / sm_groups(launch);

  Estimate result{.clock_ghz = table.clock_ghz(tensor_clocks / clocks),
                  .resident = resident,
                  .waves = round_up(per_group, resident) / resident,
                  .recording = plan.clusters.front(),
                  .timeline = std::move(replayed.first)};
  const double hertz = result.clock_ghz * 1e9;
  const double seconds = std::max(clocks / hertz, hbm_seconds);
  result.seconds = seconds + table.kernel_launch_seconds;
  const auto add_unit = [&](std::string_view name, double busy_seconds) {
    result.utilisation.emplace_back(name, std::min(busy_seconds / seconds, 1.0));
  };
  for (size_t unit = 0; unit < kUnitNames.size(); ++unit)
    add_unit(kUnitNames[unit], replayed.busy[unit] * scale / hertz);
  add_unit("l2", l2_clocks / hertz);
  add_unit("hbm", hbm_seconds);
  return result;
}

}  // namespace b200sim::timing
