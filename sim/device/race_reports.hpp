// The wording of races between launches, streams and the host.
#pragma once

#include "sim/device/race_check.hpp"
#include "sim/diagnostics/finding.hpp"

namespace b200sim::device {

/// An access by the host program's own code.
struct HostAccess {
  uint64_t address = 0;
  bool is_write = false;
  CallSite site{};
  bool is_exact = true;  ///< false if `site` is only the CUDA call at which a changed byte was noticed
};

diagnostics::Finding report_stream_race(Simulator& simulator, const Access& earlier, const Access& later,
                                        uint64_t address);
/// `later` is a dependent launch's, before its `griddepcontrol.wait`.
diagnostics::Finding report_early_access(Simulator& simulator, const Access& earlier, const Access& later,
                                         uint64_t address, diagnostics::Level level);
diagnostics::Finding report_host_race(Simulator& simulator, const Access& in_flight, const HostAccess& host);
/// To memory that only the device may touch, or that has been freed.
diagnostics::Finding report_host_access(Simulator& simulator, const HostAccess& host);

}  // namespace b200sim::device
