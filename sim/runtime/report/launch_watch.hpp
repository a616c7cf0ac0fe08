// A launch may run for minutes, or for ever. The user should not have to wait for its end to learn anything.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "sim/diagnostics/finding_list.hpp"

namespace b200sim::runtime {

/// Passes on the findings of a launch that is taking long. A short one ends first, and its report is then whole.
class EarlyFindings {
 public:
  /// `show` is called on another thread, with all the findings so far.
  explicit EarlyFindings(std::function<void(const diagnostics::FindingList&)> show) : show_(std::move(show)) {}

  void add(const diagnostics::Finding& finding);
  /// Forgets them. After this returns, `show` is not running.
  void clear();

 private:
  void show_now_and_then(const std::stop_token& stop);

  std::function<void(const diagnostics::FindingList&)> show_;
  std::mutex mutex_;
  diagnostics::FindingList findings_;
  bool has_news_ = false;
  std::condition_variable_any stopped_;
  std::jthread thread_;
};

/// While one lives, Ctrl-C and SIGTERM only set a flag, so that the launch can say where its warps are.
class CaughtInterrupts {
 public:
  CaughtInterrupts();
  /// Puts the program's handlers back.
  ~CaughtInterrupts();
  CaughtInterrupts(const CaughtInterrupts&) = delete;
  CaughtInterrupts& operator=(const CaughtInterrupts&) = delete;

  static const std::atomic<bool>& flag();
  /// If a signal was caught, ends the process with it.
  static void die_if_caught();
};

}  // namespace b200sim::runtime
