#include "sim/timing/replay.hpp"

#include <list>
#include <stdexcept>
#include <utility>

#include "sim/timing/running_cluster.hpp"

namespace b200sim::timing {
namespace {

/// The warps that want to issue, by the clock at which to look at them again. Those due at one clock come in the
/// order in which they were added, so warps that compete for a pipe take turns.
class Agenda {
 public:
  Clock now() const { return now_; }

  /// A warp that is due beyond the horizon comes up early, and is added again.
  void add(RunningWarp& warp, Clock time) {
    Line& line = lines_[std::clamp(time, now_, now_ + kHorizon - 1) % kHorizon];
    warp.next_in_line = nullptr;
    (line.first ? line.last->next_in_line : line.first) = &warp;
    line.last = &warp;
    ++size_;
  }

  RunningWarp* take() {
    if (size_ == 0) return nullptr;
    --size_;
    while (!lines_[now_ % kHorizon].first) ++now_;
    RunningWarp*& first = lines_[now_ % kHorizon].first;
    return std::exchange(first, first->next_in_line);
  }

 private:
  static constexpr Clock kHorizon = 1024;
  struct Line {
    RunningWarp* first = nullptr;
    RunningWarp* last = nullptr;
  };
  std::array<Line, kHorizon> lines_{};
  Clock now_ = 0;
  size_t size_ = 0;
};

class Replayer {
 public:
  Replayer(const Program& program, const DeviceTable& table, const ReplayPlan& plan)
      : program_(program),
        table_(table),
        plan_(plan),
        sms_(table, plan.clusters.front()->ctas(), plan.memory_latency) {}

  Replay run() {
    start_clusters(0);
    while (RunningWarp* warp = agenda_.take()) {
      RunningCluster& cluster = *warp->cluster;
      advance(*warp);
      for (RunningWarp* woken : cluster.woken) agenda_.add(*woken, 0);
      cluster.woken.clear();
      if (cluster.live_warps == 0) retire(cluster);
    }
    if (!running_.empty()) throw std::logic_error("the timing model's replay of a finished cluster deadlocked");
    result_.busy = sms_.busy();
    return std::move(result_);
  }

 private:
  void start_clusters(Clock time) {
    while (started_ < plan_.clusters.size() && running_.size() < plan_.resident && !permit_holder_) {
      const Recording& recording = *plan_.clusters[started_];
      RunningCluster& cluster =
          running_.emplace_back(recording, table_, sms_, started_ == 0 ? &result_.first : nullptr);
      for (RunningWarp& warp : cluster.warps) {
        const size_t place = started_ * recording.warps_per_cta + warp.index % recording.warps_per_cta;
        warp.scheduler = &sms_[warp.cta].schedulers[place % kSchedulers];
        warp.ready.resize(program_.value_count);
        warp.issued = warp.next_issue = time;
        agenda_.add(warp, time);
      }
      // An SM takes no further CTA while one may still allocate tensor memory.
      if (recording.tmem_columns > 0) permit_holder_ = &cluster;
      ++started_;
    }
  }

  void release_permit(const RunningCluster& cluster, Clock time) {
    if (permit_holder_ == &cluster) permit_holder_ = nullptr;
    start_clusters(time + table_.cta_launch);
  }

  void retire(RunningCluster& cluster) {
    const Clock end = std::max(cluster.end, sms_[0].to_l2.free);
    if (cluster.timeline) cluster.timeline->clocks = end;
    result_.clocks = std::max(result_.clocks, end + table_.cta_launch);
    if (permit_holder_ == &cluster) permit_holder_ = nullptr;
    running_.remove_if([&](const RunningCluster& other) { return &other == &cluster; });
    start_clusters(end + table_.cta_launch);
  }

