#include "sim/timing/record/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "sim/machine/footprint.hpp"
#include "sim/timing/record/access_pattern.hpp"

namespace b200sim::timing {
namespace {

using machine::Site;

/// ptxas adds to a float in shared memory with a loop of compare-and-swap, each round of which takes these passes.
constexpr uint32_t kPassesOfFloatAtomic = 6;

bool gathers_matrices(const OpNote& note) { return note.moves_fragment && note.made && note.made->moves_matrices; }

std::vector<uint32_t> different_words(const machine::MemoryAccess& access) {
  std::vector<uint32_t> words;
  for (const uint32_t lane : machine::each_lane(access.site.lanes)) {
    const uint32_t word = static_cast<uint32_t>((*access.addresses)[lane]) / 4;
    if (std::ranges::find(words, word) == words.end()) words.push_back(word);
  }
  return words;
}

class Recorder final : public machine::Observer {
 public:
  Recorder(const RecordingSetup& setup, Sample& sample) : setup_(setup), sample_(sample) {}

  Interests interests() const override { return {.instructions = true, .global_accesses = true}; }

  void on_cluster_begin(machine::ClusterView& view) override {
    const machine::Launch& launch = view.launch();
    const size_t warps = launch.cluster().count() * launch.warps_per_cta();
    view_ = &view;
    first_op_ = launch.kernel->ops.data();
    warps_per_cta_ = launch.warps_per_cta();
    state_ = {.warps = std::vector<WarpState>(warps)};
    const auto recorded = sample_.recordings.find(view.index());
    const auto surveyed = sample_.surveys.find(view.index());
    counted_ = out_ = recorded == sample_.recordings.end() ? nullptr : &recorded->second;
    survey_ = surveyed == sample_.surveys.end() ? nullptr : &surveyed->second;
    if (!out_) return;
    out_->cluster = view.index();
    out_->warps_per_cta = warps_per_cta_;
    out_->warps.resize(warps);
  }

  bool has_seen_enough() const override {
    return survey_ && sample_.skips_others &&
           (state_.has_full_survey || state_.surveyed_instructions > sample_.survey_instructions);
  }

  void on_instruction(const Site& site) override {
    ++state_.surveyed_instructions;
    if (!counted_) return;
    const OpNote& note = setup_.notes[site.op - first_op_];
    ++counted_->instructions;
    if (note.flops != 0) counted_->flops += note.flops * std::popcount(site.lanes);
    if (note.block != kNone && state_.size > sample_.most_steps) out_ = nullptr;
    if (!out_) return;
    ++out_->recorded_instructions;
    if (note.block != kNone) add(site, Step::Kind::block, note.block);
    state_.warps[warp_of(site)].has_had_event = false;
    if (note.step && site.lanes != 0) {
      add(site, *note.step);
      out_->relinquishes_permit |= note.step == Step::Kind::tmem_relinquish;
    }
  }

  std::optional<uint64_t> on_clock_read(const Site& site, bool in_nanoseconds, uint64_t ticks) override {
    const ClockReadings& earlier = setup_.clock_readings;
    if (warp_of(site) >= earlier.warps.size()) return std::nullopt;
    const std::vector<Cycles>& readings = earlier.warps[warp_of(site)];
    WarpState& warp = state_.warps[warp_of(site)];
    // Past the last reading, time goes on by ticks, so that a loop that waits for the clock still ends.
    if (warp.clock_reads < readings.size()) warp.clock_lead = readings[warp.clock_reads++] - ticks;
    const uint64_t clocks = ticks + warp.clock_lead;
    return in_nanoseconds ? static_cast<uint64_t>(clocks / earlier.ghz) : clocks;
  }

  void on_access(const machine::MemoryAccess& access) override {
    if (access.site.lanes == 0) return;
    const OpNote& note = setup_.notes[access.site.op - first_op_];
    // Without `ldmatrix`, each access of a fragment is an instruction of its own.
    if (note.moves_fragment && !gathers_matrices(note)) state_.warps[warp_of(access.site)].has_had_event = false;
    if (access.site.op->info.space == ptx::Space::constant) {
      if (out_ && note.made) add(access.site, Step::Kind::constant_load).passes = different_words(access).size();
    } else if (access.space == ptx::Space::global) {
      if (out_ || survey_) add_global_access(access);
    } else if (access.space == ptx::Space::shared) {
      if (out_) add_shared_access(access, note);
    } else if (access.space == ptx::Space::local && out_ && note.is_access) {
      add_local_access(access);
    }
  }

  void on_barrier_arrive(const machine::BarrierUse& use) override {
    if (!out_) return;
    const uint32_t phase = open_phase(named_barrier(use));
    state_.warps[warp_of(use.site)].joined[use.id] = phase;
    add(use.site, Step::Kind::arrive, add_signal({.phase = phase, .arrivals = machine::kWarpSize}));
  }

  void on_barrier_complete(uint32_t cta, uint32_t id) override {
    if (out_) end_phase(named_key(cta, id));
  }

