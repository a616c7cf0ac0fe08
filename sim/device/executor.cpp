#include "sim/device/executor.hpp"

#include <algorithm>
#include <chrono>

#include "sim/device/simulator.hpp"
#include "sim/machine/grid.hpp"
#include "sim/ptx/errors.hpp"

namespace b200sim::device {
namespace {

using Outcome = machine::LaunchResult::Outcome;
using SteadyClock = std::chrono::steady_clock;

// In rounds of a grid. The first turn is long, so that an ordinary kernel has ended when its launch call returns.
constexpr uint32_t kFirstTurn = 1 << 16;
constexpr uint32_t kLaterTurn = 1 << 8;
constexpr uint32_t kTurnsPerCall = 16;

}  // namespace

struct Executor::RunningKernel {
  Tools tools;
  std::shared_ptr<void> workspace;  ///< where `grid.sync()` counts arrivals
  std::unique_ptr<machine::Grid> grid;
};

Executor::Executor(Simulator& simulator) : simulator_(simulator) {}
Executor::~Executor() = default;

void Executor::add(Operation operation) {
  vain_queries_ = 0;
  const Timeline timeline = operation.stamp.timeline;
  queues_[timeline].operations.push_back(std::move(operation));
}

bool Executor::is_queued(const StreamClock& clock) const {
  return std::ranges::any_of(queues_,
                             [&](const auto& entry) { return clock.includes(entry.second.operations.front().stamp); });
}

/// In order of submission.
std::vector<Timeline> Executor::ready_queues() const {
  std::vector<Timeline> ready;
  for (const auto& [timeline, queue] : queues_) {
    if (!is_queued(queue.operations.front().after.all)) ready.push_back(timeline);
  }
  std::ranges::sort(ready, {}, [this](const Timeline& key) { return queues_.at(key).operations.front().stamp.number; });
  return ready;
}

bool Executor::advance() {
  if (queues_.empty() || is_in_host_function_) return false;
  simulator_.host_guard.open();
  uint32_t turns = 0;
  // A kernel may store a flag in the very round in which it blocks, so one quiet pass does not prove a standstill.
  for (uint32_t quiet_passes = 0; !queues_.empty() && quiet_passes < 2 && turns < kTurnsPerCall;) {
    Progress best = Progress::none;
    for (const Timeline& timeline : ready_queues()) {
      if (fault_ == Error::none) best = std::max(best, take_turn(timeline));
    }
    if (fault_ != Error::none) queues_.clear();
    quiet_passes = best == Progress::none ? quiet_passes + 1 : 0;
    if (best != Progress::none) vain_queries_ = 0;
    turns += best == Progress::some ? 1 : 0;
  }
  simulator_.host_guard.close();
  return turns == kTurnsPerCall;
}

Operation Executor::pop(const Timeline& timeline) {
  std::deque<Operation>& operations = queues_[timeline].operations;
  Operation first = std::move(operations.front());
  operations.pop_front();
  if (operations.empty()) queues_.erase(timeline);
  return first;
}

Executor::Progress Executor::take_turn(const Timeline& timeline) {
  Queue& queue = queues_[timeline];
  const auto* kernel = std::get_if<KernelLaunch>(&queue.operations.front().work);
  if (kernel == nullptr) {
    perform(pop(timeline));
    return Progress::finished;
  }
  const uint32_t rounds = queue.running ? kLaterTurn : kFirstTurn;
  try {
    if (!queue.running) queue.running = start(*kernel);
  } catch (...) {
    pop(timeline);
    throw;
  }
  for (uint32_t round = 0; round < rounds; ++round) {
    const machine::Grid::State state = queue.running->grid->step();
    if (state == machine::Grid::State::blocked) return round == 0 ? Progress::none : Progress::some;
    if (state == machine::Grid::State::over) {
      finish_kernel(timeline);
      return Progress::finished;
    }
  }
  return Progress::some;
}

void Executor::perform(const Operation& operation) {
  if (const auto* copy = std::get_if<Copy>(&operation.work)) {
    simulator_.memory.perform(*copy);
    simulator_.races.add(operation);
  } else if (const auto* fill = std::get_if<Fill>(&operation.work)) {
    simulator_.memory.perform(*fill);
    simulator_.races.add(operation);
  } else if (const auto* call = std::get_if<LibraryCall>(&operation.work)) {
    simulator_.memory.check(*call);
    call->compute();
    ++estimated_time_.unestimated_calls;
    simulator_.races.add(operation);
  } else if (const auto* freeing = std::get_if<Free>(&operation.work)) {
    simulator_.races.add(operation);
    simulator_.memory.release(freeing->start);
  } else if (const auto* function = std::get_if<HostFunction>(&operation.work)) {
    // The function can tell the rest of the program that the stream has got this far.
    simulator_.races.on_host_wait(operation.completion());
    is_in_host_function_ = true;
    function->call();
    is_in_host_function_ = false;
  } else if (const auto* timestamp = std::get_if<Timestamp>(&operation.work)) {
    const std::chrono::duration<double> now = SteadyClock::now().time_since_epoch();
    *timestamp->time = simulator_.options.estimated_time ? estimated_time_ : Time{now.count()};
  }
  simulator_.values.add(operation);
}

std::unique_ptr<Executor::RunningKernel> Executor::start(const KernelLaunch& kernel) {
  machine::Launch launch = kernel.launch;
  launch.kernel = &simulator_.modules.function(kernel.function).kernel();  // a graph may outlive its module
  launch.stack_limit = simulator_.stack_limit;
  launch.number = ++started_kernels_;
  launch.marks = simulator_.values.marks();
  auto running = std::make_unique<RunningKernel>();
  if (launch.cooperative) {
    machine::GlobalMemory& memory = simulator_.memory.global;
    running->workspace = {memory.allocate(machine::kGridWorkspaceBytes, MemoryKind::pinned_host, "the grid's barrier"),
                          [&memory](void* start) { memory.release(start); }};
    launch.grid_workspace = reinterpret_cast<uint64_t>(running->workspace.get());
  }
  if (!idle_tools_.empty()) {
    running->tools = std::move(idle_tools_.back());
    idle_tools_.pop_back();
  } else if (simulator_.options.make_tools) {
    running->tools = simulator_.options.make_tools();
  }
  std::vector<machine::Tool*> tools;
  tools.reserve(running->tools.size());
  for (const auto& tool : running->tools) tools.push_back(tool.get());
  simulator_.listener.on_launch_begin(launch);
  running->grid = std::make_unique<machine::Grid>(std::move(launch), tools);
  return running;
}

void Executor::finish_kernel(const Timeline& timeline) {
  const std::unique_ptr<RunningKernel> running = std::move(queues_[timeline].running);
  const Operation operation = pop(timeline);
  const machine::LaunchResult result = running->grid->finish();
  idle_tools_.push_back(std::move(running->tools));
  const machine::Launch& launch = running->grid->launch();
  simulator_.listener.on_launch_end(launch, result);
  estimated_time_.seconds += result.estimated_seconds.value_or(0);
  has_uncomputed_results_ |= result.sampled;
  simulator_.values.add(result);
  if (result.outcome == Outcome::unsupported) throw ptx::Unsupported(result.refusal);
  if (result.outcome == Outcome::malformed) throw ptx::Malformed(result.refusal);
  if (result.outcome == Outcome::finished) {
    simulator_.races.add(operation, launch, result);
  } else {
    fault_ = cuda_error(result);  // on a card the launch itself succeeds, and later calls fail
  }
}

bool Executor::waits_for_host_memory() const {
  return std::ranges::any_of(queues_, [this](const auto& entry) {
    return entry.second.running &&
           std::ranges::any_of(entry.second.running->grid->polled_addresses(),
                               [this](uint64_t address) { return simulator_.memory.is_shared_with_host(address); });
  });
}

/// A loop around a query is a wait too, and must not hide a deadlock.
bool Executor::keeps_querying_in_vain() {
  constexpr uint32_t kQueriesOfALoop = 100;
  if (vain_queries_++ == 0) first_vain_query_ = SteadyClock::now();
  return vain_queries_ > kQueriesOfALoop &&
         !simulator_.listener.may_be_released(true, SteadyClock::now() - first_vain_query_);
}

bool Executor::run_through(const StreamClock& clock, bool only_query) {
  for (auto stalled_since = SteadyClock::now(); is_queued(clock);) {
    const bool is_spinning = advance();
    if (!is_queued(clock)) break;
    if (only_query && !keeps_querying_in_vain()) return false;
    if (is_spinning) {
      stalled_since = SteadyClock::now();
      simulator_.listener.let_other_threads_run();
    } else if (!only_query &&
               simulator_.listener.may_be_released(waits_for_host_memory(), SteadyClock::now() - stalled_since)) {
      simulator_.listener.let_other_threads_run();
    } else {
      finish_kernel(ready_queues().front());
      queues_.clear();
    }
  }
  return true;
}

bool Executor::complete(const StreamClock& clock, bool only_query) {
  if (!run_through(clock, only_query)) return false;
  simulator_.host_guard.open_shared_memory();
  simulator_.races.on_host_wait(clock);
  simulator_.values.on_host_wait();
  simulator_.host_guard.close();
  return true;
}

void Executor::wait(const StreamClock& clock, bool only_query) {
  const bool is_complete = complete(clock, only_query);
  require(fault_ == Error::none, fault_);
  require(is_complete, Error::not_ready);
}

void Executor::wait_for_all() { wait(simulator_.host_clock.all_submitted()); }

void Executor::drain() {
  if (!is_in_host_function_) complete(simulator_.host_clock.all_submitted(), false);
}

}  // namespace b200sim::device
