#pragma once

#include <array>
#include <chrono>
#include <vector>

#include "sim/diagnostics/finding.hpp"
#include "sim/machine/launch.hpp"

namespace b200sim::device {

/// A place in the host program: return addresses, innermost first. It is cheap to take and costly to locate.
using CallSite = std::array<const void*, 3>;

/// The simulator's link to whoever drives it.
class Listener {
 public:
  virtual ~Listener() = default;

  /// A finding about a call, or about several pieces of work together. A launch's own come with its result.
  virtual void on_finding(const diagnostics::Finding&) = 0;
  /// A chance to set the launch's callbacks.
  virtual void on_launch_begin(machine::Launch&) {}
  /// Also for a launch that was refused.
  virtual void on_launch_end(const machine::Launch&, const machine::LaunchResult&) = 0;

  virtual CallSite current_call() { return {}; }
  /// The source lines of a call site, innermost first; none if they are unknown.
  virtual std::vector<diagnostics::Location> locate(const CallSite&) { return {}; }

  /// The caller has waited this long for a kernel that only another host thread could release. False calls it a
  /// deadlock.
  virtual bool may_be_released(bool /*polls_host_memory*/, std::chrono::steady_clock::duration) { return false; }
  /// Called during a long wait, at a point where other threads may use the simulator.
  virtual void let_other_threads_run() {}
};

}  // namespace b200sim::device
