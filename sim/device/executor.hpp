// Runs submitted work as early as its dependencies allow, which is nearly always at once, in the caller's thread.
// Work stays queued only behind a kernel that waits for the host or for another stream.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "sim/device/error.hpp"
#include "sim/device/work.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::device {

class Simulator;

using Tools = std::vector<std::unique_ptr<machine::Tool>>;

class Executor {
 public:
  explicit Executor(Simulator& simulator);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  void add(Operation operation);
  /// Runs what can run, but gives a kernel that spins only a turn. True if one is still spinning.
  bool advance();
  bool has_work() const { return !queues_.empty(); }

  /// The host waits for this work, which is then before all that it does next. A kernel that nothing can release is
  /// reported as a deadlock. Fails if a kernel has faulted.
  void wait(const StreamClock& clock, bool only_query = false);
  void wait_for_all();
  /// The same, but never fails.
  void drain();
  /// Runs this work to its end, without the host having waited for it. False if it is only a query, and the work has
  /// not completed.
  bool run_through(const StreamClock& clock, bool only_query = false);

  Error fault() const { return fault_; }
  void forget_fault() { fault_ = Error::none; }
  bool is_in_host_function() const { return is_in_host_function_; }
  /// Whether a launch was sampled.
  bool has_uncomputed_results() const { return has_uncomputed_results_; }

 private:
  struct RunningKernel;
  struct Queue {
    std::deque<Operation> operations;
    std::unique_ptr<RunningKernel> running;  ///< the first one, if it is a kernel that has started
  };
  enum class Progress : uint8_t { none, some, finished };

  bool is_queued(const StreamClock& clock) const;
  std::vector<Timeline> ready_queues() const;
  Progress take_turn(const Timeline& timeline);
  Operation pop(const Timeline& timeline);
  void perform(const Operation& operation);
  std::unique_ptr<RunningKernel> start(const KernelLaunch& kernel);
  void finish_kernel(const Timeline& timeline);
  /// False if it is only a query, and the work has not completed.
  bool complete(const StreamClock& clock, bool only_query);
  bool waits_for_host_memory() const;
  bool keeps_querying_in_vain();

  Simulator& simulator_;
  std::map<Timeline, Queue> queues_;
  std::vector<Tools> idle_tools_;
  Error fault_ = Error::none;
  uint64_t started_kernels_ = 0;
  uint32_t vain_queries_ = 0;  ///< since any work was added or made progress
  std::chrono::steady_clock::time_point first_vain_query_;
  Time estimated_time_;  ///< of all launches so far
  bool has_uncomputed_results_ = false;
  bool is_in_host_function_ = false;
};

}  // namespace b200sim::device
