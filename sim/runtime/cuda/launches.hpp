#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "sim/machine/finding.hpp"
#include "sim/runtime/cuda/api.hpp"

namespace b200sim::runtime {

/// A pointer to each argument, or all of them in one buffer, as the driver API allows.
struct Arguments {
  void** pointers = nullptr;
  std::span<const std::byte> buffer = {};
};

void launch_kernel(const void* function, const cudaLaunchConfig_t& config, Arguments arguments);

/// The configuration's cluster attribute, if it has one.
std::optional<machine::Dim3> requested_cluster(const cudaLaunchConfig_t& config);

}  // namespace b200sim::runtime
