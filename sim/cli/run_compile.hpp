#pragma once

#include <string>
#include <vector>

#include "sim/machine/device_spec.hpp"

namespace b200sim::cli {

/// The command that builds a .cu file into a program for the simulator. Throws runtime::Stop without the file or nvcc.
std::vector<std::string> nvcc_command(const std::string& source, const std::string& program,
                                      const machine::DeviceSpec& device, const std::vector<std::string>& flags);

}  // namespace b200sim::cli