  void on_barrier_pass(const machine::BarrierUse& use) override {
    if (!out_) return;
    add(use.site, Step::Kind::wait, state_.warps[warp_of(use.site)].joined[use.id], named_barrier(use).index);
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
    if (!out_) return;
    const LiveBarrier& barrier = state_.barriers.at(wait.address);
    add(wait.site, Step::Kind::wait, barrier.ended, barrier.index);
  }

  void on_copy_issue(const machine::BulkCopy& copy) override {
    if (!out_ && !survey_) return;
    if (out_) {
      add_operation(copy, Step::Kind::copy, out_->copies);
      out_->operations.back().first_touch = out_->touches.size();
      out_->claims += copy.site.op->info.is(machine::OpClass::try_cancel) && !repeats_multicast(copy);
    }
    if (copy.direction == machine::BulkCopy::Direction::shared_to_shared || copy.immediate || repeats_multicast(copy))
      return;
    const bool writes = copy.direction == machine::BulkCopy::Direction::store;
    const bool reads = !writes || copy.reduction != machine::BulkCopy::Reduction::none;
    if (!may_touch(copy.site)) return;
    machine::CopyFootprint(copy).for_each_global_range([&](uint64_t address, uint64_t bytes) {
      for (const uint64_t end = address + bytes; address < end; address += kLineBytes - address % kLineBytes) {
        ByteMask mask;
        mask.add(address % kLineBytes, std::min<uint64_t>(end - address, kLineBytes));
        touch(copy.site, address / kLineBytes, mask, reads, writes);
      }
    });
    if (out_) out_->operations.back().touches = out_->touches.size() - out_->operations.back().first_touch;
  }

