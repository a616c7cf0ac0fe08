#include <numeric>
#include <set>
#include <tuple>

#include "sim/machine/launch_rules.hpp"
#include "sim/timing/recorder.hpp"
#include "sim/timing/summary.hpp"
#include "sim/timing/tools.hpp"
#include "sim/timing/trace_builder.hpp"
#include "sim/trace/file.hpp"

namespace b200sim::timing {
namespace {

/// A kernel and the shape of its launch. The kernel goes by name, since its module may be unloaded.
using Configuration = std::pair<std::string, std::array<uint64_t, 7>>;

Configuration configuration_of(const machine::Launch& launch) {
  return {launch.kernel->name,
          {launch.kernel->ops.size(), launch.grid.x, launch.grid.y, launch.grid.z, launch.block.count(),
           launch.cluster().count(), launch.dynamic_shared_bytes}};
}

class Profiler final : public machine::Tool {
 public:
  explicit Profiler(ProfileOptions options) : options_(std::move(options)) {
    // A path that cannot be written is reported before the program runs.
    if (!options_.trace_path.empty()) writer_.save(options_.trace_path);
  }

  std::optional<std::vector<uint64_t>> begin_launch(const machine::Launch& launch) override {
    recordings_.clear();
    is_traced_ = !options_.trace_path.empty() && !traced_.contains(configuration_of(launch));
    is_sampled_ = options_.estimate && options_.sample && may_sample(launch);
    if (is_sampled_ && known_.contains(identity_of(launch))) return std::vector<uint64_t>{};
    if (!options_.estimate && !is_traced_) return std::nullopt;

    program_ = compile(*launch.kernel, table_for(launch.device));
    std::vector<uint64_t> clusters = clusters_to_record(launch);
    for (const uint64_t cluster : clusters) recordings_[cluster] = {};
    if (is_sampled_) return clusters;
    if (!launch.kernel->has(machine::OpClass::try_cancel)) return std::nullopt;
    // The estimate is for an idle card, so the whole first wave must start and share the work, whatever the seed.
    std::vector<uint64_t> first_wave(started_clusters(launch));
    std::iota(first_wave.begin(), first_wave.end(), 0);
    return first_wave;
  }

  std::vector<std::unique_ptr<machine::Observer>> make_observers(const machine::Launch& launch) override {
    std::vector<std::unique_ptr<machine::Observer>> observers;
    if (!recordings_.empty()) {
      observers.push_back(make_recorder(program_, table_for(launch.device), is_traced_, recordings_));
    }
    return observers;
  }

  void end_launch(const machine::Launch& launch, machine::LaunchResult& result) override {
    if (result.outcome != machine::LaunchResult::Outcome::finished) return;
    if (!recordings_.empty()) {
      profile(launch, result);
    } else if (is_sampled_) {
      std::tie(result.estimated_seconds, result.json_sections["timing"]) = known_.at(identity_of(launch));
    }
    recordings_.clear();
  }

 private:
  using Identity = std::pair<Configuration, std::vector<uint8_t>>;
  static Identity identity_of(const machine::Launch& launch) { return {configuration_of(launch), launch.parameters}; }

  void profile(const machine::Launch& launch, machine::LaunchResult& result) {
    const Estimate estimated = estimate(launch, program_, table_for(launch.device), recordings_);
    const Roles roles = find_roles(*launch.kernel, program_, *estimated.recording);
    if (options_.estimate) {
      Summary summary =
          summarise(launch, estimated, roles, is_sampled_ ? recordings_.size() : started_clusters(launch));
      if (is_sampled_) known_[identity_of(launch)] = {estimated.seconds, summary.json};
      if (told_.insert(summary.text).second) result.summary = std::move(summary.text);
      result.estimated_seconds = estimated.seconds;
      result.json_sections["timing"] = std::move(summary.json);
    }
    if (is_traced_) {
      traced_.insert(configuration_of(launch));
      writer_.add(build_trace(launch, estimated, roles));
      writer_.save(options_.trace_path);
    }
  }

  const ProfileOptions options_;
  trace::Writer writer_;
  std::set<Configuration> traced_;
  std::set<std::string> told_;
  /// The seconds and the JSON of each sampled launch. It computes nothing, so a repeat need not run at all.
  std::map<Identity, std::pair<double, std::string>> known_;

  // Of the current launch.
  bool is_traced_ = false;
  bool is_sampled_ = false;
  Program program_;
  std::map<uint64_t, Recording> recordings_;
};

}  // namespace

std::unique_ptr<machine::Tool> make_profiler(const ProfileOptions& options) {
  return std::make_unique<Profiler>(options);
}

}  // namespace b200sim::timing
