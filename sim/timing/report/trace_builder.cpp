#include "sim/timing/report/trace_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/timing/report/source.hpp"
#include "sim/timing/report/waits.hpp"

namespace b200sim::timing {
namespace {

using trace::Slice;

/// A trace holds the first this many steps: about 20 MB.
constexpr size_t kMaxTracedSteps = 60'000;
/// A stall in a queue has a slice of its own only if it is at least this long.
constexpr Cycles kShortestStall = 200;

trace::MmaOperand traced(const machine::MmaOperand& operand) {
  return {static_cast<trace::MmaOperand::Home>(operand.home), operand.rows, operand.descriptor, operand.tmem};
}

class TraceBuilder {
 public:
  TraceBuilder(const machine::Launch& launch, const Estimate& estimate, const Roles& roles)
      : kernel_(*launch.kernel),
        sources_(kernel_),
        table_(table_for(launch.device)),
        recording_(estimate.recording()),
        timeline_(estimate.replayed.first),
        warps_(recording_.warps.size()),
        arrival_of_signal_(recording_.signals.size()) {
    out_ = {.kernel = kernel_.display_name,
            .device = std::string(launch.device.name),
            .grid = {launch.grid.x, launch.grid.y, launch.grid.z},
            .block = {launch.block.x, launch.block.y, launch.block.z},
            .cluster_ctas = recording_.ctas(),
            .clock_ghz = estimate.clock_ghz,
            .clocks = static_cast<trace::Cycles>(timeline_.clocks),
            .estimated_seconds = estimate.seconds,
            .roles = roles.roles,
            .barriers = recording_.barriers};
    for (size_t unit = 0; unit < kUnitNames.size(); ++unit) {
      out_.utilisation[std::string(kUnitNames[unit])] = estimate.utilisation[unit];
    }
    for (const machine::Kernel::Region& region : kernel_.shared_variables) {
      const uint32_t bytes = region.bytes != 0 ? region.bytes : launch.dynamic_shared_bytes;
      out_.shared_variables.push_back({region.name, region.offset, bytes});
    }
    for (uint32_t index = 0; index < warps_.size(); ++index) {
      const uint32_t warp = index % recording_.warps_per_cta;
      const uint32_t role = roles.role_of[index];
      add_track({trace::Track::Kind::warp, fmt::format("warp {} ({})", warp, roles.roles[role].name),
                 index / recording_.warps_per_cta, warp, role});
    }
  }

  trace::Launch build() {
    std::vector<Place> order = steps_in_order();
    out_.truncated = order.size() > kMaxTracedSteps;
    const Cycles last = out_.truncated ? order[kMaxTracedSteps].time : timeline_.clocks;
    order.resize(std::min(order.size(), kMaxTracedSteps));
    for (const Place& place : order) add_step(place.warp, place.index);
    for (uint32_t warp = 0; warp < warps_.size(); ++warp) end_run(warp, std::min(last, timeline_.warp_ends[warp]));
    for (const auto& [wait, phase] : phases_waited_for_) {
      out_.waits[wait].last_arrival = arrival_of_signal_[timeline_.last_signals[phase].signal];
    }
    std::ranges::stable_sort(out_.slices, {}, &Slice::begin);
    return std::move(out_);
  }

 private:
  struct Place {
    Cycles time;
    uint32_t warp;
    uint32_t index;
  };

  struct WarpState {
    trace::Cycles running_since = 0;
    uint32_t run_op = 0;                                   ///< where the run began
    std::array<std::optional<size_t>, 2> shared_accesses;  ///< the loads and the stores since the last wait
  };

  std::vector<Place> steps_in_order() const {
    std::vector<Place> order;
    for (uint32_t warp = 0; warp < warps_.size(); ++warp) {
      for (uint32_t index = 0; index < recording_.warps[warp].size(); ++index) {
        if (recording_.warps[warp][index].kind == Step::Kind::block) continue;
        order.push_back({timeline_.warps[warp][index].issue, warp, index});
      }
    }
    std::ranges::stable_sort(order, {}, &Place::time);
    return order;
  }

  uint32_t source(uint32_t op) {
    const auto [entry, is_new] = source_of_op_.try_emplace(op, out_.sources.size());
    if (is_new) out_.sources.push_back(sources_[op]);
    return entry->second;
  }

  void add_track(trace::Track track) {
    if (out_.cluster_ctas > 1) track.name = fmt::format("CTA {} {}", track.cta, track.name);
    out_.tracks.push_back(std::move(track));
    last_slices_.emplace_back();
  }

