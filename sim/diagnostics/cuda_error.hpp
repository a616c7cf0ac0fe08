#pragma once

#include <cstdint>

namespace b200sim::diagnostics {

/// What a card returns when a call fails or a kernel is stopped. The numbers are cudaError_t's.
enum class CudaError : uint16_t {
  none = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_pitch = 12,
  invalid_symbol = 13,
  invalid_function = 98,
  device_uninitialized = 201,
  invalid_handle = 400,
  illegal_state = 401,
  not_ready = 600,
  illegal_address = 700,
  launch_out_of_resources = 701,
  launch_timeout = 702,
  assertion_failed = 710,
  already_registered = 712,
  not_registered = 713,
  illegal_instruction = 715,
  misaligned_address = 716,
  launch_failure = 719,
  cooperative_launch_too_large = 720,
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
  invalid_cluster_size = 912,
};

}  // namespace b200sim::diagnostics
