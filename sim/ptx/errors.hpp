#pragma once

#include <stdexcept>

namespace b200sim::ptx {

/// The input is not valid PTX. The message names the line.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The input may be valid, but b200sim does not implement it. The message names the feature and the line.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace b200sim::ptx
