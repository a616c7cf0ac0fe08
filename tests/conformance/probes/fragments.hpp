#pragma once

#include "tests/conformance/probes/values.hpp"

namespace b200sim::conformance {

using FragmentData = std::function<Words(const std::string& type, size_t bytes, bool is_accumulator, Random& random)>;

/// Eight warps each run an `mma.sync` of shape m16n8, on registers that `data` fills.
Probe mma_sync_probe(const std::string& opcode, const std::string& data_name, const FragmentData& data);

}  // namespace b200sim::conformance