  uint32_t engine_track(trace::Track::Kind kind, uint32_t cta) {
    const auto found = std::ranges::find_if(
        out_.tracks, [&](const trace::Track& track) { return track.kind == kind && track.cta == cta; });
    const uint32_t index = found - out_.tracks.begin();
    if (found == out_.tracks.end()) add_track({kind, kind == trace::Track::Kind::tma ? "TMA" : "tensor core", cta});
    return index;
  }

  /// Work of one name that follows within `gap` joins the slice before it.
  void add_engine_slice(Slice slice, trace::Cycles gap) {
    if (const std::optional<size_t> last = last_slices_[slice.track]) {
      Slice& before = out_.slices[*last];
      if (before.name == slice.name && slice.begin <= before.end + gap) {
        before.end = std::max(before.end, slice.end);
        return;
      }
      slice.begin = std::max(slice.begin, before.end);
      slice.end = std::max(slice.end, slice.begin);
    }
    last_slices_[slice.track] = out_.slices.size();
    out_.slices.push_back(std::move(slice));
  }

  void end_run(uint32_t warp, trace::Cycles end) {
    const WarpState& state = warps_[warp];
    if (end <= state.running_since) return;
    out_.slices.push_back({warp, Slice::Kind::run, state.running_since, end, out_.roles[*out_.tracks[warp].role].name,
                           source(state.run_op)});
  }

  void add_step(uint32_t warp, uint32_t index) {
    const Step& step = recording_.warps[warp][index];
    const StepTime& time = timeline_.warps[warp][index];
    const trace::Act act{warp / recording_.warps_per_cta, warp % recording_.warps_per_cta, source(step.op),
                         static_cast<trace::Cycles>(time.issue)};
    const bool is_wait = step.kind == Step::Kind::wait;
    const bool is_group_wait = step.kind == Step::Kind::group_wait || step.kind == Step::Kind::group_wait_read;
    if (clocks_waited(time) >= (is_wait || is_group_wait ? 1 : kShortestStall)) {
      end_run(warp, act.time);
      warps_[warp] = {static_cast<trace::Cycles>(time.milestones.admitted), step.op};
      out_.slices.push_back({warp, Slice::Kind::wait, act.time, warps_[warp].running_since, wait_name(recording_, step),
                             act.source, is_wait ? std::optional<uint32_t>(out_.waits.size()) : std::nullopt});
    }
    switch (step.kind) {
      case Step::Kind::wait:
        add_wait(act, step, time.milestones.admitted);
        warps_[warp].shared_accesses = {};
        break;
      case Step::Kind::arrive:
      case Step::Kind::arrive_after_cp_async: add_arrival(act, step.index, trace::Arrival::By::thread); break;
      case Step::Kind::commit: add_arrivals(act, step, trace::Arrival::By::commit); break;
      case Step::Kind::copy:
        add_copy(act, recording_.operations[step.index], time.milestones);
        add_arrivals(act, step, trace::Arrival::By::copy);
        break;
      case Step::Kind::mma:
        add_mma(act, recording_.mmas[recording_.operations[step.index].detail], time.milestones);
        break;
      case Step::Kind::shared_access:
        add_shared_access(warps_[warp], act, recording_.shared_ranges[step.index], time.milestones.complete);
        break;
      case Step::Kind::tmem_load:
      case Step::Kind::tmem_store:
        add_tmem_access(act, recording_.tmem_accesses[step.index], time.milestones.complete);
        break;
      case Step::Kind::tmem_allocate:
        out_.tmem_allocations.push_back({act, out_.clocks, step.index, step.amount});
        break;
      case Step::Kind::tmem_free: free_tmem(act, step.index); break;
      default: break;
    }
  }

  void add_wait(const trace::Act& act, const Step& step, trace::Cycles end) {
    trace::Wait wait{act, end, step.amount};
    if (step.index != kNone) {
      wait.phase = recording_.phases[step.index].number;
      phases_waited_for_.emplace_back(out_.waits.size(), step.index);
    }
    out_.waits.push_back(wait);
  }

  void add_arrival(const trace::Act& act, uint32_t index, trace::Arrival::By by) {
    const Signal& signal = recording_.signals[index];
    const Phase& phase = recording_.phases[signal.phase];
    arrival_of_signal_[index] = out_.arrivals.size();
    out_.arrivals.push_back({act, static_cast<trace::Cycles>(timeline_.signal_landings[index]), by, phase.barrier,
                             phase.number, signal.arrivals, signal.expected_bytes, signal.completed_bytes});
  }

  void add_arrivals(const trace::Act& act, const Step& step, trace::Arrival::By by) {
    for (const uint32_t signal : recording_.operations[step.index].signals) add_arrival(act, signal, by);
  }

