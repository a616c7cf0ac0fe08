#pragma once

#include <cstdint>

namespace b200sim::device {

/// Why a call fails. The numbers are cudaError_t's; diagnostics::CudaError has more of them.
enum class Error : uint16_t {
  none = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_pitch = 12,
  invalid_symbol = 13,
  invalid_function = 98,
  invalid_handle = 400,
  illegal_state = 401,
  not_ready = 600,
  already_registered = 712,
  not_registered = 713,
  not_permitted = 800,
  capture_unsupported = 900,
  capture_invalidated = 901,
  capture_merge = 902,
  capture_unmatched = 903,
  capture_unjoined = 904,
  capture_isolation = 905,
  capture_implicit = 906,
  captured_event = 907,
  capture_wrong_thread = 908,
};

/// Thrown by a call that a card would refuse.
struct Failure {
  Error error;
};

inline void require(bool condition, Error error = Error::invalid_value) {
  if (!condition) throw Failure{error};
}

}  // namespace b200sim::device