  /// Runs the warp until it has to wait for a later clock, or for another warp.
  void advance(RunningWarp& warp) {
    while (true) {
      if (warp.is_in_events && !finish_instruction(warp)) return;
      if (warp.instruction == warp.instructions_end) {
        if (!enter_next_block(warp)) return;
        continue;
      }
      if (const Clock time = earliest_issue(warp); time > agenda_.now()) {
        agenda_.add(warp, time);
        return;
      }
      issue(warp);
    }
  }

  Clock earliest_issue(const RunningWarp& warp) const {
    const Instruction& instruction = *warp.instruction;
    const Scheduler& scheduler = *warp.scheduler;
    Clock time = std::max({agenda_.now(), warp.next_issue, scheduler.issue.free,
                           scheduler.pipes[static_cast<size_t>(instruction.cost.pipe)].free});
    for (const Value input : instruction.inputs) time = std::max(time, warp.ready[input] + instruction.input_delay);
    if (instruction.ordering != Ordering::free) return std::max(time, warp.ordered_ready);
    if (time < scheduler.wgmma.port.free) {
      time += std::max<Clock>(0, table_.wgmma_register_clocks - time % table_.wgmma_register_period);
    }
    return time;
  }

  void issue(RunningWarp& warp) {
    const Instruction& instruction = *warp.instruction;
    const Cost& cost = instruction.cost;
    const Clock now = agenda_.now();
    warp.scheduler->issue.serve(now, 1);
    warp.scheduler->pipes[static_cast<size_t>(cost.pipe)].serve(now, cost.interval);
    warp.issued = now;
    warp.next_issue = now + cost.stall;
    warp.result_ready = now + cost.latency;
    if (instruction.ordering == Ordering::tmem_wait) warp.ordered_ready = warp.tmem_loaded;
    warp.is_in_events = true;
  }

  /// Takes the steps of ops up to `op`; false if the warp is parked in one.
  static bool take_steps(RunningWarp& warp, uint32_t op) {
    while (warp.step != warp.steps_end && warp.step->kind != Step::Kind::block && warp.step->op <= op) {
      if (!warp.cluster->take_step(warp)) return false;
    }
    return true;
  }

  static bool finish_instruction(RunningWarp& warp) {
    const Instruction& instruction = *warp.instruction;
    if (instruction.has_events && !take_steps(warp, instruction.op)) return false;
    warp.ready[instruction.result] = warp.result_ready;
    warp.is_in_events = false;
    ++warp.instruction;
    return true;
  }

  /// False if the warp is parked, or has ended.
  bool enter_next_block(RunningWarp& warp) {
    // Lanes that have diverged can leave steps that no instruction of this block claims.
    if (!take_steps(warp, kNone)) return false;
    RunningCluster& cluster = *warp.cluster;
    if (warp.step == warp.steps_end) {
      cluster.end = std::max(cluster.end, warp.next_issue);
      if (cluster.timeline) cluster.timeline->warp_ends[warp.index] = warp.next_issue;
      --cluster.live_warps;
      return false;
    }
    const Block* next = &program_.blocks[warp.step->index];
    if (warp.block) {
      for (const Block::Output& output : warp.block->outputs) warp.ready[output.slot] = warp.ready[output.value];
      if (next != warp.block + 1) warp.next_issue += warp.block->jump_clocks;
    }
    ++warp.step;
    warp.block = next;
    warp.instruction = next->instructions.data();
    warp.instructions_end = warp.instruction + next->instructions.size();
    if (next->relinquishes_permit) release_permit(cluster, warp.next_issue);
    return true;
  }

  const Program& program_;
  const DeviceTable& table_;
  const ReplayPlan& plan_;
  SmGroup sms_;
  Agenda agenda_;
  std::list<RunningCluster> running_;
  const RunningCluster* permit_holder_ = nullptr;
  size_t started_ = 0;
  Replay result_;
};

}  // namespace

Replay replay(const Program& program, const DeviceTable& table, const ReplayPlan& plan) {
  return Replayer(program, table, plan).run();
}

}  // namespace b200sim::timing
