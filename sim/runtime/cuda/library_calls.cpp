#include "sim/runtime/cuda/library_calls.hpp"

#include <cstdlib>

#include "sim/runtime/cuda/device.hpp"

using namespace b200sim::runtime;

cudaError_t b200simSubmitLibraryCall(cudaStream_t stream, const b200sim::device::LibraryCall* call) {
  return device_call([&] {
    simulator().memory.check(*call);
    simulator().streams.submit(stream_of(stream), *call);
  });
}

void b200simUnsupported(const char* what) {
  host_call([what] { unsupported(what); });
  std::abort();
}
