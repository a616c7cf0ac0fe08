#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace b200sim::machine {

/// Host threads that last for a launch, which may need them for thousands of short rounds.
class WorkerPool {
 public:
  /// `jobs` counts the caller's own thread; 0 for one a core. The others start when there is work for them.
  explicit WorkerPool(uint32_t jobs);

  uint32_t jobs() const { return jobs_; }
  /// Calls `task(0)` to `task(count - 1)`, and returns when all have. Passes on an exception from any of them.
  void for_each(size_t count, const std::function<void(size_t)>& task);

 private:
  void help(const std::stop_token& stop);
  void run_tasks(std::unique_lock<std::mutex>& lock);

  const uint32_t jobs_;
  std::mutex mutex_;
  std::condition_variable_any has_tasks_;
  std::condition_variable all_done_;
  const std::function<void(size_t)>* task_ = nullptr;
  size_t count_ = 0;
  size_t taken_ = 0;
  size_t done_ = 0;
  std::exception_ptr exception_;
  std::vector<std::jthread> helpers_;  ///< last, so that they stop before the rest goes
};

}  // namespace b200sim::machine
