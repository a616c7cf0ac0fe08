#include <numeric>
#include <ranges>
#include <set>

#include "sim/machine/launch_rules.hpp"
#include "sim/timing/record/recorder.hpp"
#include "sim/timing/report/summary.hpp"
#include "sim/timing/report/trace_builder.hpp"
#include "sim/timing/tools.hpp"
#include "sim/trace/file.hpp"

namespace b200sim::timing {
namespace {

/// A buffer is hashed whole up to this size, and a larger one at this many bytes' worth of places.
constexpr uint64_t kMostHashedBytes = 4 << 20;
constexpr uint64_t kHashedRunBytes = 4096;

/// A kernel goes by its name and its module's text, since the module may be unloaded.
using KernelName = std::pair<std::string, size_t>;
/// A kernel and the shape of its launch.
using Configuration = std::pair<KernelName, std::array<uint64_t, 6>>;
using Identity = std::pair<Configuration, std::vector<uint8_t>>;

Identity identity_of(const machine::Launch& launch) {
  const machine::Kernel& kernel = *launch.kernel;
  return {{{kernel.name, kernel.syntax->text_hash + kernel.compiled_registers},
           {launch.grid.x, launch.grid.y, launch.grid.z, launch.block.count(), launch.cluster().count(),
            launch.dynamic_shared_bytes}},
          launch.parameters};
}

/// Of what the buffers hold now.
uint64_t hash_of(const std::map<uint64_t, uint64_t>& buffers, const machine::GlobalMemory& memory) {
  uint64_t hash = 0;
  for (const auto& [begin, end] : buffers) {
    const auto* allocation = memory.find(begin);
    if (!allocation || !allocation->contains(begin, end - begin)) continue;
    const uint64_t stride = machine::round_up(end - begin, kMostHashedBytes) / kMostHashedBytes * kHashedRunBytes;
    for (uint64_t at = begin; at < end; at += stride) {
      const std::string_view run(reinterpret_cast<const char*>(at), std::min(kHashedRunBytes, end - at));
      hash = hash * 31 + std::hash<std::string_view>{}(run);
    }
  }
  return hash;
}

/// What is kept of a launch, for its repeats.
struct Known {
  double seconds = 0;
  std::string json;
  uint64_t digest = 0;                  ///< of its recordings
  std::map<uint64_t, uint64_t> inputs;  ///< the buffers that they read: the end of each, by its beginning
  uint64_t hash_of_inputs = 0;
  ClockReadings clock_readings;
};

ClockReadings clock_readings_of(const Estimate& estimate) {
  ClockReadings readings{.ghz = estimate.clock_ghz};
  const Recording& recording = estimate.recording();
  for (size_t warp = 0; warp < recording.warps.size(); ++warp) {
    for (size_t index = 0; index < recording.warps[warp].size(); ++index) {
      if (recording.warps[warp][index].kind != Step::Kind::clock_read) continue;
      readings.warps.resize(recording.warps.size());
      readings.warps[warp].push_back(estimate.replayed.first.warps[warp][index].issue);
    }
  }
  return readings;
}

class Profiler final : public machine::Tool {
 public:
  explicit Profiler(ProfileOptions options) : options_(std::move(options)) {
    // A path that cannot be written is reported before the program runs.
    if (!options_.trace_path.empty()) writer_.save(options_.trace_path);
  }

  std::optional<std::vector<uint64_t>> begin_launch(const machine::Launch& launch) override {
    identity_ = identity_of(launch);
    sample_ = {.skips_others = options_.estimate && options_.sample && may_sample(launch)};
    setup_ = {.for_trace = !options_.trace_path.empty() && !traced_.contains(identity_.first)};
    if (!options_.estimate && !setup_.for_trace) return std::nullopt;
    if (const auto known = known_.find(identity_); known != known_.end()) {
      // A sampled launch computes nothing, so a repeat on the same data need not run at all.
      setup_.clock_readings = known->second.clock_readings;
      if (sample_.skips_others && setup_.clock_readings.warps.empty() &&
          hash_of(known->second.inputs, *launch.memory) == known->second.hash_of_inputs) {
        return std::vector<uint64_t>{};
      }
    }

    program_ = program_for(launch);
    setup_.notes = note_ops(*launch.kernel, program_, table_for(launch.device));
    setup_.buffers = buffers_named_by(launch);
    std::vector<uint64_t> clusters = begin_sample(sample_, launch);
    if (sample_.skips_others) return clusters;
    // Everything runs just once, so the survey cannot wait to be found necessary.
    if (launch.memory->used() * kCopiesIfShared > kShortestStay * launch.device.l2_bytes) {
      add_surveys(sample_, launch, 2 * wave_of(launch));
    }
    if (!launch.kernel->has(machine::OpClass::try_cancel)) return std::nullopt;
    // The estimate is for an idle card, so the whole first wave must start and share the work, whatever the seed.
    std::vector<uint64_t> first_wave(started_clusters(launch));
    std::iota(first_wave.begin(), first_wave.end(), 0);
    return first_wave;
  }

