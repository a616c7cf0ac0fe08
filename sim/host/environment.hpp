#pragma once

#include <cstdlib>
#include <string>

namespace b200sim::host {

/// Empty if the variable is not set.
inline std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace b200sim::host
