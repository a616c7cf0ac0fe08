#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/device/handles.hpp"

namespace b200sim::runtime {

/// Gives the simulator device code, as the PTX of each of its modules. `owner` names it in messages.
device::Handle add_image(const std::string& owner, std::function<std::vector<std::string>()> texts);

/// The executable or shared library that holds this address.
std::string file_holding(const void* address);

}  // namespace b200sim::runtime
