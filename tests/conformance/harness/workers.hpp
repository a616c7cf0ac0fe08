// A kernel that faults ruins its process, so probes run in a worker process that is replaced when one does.
#pragma once

#include "tests/conformance/harness/recording.hpp"

namespace b200sim::conformance {

/// Fills in the device and the outcomes. The caller must not have used CUDA. Throws if there is no usable device.
Recording run_in_workers(const Probes& probes);

}  // namespace b200sim::conformance
