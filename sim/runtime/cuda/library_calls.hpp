// What the stand-in cuBLAS needs of the stand-in runtime, which holds the device.
#pragma once

#include "sim/device/work.hpp"
#include "sim/runtime/cuda/api.hpp"

B200SIM_EXPORT cudaError_t b200simSubmitLibraryCall(cudaStream_t stream, const b200sim::device::LibraryCall* call);
/// Ends the run with exit status 3.
B200SIM_EXPORT __attribute__((noreturn)) void b200simUnsupported(const char* what);
