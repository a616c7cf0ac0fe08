#include "sim/machine/launch_log.hpp"

#include <algorithm>
#include <utility>

namespace b200sim::machine {

void LaunchLog::begin(uint64_t clusters, bool ends_at_failure) {
  clusters_ = clusters;
  ends_at_failure_ = ends_at_failure;
}

void LaunchLog::add(uint64_t position, ClusterResult result) {
  const std::scoped_lock lock(mutex_);
  if (result.has_failed()) first_failure_ = std::min<uint64_t>(first_failure_, position);
  held_.emplace(position, std::move(result));
  while (!held_.empty() && held_.begin()->first == merged_) merge_first();
  if (options_.progress) options_.progress(static_cast<double>(++added_) / clusters_);
}

void LaunchLog::end() {
  while (!held_.empty()) merge_first();
}

void LaunchLog::merge_first() {
  ClusterResult next = std::move(held_.extract(held_.begin()).mapped());
  ++merged_;
  if (result_.outcome == LaunchResult::Outcome::finished) {
    result_.outcome = next.outcome;
    result_.refusal = std::move(next.refusal);
  } else if (ends_at_failure_) {
    return;
  }
  for (const Finding& finding : next.findings) result_.findings.add(finding);
  result_.output += next.output;
  result_.warp_instructions += next.instructions;
}

void LaunchLog::publish(const Finding& finding) {
  const std::scoped_lock lock(mutex_);
  options_.on_finding(finding);
}

}  // namespace b200sim::machine
