#pragma once

#include "sim/device/simulator.hpp"
#include "sim/runtime/cuda/api.hpp"

namespace b200sim::runtime {

machine::Dim3 to_dim3(const auto& value) { return {value.x, value.y, value.z}; }

device::LaunchConfig read_config(const cudaLaunchConfig_t& config);
/// From the two ways in which the driver API takes them.
device::Arguments unpack_arguments(void** pointers, void** extra);

void launch_kernel(const void* function, const cudaLaunchConfig_t& config, const device::Arguments& arguments);

}  // namespace b200sim::runtime