  uint32_t tensor(layout::TensorMap map) {
    map.base = tensor_numbers_.try_emplace(map.base, tensor_numbers_.size() + 1).first->second;
    const uint32_t index = std::ranges::find(out_.tensors, map) - out_.tensors.begin();
    if (index == out_.tensors.size()) out_.tensors.push_back(map);
    return index;
  }

  void add_copy(const trace::Act& act, const Operation& operation, const Milestones& milestones) {
    const machine::BulkCopy& copy = recording_.copies[operation.detail];
    trace::Copy record{.issue = act,
                       .begin = std::max<trace::Cycles>(milestones.begin, act.time),
                       .end = static_cast<trace::Cycles>(milestones.complete),
                       .direction = static_cast<trace::Copy::Direction>(copy.direction),
                       .coordinates = copy.coordinates,
                       .shared_cta = machine::cta_of(copy.shared),
                       .shared = machine::offset_of(copy.shared),
                       .rows = copy.rows,
                       .row_bytes = copy.row_bytes,
                       .row_pitch = copy.row_pitch};
    if (copy.map) record.tensor = tensor(*copy.map);
    if (!operation.signals.empty()) {
      record.barrier = recording_.phases[recording_.signals[operation.signals.front()].phase].barrier;
    }
    if (!repeats_multicast(copy)) {
      add_engine_slice({engine_track(trace::Track::Kind::tma, act.cta), Slice::Kind::copy, record.begin, record.end,
                        record.barrier ? "load for " + out_.barriers[*record.barrier].name : "store", act.source,
                        out_.copies.size()},
                       0);
    }
    out_.copies.push_back(record);
  }

  void add_mma(const trace::Act& act, const machine::Mma& mma, const Milestones& milestones) {
    const trace::Mma record{act,
                            static_cast<trace::Cycles>(milestones.begin),
                            static_cast<trace::Cycles>(milestones.end),
                            mma.family,
                            mma.kind,
                            mma.instruction,
                            mma.cta_group,
                            traced(mma.a),
                            traced(mma.b),
                            mma.d,
                            mma.d_columns,
                            mma.accumulate};
    const bool is_wgmma = mma.family == layout::DescriptorFormat::wgmma;
    // A warpgroup's first warp stands for all four.
    if (!is_wgmma || act.warp % kSchedulers == 0) {
      const std::string shape = fmt::format("{}x{}", mma.instruction.m, mma.instruction.n);
      add_engine_slice({engine_track(trace::Track::Kind::tensor, act.cta), Slice::Kind::mma, record.begin, record.end,
                        is_wgmma ? fmt::format("wgmma {} of warpgroup {}", shape, act.warp / kSchedulers)
                                 : fmt::format("mma {} into column {}", shape, mma.d.column),
                        act.source, out_.mmas.size()},
                       table_.mma_issue_stall);
    }
    out_.mmas.push_back(record);
  }

  void add_shared_access(WarpState& warp, const trace::Act& act, const SharedRange& range, trace::Cycles end) {
    std::optional<size_t>& open = warp.shared_accesses[range.is_store];
    if (!open) {
      open = out_.shared_accesses.size();
      out_.shared_accesses.push_back({act, end, range.is_store, range.begin});
    }
    trace::SharedAccess& access = out_.shared_accesses[*open];
    const uint32_t high = std::max(access.offset + access.bytes, range.end);
    access.offset = std::min(access.offset, range.begin);
    access.bytes = high - access.offset;
    access.end = end;
  }

  void add_tmem_access(const trace::Act& act, const machine::TmemAccess& access, trace::Cycles end) {
    out_.tmem_accesses.push_back({act, end, access.is_store, access.shape, access.first_lane, access.lanes,
                                  access.first_column, access.columns});
  }

  void free_tmem(const trace::Act& act, uint32_t first_column) {
    for (trace::TmemAllocation& allocation : out_.tmem_allocations) {
      if (allocation.allocate.cta == act.cta && allocation.first_column == first_column) {
        allocation.freed = std::min(allocation.freed, act.time);
      }
    }
  }

  const machine::Kernel& kernel_;
  const SourceMap sources_;
  const DeviceTable& table_;
  const Recording& recording_;
  const Timeline& timeline_;
  trace::Launch out_;

  std::vector<WarpState> warps_;
  std::vector<std::optional<size_t>> last_slices_;  ///< of each engine's track
  std::vector<std::optional<uint32_t>> arrival_of_signal_;
  std::vector<std::pair<size_t, uint32_t>> phases_waited_for_;
  std::map<uint32_t, uint32_t> source_of_op_;
  std::map<uint64_t, uint64_t> tensor_numbers_;
};

}  // namespace

trace::Launch build_trace(const machine::Launch& launch, const Estimate& estimate, const Roles& roles) {
  return TraceBuilder(launch, estimate, roles).build();
}

}  // namespace b200sim::timing