  void on_mma_issue(const machine::Mma& mma) override {
    // Each warp of a warpgroup reports the whole wgmma.
    const double share = mma.family == layout::DescriptorFormat::wgmma ? 1.0 / kSchedulers : 1;
    if (counted_) counted_->flops += share * 2 * mma.instruction.m * mma.instruction.n * mma.b.k();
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
    if (setup_.for_trace) out_->tmem_accesses.push_back(access);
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

  struct WarpState {
    std::array<uint32_t, machine::kNamedBarriers + 1> joined{};  ///< the phase of each that it last arrived in
    bool has_had_event = false;                                  ///< in its latest instruction
    uint32_t surveyed_touches = 0;
    uint32_t clock_reads = 0;
    uint64_t clock_lead = 0;  ///< of the model's clock over the machine's ticks
  };

  struct ClusterState {
    std::vector<WarpState> warps;
    std::unordered_map<uint64_t, LiveBarrier> barriers;  ///< by address, or by named_key
    std::unordered_map<machine::AsyncId, uint32_t> operations;
    MatrixRows matrix_rows{};
    size_t size = 0;  ///< of the recording, in steps' worth of memory
    uint64_t surveyed_instructions = 0;
    bool has_full_survey = false;
  };

  uint32_t warp_of(const Site& site) const { return site.cta * warps_per_cta_ + site.warp; }

  Step& add(const Site& site, Step::Kind kind, uint32_t index = 0, uint32_t amount = 0) {
    std::vector<Step>& steps = out_->warps[warp_of(site)];
    const auto op = static_cast<uint32_t>(site.op - first_op_);
    const bool continues = std::exchange(state_.warps[warp_of(site)].has_had_event, true) && !steps.empty() &&
                           steps.back().op == op && kind != Step::Kind::block;
    ++state_.size;
    mix(uint64_t{op} << 32 | amount);
    return steps.emplace_back(Step{.kind = kind, .continues = continues, .op = op, .index = index, .amount = amount});
  }

  void mix(uint64_t value) { out_->digest = (std::rotl(out_->digest, 5) ^ value) * 0x9E3779B97F4A7C15; }

  void add_operation(const Site& site, machine::AsyncId id, Step::Kind kind, uint32_t detail) {
    state_.operations[id] = out_->operations.size();
    add(site, kind, out_->operations.size());
    out_->operations.push_back({detail});
  }

  template <typename Event>
  void add_operation(const Event& event, Step::Kind kind, std::vector<Event>& details) {
    add_operation(event.site, event.id, kind, details.size());
    details.push_back(event);
    constexpr size_t kStepBytes = sizeof(Step);
    state_.size += sizeof(Event) / kStepBytes;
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

  void add_shared_access(const machine::MemoryAccess& access, const OpNote& note) {
    const bool is_atomic = access.kind == machine::MemoryAccess::Kind::atomic;
    const uint32_t bytes = std::max<uint32_t>(access.bytes, note.made ? note.made->bytes : 0);
    const bool take_turns = is_atomic && !(note.made && note.made->merges_lanes);
    const Passes passes =
        gathers_matrices(note) ? state_.matrix_rows.add(access) : bank_passes(access, bytes, take_turns);
    const uint32_t rounds = is_atomic && is_float(access) ? kPassesOfFloatAtomic : 1;
    Step& step = add(access.site, Step::Kind::shared_access, out_->shared_ranges.size());
    step.passes = passes.needed * rounds;
    step.ideal = passes.ideal * rounds;
    mix(step.passes);
    if (!setup_.for_trace) return;
    SharedRange range{access.kind != machine::MemoryAccess::Kind::read, UINT32_MAX, 0};
    for (const uint32_t lane : machine::each_lane(access.site.lanes)) {
      const uint32_t offset = machine::offset_of((*access.addresses)[lane]);
      range = {range.is_store, std::min(range.begin, offset), std::max(range.end, offset + access.bytes)};
    }
    out_->shared_ranges.push_back(range);
  }

  static bool is_float(const machine::MemoryAccess& access) {
    using enum ptx::Type;
    return access.site.op->info.has_type(f32, f64, f16, f16x2, bf16, bf16x2);
  }

  /// The lanes' frames are interleaved word by word, so each different offset is a line of its own.
  void add_local_access(const machine::MemoryAccess& access) {
    const std::vector<uint32_t> words = different_words(access);
    const uint32_t width = std::max(access.bytes / 4, 1U);
    const bool reads = access.kind == machine::MemoryAccess::Kind::read;
    add(access.site, reads ? Step::Kind::local_load : Step::Kind::local_store, std::ranges::min(words),
        words.size() * width)
        .passes = std::max<uint32_t>(1, words.size() / 4) * width;
  }

  static Step::Kind kind_of(const machine::MemoryAccess& access) {
    if (access.kind == machine::MemoryAccess::Kind::atomic) return Step::Kind::global_atomic;
    if (access.kind != machine::MemoryAccess::Kind::read) return Step::Kind::global_store;
    return access.site.op->info.is(machine::OpClass::cp_async) ? Step::Kind::async_load : Step::Kind::global_load;
  }

  void add_global_access(const machine::MemoryAccess& access) {
    if (!may_touch(access.site)) return;
    const Step::Kind kind = kind_of(access);
    const bool is_atomic = kind == Step::Kind::global_atomic;
    const LinesTouched touched(access);
    uint32_t bytes = 0;
    for (const LinesTouched::Part& part : touched.parts()) {
      GlobalLine& line = touch(access.site, part.number, part.bytes, kind != Step::Kind::global_store,
                               is_atomic || kind == Step::Kind::global_store);
      if (is_atomic) line.atomic_clocks += atomic_clocks(access, part);
      bytes += part.bytes.count();
    }
    if (!out_) return;
    Step& step = add(access.site, kind, out_->touches.size() - touched.parts().size(), touched.parts().size());
    step.passes = std::max(bank_passes(access, access.bytes).needed, touched.tag_passes());
    step.ideal = machine::round_up(bytes, kSectorBytes) / kSectorBytes;
    out_->claims += access.site.op->info.is(machine::OpClass::atomic) && std::has_single_bit(access.site.lanes);
  }

  /// L2 works on a sector at a time, and lanes on one word take turns.
  float atomic_clocks(const machine::MemoryAccess& access, const LinesTouched::Part& part) const {
    const DeviceTable& table = table_for(view_->launch().device);
    const uint32_t words = part.bytes.count() / access.bytes;
    const auto clocks_for = [&](uint32_t turns) {
      return table.atomic_line_clocks + table.atomic_sector_clocks * turns;
    };
    if (words > 1) return clocks_for(std::popcount(part.bytes.sectors()) + part.lanes - words);
    // ptxas sums a warp's integers itself if they all go to one word.
    const bool is_summed = static_cast<int>(part.lanes) == std::popcount(access.site.lanes);
    if (is_float(access) && part.lanes > 1) return table.float_atomic_clocks * part.lanes;
    return clocks_for(1) * (is_summed ? 1 : part.lanes);
  }

  bool may_touch(const Site& site) {
    const bool is_full = !out_ && state_.warps[warp_of(site)].surveyed_touches >= sample_.survey_touches;
    state_.has_full_survey |= is_full;
    return !is_full;
  }

  GlobalLine& touch(const Site& site, uint64_t number, const ByteMask& bytes, bool reads, bool writes) {
    GlobalLines& global = out_ ? out_->global : *survey_;
    const uint32_t index = global.find_or_add(number, *view_->launch().memory, setup_.buffers);
    GlobalLine& line = global.lines[index];
    if (reads) line.read |= bytes;
    if (writes) line.written |= bytes;
    ++state_.warps[warp_of(site)].surveyed_touches;
    if (out_) {
      out_->touches.push_back({index, bytes.sectors(), bytes.partial_sectors() != 0});
      mix(uint64_t{index} << 8 | bytes.sectors());
      ++state_.size;
    }
    return line;
  }

  const RecordingSetup& setup_;
  Sample& sample_;

  Recording* counted_ = nullptr;   ///< null in a cluster that is not recorded
  Recording* out_ = nullptr;       ///< the same, until the recording is full
  GlobalLines* survey_ = nullptr;  ///< null in a cluster that is not surveyed
  uint32_t warps_per_cta_ = 0;
  machine::ClusterView* view_ = nullptr;
  const machine::Op* first_op_ = nullptr;
  ClusterState state_;
};

}  // namespace

std::unique_ptr<machine::Observer> make_recorder(const RecordingSetup& setup, Sample& sample) {
  return std::make_unique<Recorder>(setup, sample);
}

}  // namespace b200sim::timing
