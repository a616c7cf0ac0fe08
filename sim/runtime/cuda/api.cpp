#include "sim/runtime/cuda/api.hpp"

#include <mutex>
#include <new>
#include <utility>

#include "sim/ptx/errors.hpp"
#include "sim/runtime/cuda/context.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/reporter.hpp"

namespace b200sim::runtime {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local bool in_driver_call = false;

/// Most errors have one number in both APIs.
CUresult to_driver_error(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidConfiguration:
    case cudaErrorInvalidPitchValue:
    case cudaErrorInvalidMemcpyDirection: return CUDA_ERROR_INVALID_VALUE;
    case cudaErrorInvalidDeviceFunction: return CUDA_ERROR_INVALID_HANDLE;
    default: return static_cast<CUresult>(error);
  }
}

}  // namespace

void unsupported(const std::string& what) { throw Stop{kExitUnsupported, "b200sim does not implement " + what}; }

cudaError_t host_call(const std::function<void()>& body) {
  static auto& mutex = *new std::recursive_mutex;
  const std::scoped_lock lock(mutex);
  try {
    body();
    return cudaSuccess;
  } catch (const CallError& error) {
    if (error.code != cudaErrorNotReady) last_error = error.code;
    return error.code;
  } catch (const Stop& stop) {
    reporter().stop(stop);
  } catch (const ptx::Unsupported& error) {
    reporter().stop({kExitUnsupported, error.what()});
  } catch (const ptx::Malformed& error) {
    reporter().stop({kExitBadInput, error.what()});
  } catch (const std::bad_alloc&) {
    reporter().stop({kExitBadInput, "the host ran out of memory", "try a smaller problem, or fewer --jobs"});
  } catch (const std::exception& error) {
    reporter().stop({kExitBadInput, error.what()});
  }
}

cudaError_t device_call(const std::function<void()>& body) {
  return host_call([&] {
    require(device().sticky_error == cudaSuccess, device().sticky_error);
    if (!in_driver_call) bind_context();
    body();
  });
}

CUresult driver_call(const std::function<cudaError_t()>& body) {
  const cudaError_t earlier = last_error;
  const bool was_in_driver_call = std::exchange(in_driver_call, true);
  const cudaError_t error = body();
  in_driver_call = was_in_driver_call;
  last_error = earlier;
  return to_driver_error(error);
}

CUresult driver_device_call(const std::function<void()>& body) {
  return driver_call([&] { return device_call(body); });
}

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

cudaError_t cudaPeekAtLastError() {
  host_call([] { require(device().sticky_error == cudaSuccess, device().sticky_error); });
  return last_error;
}

cudaError_t cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(last_error, cudaSuccess);
}

/// Where the generated fallbacks lead.
extern "C" void b200sim_stop_at_call(const char* name) {
  host_call([name] { unsupported(std::string("the CUDA function ") + name); });
}

/// For a host that loads this library itself: the error findings so far, repeats included.
B200SIM_EXPORT uint64_t b200simErrorCount() {
  uint64_t count = 0;
  host_call([&] { count = reporter().error_count(); });
  return count;
}
