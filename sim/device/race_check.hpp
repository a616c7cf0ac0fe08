// Races between whole pieces of work. Each piece leaves a record of the global memory that it touched, which is kept
// until the host has waited for it. New work is compared with the records that its clock does not include, so a
// program with one stream makes no comparisons, and the order in which work happened to run does not matter.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "sim/device/work.hpp"
#include "sim/machine/global_ranges.hpp"

namespace b200sim::device {

class Simulator;

using Range = machine::GlobalRange;

struct WorkRecord {
  enum class Kind : uint8_t { kernel, copy, early_copy, free };  ///< fills and library calls count as copies

  Kind kind = Kind::copy;
  std::string name;  ///< of the kernel or the call
  Origin origin;
  Stamp stamp;
  StreamClock completion;
  bool triggers = false;  ///< it executes `griddepcontrol.launch_dependents`

  std::vector<Range> reads;
  std::vector<Range> writes;        ///< by their first byte
  std::vector<uint64_t> write_end;  ///< the furthest end of the writes up to each one
  std::vector<Range> flags;         ///< the writes that another party may be waiting for
  std::vector<Range> host_ranges;   ///< the accesses to memory that the host shares
  uint64_t hash = 0;                ///< of all the ranges

  /// "`scale` on stream 2"
  std::string describe() const;
};

/// One side of a race.
struct Access {
  const WorkRecord& record;
  const Range& range;
};

class RaceCheck {
 public:
  explicit RaceCheck(Simulator& simulator) : simulator_(simulator) {}

  /// A copy, a fill, a library call or a free that has run.
  void add(const Operation& operation);
  void add(const Operation& operation, const machine::Launch& launch, const machine::LaunchResult& result);
  /// The host knows that this work has completed.
  void on_host_wait(const StreamClock& clock);

  /// Of the work that the host has not waited for, oldest first.
  const std::deque<WorkRecord>& records() const { return records_; }

 private:
  /// `at_start` is what the accesses before `griddepcontrol.wait` come after.
  void check(WorkRecord record, const StreamClock& after, const StreamClock& at_start);
  void keep(WorkRecord record);

  Simulator& simulator_;
  std::deque<WorkRecord> records_;
};

/// The lowest address in both, if there is one.
std::optional<uint64_t> first_common_byte(const Range& one, const Range& other);

}  // namespace b200sim::device
