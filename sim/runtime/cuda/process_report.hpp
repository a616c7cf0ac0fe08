#pragma once

#include <sys/types.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/machine/launch.hpp"
#include "sim/runtime/cuda/api.hpp"
#include "sim/runtime/report/journal.hpp"
#include "sim/runtime/report/launch_watch.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {

using diagnostics::Code;
using diagnostics::Level;

/// Tells the user, on stderr, and the journal what happens in this process.
class ProcessReport {
 public:
  ProcessReport();

  void add(const machine::Finding& finding);
  /// For a finding about the CUDA call in progress, which the program then sees fail with its code's error.
  [[noreturn]] void refuse_call(machine::Finding finding);
  /// Before a launch begins, so that a long one reports as it goes and can be interrupted.
  void watch(machine::RunOptions& options);
  void add(const machine::Launch& launch, const machine::LaunchResult& result);
  [[noreturn]] void stop(const Stop& stop);
  void note(const std::string& text) { record(note_record(text)); }

  uint64_t error_count() const { return error_count_; }
  /// The reports of the errors since the last call, whether or not they repeat earlier ones.
  std::string take_errors();

 private:
  void add(const diagnostics::FindingList& findings);
  /// Prints the finding, unless it repeats one that this process has printed.
  void show(diagnostics::Finding finding, Fate fate);
  void show_early(const diagnostics::FindingList& findings);
  void show_positions(const machine::Launch& launch, const machine::LaunchResult& result);
  const diagnostics::Policy& policy();
  void record(const std::string& line);
  /// Stops the run if a record was lost. This comes after the findings have been shown.
  void require_journal() const;
  /// Does what `b200sim run` would do at the end, for a process that runs without it.
  void close();

  std::string journal_path_;
  std::string own_journal_;  ///< when there is no path
  std::string journal_failure_;
  pid_t process_;
  std::optional<diagnostics::Policy> policy_;  ///< read on first use, where a bad one can stop the run
  diagnostics::FindingList findings_;
  diagnostics::FindingList untaken_errors_;
  std::set<std::string> summaries_;
  uint64_t error_count_ = 0;

  std::recursive_mutex mutex_;  ///< early findings are shown by another thread
  EarlyFindings early_{[this](const diagnostics::FindingList& findings) { show_early(findings); }};
  std::optional<CaughtInterrupts> interrupts_;
  uint32_t running_launches_ = 0;
};

/// Never destroyed: programs call CUDA from their static destructors.
ProcessReport& process_report();

}  // namespace b200sim::runtime
