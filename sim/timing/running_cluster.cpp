#include "sim/timing/running_cluster.hpp"

#include <cmath>

namespace b200sim::timing {
namespace {

using Kind = Step::Kind;

RunningWarp::Groups& groups_of(RunningWarp& warp, machine::GroupKind kind) {
  return warp.groups[static_cast<size_t>(kind)];
}

void join_group(RunningWarp& warp, machine::GroupKind kind, const Course& course) {
  Course& open = groups_of(warp, kind).open;
  open.end = std::max(open.end, course.end);
  open.complete = std::max(open.complete, course.complete);
}

Clock end_of_group_wait(RunningWarp& warp, const Step& step) {
  // Each group's times cover those before it, so only the youngest that has to be complete matters.
  std::deque<Course>& committed = warp.groups[step.index].committed;
  while (committed.size() > step.amount + 1) committed.pop_front();
  if (committed.size() <= step.amount) return warp.issued;
  return std::max(warp.issued, step.kind == Kind::group_wait_read ? committed.front().end : committed.front().complete);
}

}  // namespace

RunningCluster::RunningCluster(const Recording& recording, const DeviceTable& table, SmGroup& sms, Timeline* timeline)
    : warps(recording.warps.size()),
      live_warps(recording.warps.size()),
      timeline(timeline),
      recording_(recording),
      table_(table),
      sms_(sms) {
  for (uint32_t index = 0; index < warps.size(); ++index) {
    const std::vector<Step>& steps = recording.warps[index];
    warps[index] = {.cluster = this,
                    .index = index,
                    .cta = index / recording.warps_per_cta,
                    .step = steps.data(),
                    .steps_end = steps.data() + steps.size()};
    if (timeline) timeline->warps.emplace_back(steps.size());
  }
  for (const Phase& phase : recording.phases) phases_.push_back({phase.signals});
  if (timeline) {
    timeline->warp_ends.resize(warps.size());
    timeline->signal_landings.resize(recording.signals.size());
    timeline->last_signals.resize(recording.phases.size());
  }
}

bool RunningCluster::take_step(RunningWarp& warp) {
  const Step& step = *warp.step;
  if (step.kind == Kind::wait && step.index != kNone && phases_[step.index].missing > 0) {
    parked_.push_back(&warp);
    return false;
  }
  Course course = course_of(warp, step);
  course.admitted = std::max(course.admitted, warp.issued);
  if (timeline) timeline->warps[warp.index][&step - recording_.warps[warp.index].data()] = {warp.issued, course};
  // Whatever held the step up holds up the rest of its instruction too.
  const Clock delay = course.admitted - warp.issued;
  warp.issued += delay;
  warp.next_issue += delay;
  warp.result_ready += delay;
  ++warp.step;
  return true;
}

Course RunningCluster::course_of(RunningWarp& warp, const Step& step) {
  const Clock now = warp.issued;
  const auto result_at = [&](Clock time) {
    warp.result_ready = std::max(warp.result_ready, time);
    return Course{.begin = now, .end = time, .complete = time};
  };
  const auto through_tmem_port = [&] {
    return warp.scheduler->tmem.serve(now, std::llround(step.amount * table_.tmem_clocks_per_column));
  };
  switch (step.kind) {
    case Kind::shared_access: return result_at(sms_.access_shared(warp.cta, now, step.amount) + table_.shared_latency);
    case Kind::cached_load: return result_at(sms_.access_shared(warp.cta, now, step.amount) + table_.l1_latency);
    case Kind::global_load: {
      const Course course = result_at(sms_.load_global(warp.cta, now, step.amount));
      join_group(warp, machine::GroupKind::cp_async, course);
      return course;
    }
    case Kind::global_store: return {.admitted = sms_.store_global(warp.cta, now, step.amount)};
    case Kind::arrive: send(step.index, warp.cta, now); return {};
    case Kind::arrive_after_cp_async:
      send(step.index, warp.cta, std::max(now, groups_of(warp, machine::GroupKind::cp_async).open.complete));
      return {};
    case Kind::wait: return {.admitted = end_of_wait(step, now)};
    case Kind::copy:
    case Kind::mma:
    case Kind::tmem_copy:
    case Kind::commit: {
      const Course course = run_operation(warp, step);
      for (const uint32_t signal : recording_.operations[step.index].signals) send(signal, warp.cta, course.complete);
      return course;
    }
    case Kind::tmem_load: return result_at(warp.tmem_loaded = through_tmem_port() + table_.tmem_load_latency);
    case Kind::tmem_store: return {.complete = warp.tmem_stored = through_tmem_port() + table_.tmem_store_latency};
    case Kind::tmem_store_wait: return {.admitted = warp.tmem_stored};
    case Kind::group_commit: warp.groups[step.index].committed.push_back(warp.groups[step.index].open); return {};
    case Kind::group_wait:
    case Kind::group_wait_read: return {.admitted = end_of_group_wait(warp, step)};
    default: return {};
  }
}

Course RunningCluster::run_operation(RunningWarp& warp, const Step& step) {
  const uint32_t detail = recording_.operations[step.index].detail;
  if (step.kind == Kind::commit) return {.complete = std::max(warp.issued + table_.mma_latency, warp.tensor_done)};
  if (step.kind == Kind::copy) {
    const machine::BulkCopy& copy = recording_.copies[detail];
    if (!repeats_multicast(copy)) warp.last_copy = sms_.copy(copy, warp.issued);
    if (!copy.barrier) join_group(warp, machine::GroupKind::bulk, warp.last_copy);
    return warp.last_copy;
  }
  const Course course = step.kind == Kind::mma ? sms_.multiply(recording_.mmas[detail], *warp.scheduler, warp.issued)
                                               : sms_.copy_to_tmem(recording_.tmem_copies[detail], warp.issued);
  warp.tensor_done = std::max(warp.tensor_done, course.complete);
  join_group(warp, machine::GroupKind::wgmma, course);
  return course;
}

Clock RunningCluster::end_of_wait(const Step& step, Clock time) const {
  if (step.index != kNone) time = std::max(time, phases_[step.index].end);
  if (recording_.barriers[step.amount].kind == trace::Barrier::Kind::mbarrier) return time + table_.mbarrier_wait;
  const uint32_t warps_met = step.index == kNone ? 1 : recording_.phases[step.index].signals;
  return time + table_.named_barrier + table_.named_barrier_per_warp * std::min(warps_met, recording_.warps_per_cta);
}

void RunningCluster::send(uint32_t signal, uint32_t from_cta, Clock time) {
  const uint32_t number = recording_.signals[signal].phase;
  const trace::Barrier& barrier = recording_.barriers[recording_.phases[number].barrier];
  if (barrier.kind == trace::Barrier::Kind::mbarrier) time += table_.mbarrier_arrive_latency;
  if (barrier.cta != from_cta || barrier.kind == trace::Barrier::Kind::cluster) time += table_.remote_latency;

  PhaseState& phase = phases_[number];
  if (timeline) {
    timeline->signal_landings[signal] = time;
    if (time >= phase.end) timeline->last_signals[number] = signal;
  }
  phase.end = std::max(phase.end, time);
  if (--phase.missing > 0) return;
  std::erase_if(parked_, [&](RunningWarp* warp) {
    if (warp->step->index == number) woken.push_back(warp);
    return warp->step->index == number;
  });
}

}  // namespace b200sim::timing