  std::vector<uint64_t> extend_sample(const machine::Launch& launch) override {
    if (!sample_.skips_others || sample_.recordings.empty() || !sample_.surveys.empty()) return {};
    if (std::vector<uint64_t> more = add_recordings(sample_, launch); !more.empty()) return more;
    if (is_unchanged()) return {};
    return add_surveys(sample_, launch, clusters_to_survey(launch, sample_, wave_of(launch)));
  }

  std::vector<std::unique_ptr<machine::Observer>> make_observers(const machine::Launch&) override {
    std::vector<std::unique_ptr<machine::Observer>> observers;
    if (!sample_.recordings.empty()) observers.push_back(make_recorder(setup_, sample_));
    return observers;
  }

  void end_launch(const machine::Launch& launch, machine::LaunchResult& result) override {
    if (result.outcome == machine::LaunchResult::Outcome::finished) {
      if (!sample_.recordings.empty() && !is_unchanged()) profile(launch, result);
      if (options_.estimate) {
        Known& known = known_.at(identity_);
        if (sample_.skips_others && !sample_.recordings.empty()) note_inputs(launch, known);
        result.estimated_seconds = known.seconds;
        result.json_sections["timing"] = known.json;
      }
    }
    sample_ = {};
  }

 private:
  const Program& program_for(const machine::Launch& launch) {
    const auto [entry, is_new] = programs_.try_emplace(identity_.first.first);
    if (is_new && options_.rough) {
      entry->second = lower_roughly(*launch.kernel, table_for(launch.device));
      entry->second.why_rough = "that was asked for";
    } else if (is_new) {
      entry->second = load_program(*launch.kernel, launch.device);
    }
    return entry->second;
  }

  uint64_t wave_of(const machine::Launch& launch) const {
    return sm_groups(launch) * occupancy_of(launch, program_, sample_.recordings.begin()->second).ctas();
  }

  uint64_t digest() const {
    uint64_t hash = 0;
    for (const Recording& recording : std::views::values(sample_.recordings)) {
      hash = hash * 31 + recording.digest + recording.instructions;
    }
    return hash;
  }

  /// Whether the recorded clusters did just what they did in an earlier launch like this.
  bool is_unchanged() const {
    const auto known = known_.find(identity_);
    return known != known_.end() && known->second.digest == digest();
  }

  void note_inputs(const machine::Launch& launch, Known& known) const {
    known.inputs.clear();
    for (const Recording& recording : std::views::values(sample_.recordings)) {
      for (const GlobalLine& line : recording.global.lines) {
        const Buffer& buffer = recording.global.buffers[line.buffer];
        if (line.read.sectors() != 0) known.inputs.try_emplace(buffer.begin, buffer.end);
      }
    }
    known.hash_of_inputs = hash_of(known.inputs, *launch.memory);
  }

  void profile(const machine::Launch& launch, machine::LaunchResult& result) {
    Router router(*launch.kernel, program_);
    Estimate estimate(launch, program_, router, sample_);
    const Roles roles = find_roles(*launch.kernel, program_, estimate.recording());
    if (options_.estimate) {
      const Profile profile(launch, estimate, roles,
                            sample_.skips_others ? sample_.recordings.size() : started_clusters(launch));
      known_[identity_] = {.seconds = estimate.seconds,
                           .json = profile_json(profile),
                           .digest = digest(),
                           .clock_readings = clock_readings_of(estimate)};
      if (std::string text = profile_text(profile); told_.insert(text).second) result.summary = std::move(text);
    }
    if (setup_.for_trace) {
      traced_.insert(identity_.first);
      writer_.add(build_trace(launch, estimate, roles));
      writer_.save(options_.trace_path);
    }
  }

  const ProfileOptions options_;
  trace::Writer writer_;
  std::set<Configuration> traced_;
  std::set<std::string> told_;
  std::map<KernelName, Program> programs_;
  std::map<Identity, Known> known_;

  // Of the current launch.
  Identity identity_;
  Program program_;  ///< a copy, since the router changes it
  RecordingSetup setup_;
  Sample sample_;
};

}  // namespace

std::unique_ptr<machine::Tool> make_profiler(const ProfileOptions& options) {
  return std::make_unique<Profiler>(options);
}

}  // namespace b200sim::timing
