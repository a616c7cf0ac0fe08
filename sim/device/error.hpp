#pragma once

#include "sim/diagnostics/cuda_error.hpp"

namespace b200sim::device {

using Error = diagnostics::CudaError;

/// Thrown by a call that a card would refuse.
struct Failure {
  Error error;
};

inline void require(bool condition, Error error = Error::invalid_value) {
  if (!condition) throw Failure{error};
}

}  // namespace b200sim::device
