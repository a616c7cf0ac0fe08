#include "sim/runtime/cuda/api.hpp"

#include <chrono>
#include <mutex>
#include <new>
#include <thread>
#include <utility>

#include "sim/ptx/errors.hpp"
#include "sim/runtime/cuda/context.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/process_report.hpp"

namespace b200sim::runtime {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
thread_local bool in_driver_call = false;
thread_local bool per_thread_stream = false;
thread_local uint32_t call_depth = 0;
thread_local bool has_called = false;
uint32_t threads_seen = 0;

/// Never destroyed: programs call CUDA from their static destructors.
std::mutex& call_mutex() {
  static auto& mutex = *new std::mutex;
  return mutex;
}

/// Calls nest, and only the outermost takes the lock.
class CallScope {
 public:
  CallScope() {
    if (call_depth++ == 0) call_mutex().lock();
    if (!std::exchange(has_called, true)) ++threads_seen;
  }
  ~CallScope() {
    if (--call_depth != 0) return;
    per_thread_stream = false;
    call_mutex().unlock();
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
};

cudaError_t fail_with(cudaError_t error) {
  if (error != cudaErrorNotReady) last_error = error;
  return error;
}

/// A suspended kernel must notice the host's stores, and answer, even while the program makes no calls.
void keep_kernels_running() {
  static bool has_thread = false;
  if (!simulator().executor.has_work() || std::exchange(has_thread, true)) return;
  std::thread([] {
    has_called = true;
    for (bool has_work = true; has_work;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      host_call([&] {
        has_thread = has_work = simulator().executor.has_work();
        simulator().executor.advance();
      });
    }
  }).detach();
}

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

bool uses_per_thread_stream() { return per_thread_stream; }
uint32_t calling_threads() { return threads_seen; }

void yield_to_other_calls() {
  call_mutex().unlock();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
  call_mutex().lock();
}

cudaError_t host_call(const std::function<void()>& body) {
  const CallScope scope;
  try {
    body();
    return cudaSuccess;
  } catch (const CallError& error) {
    return fail_with(error.code);
  } catch (const device::Failure& failure) {
    return fail_with(static_cast<cudaError_t>(failure.error));
  } catch (const Stop& stop) {
    process_report().stop(stop);
  } catch (const ptx::Unsupported& error) {
    process_report().stop({kExitUnsupported, error.what()});
  } catch (const ptx::Malformed& error) {
    process_report().stop({kExitBadInput, error.what()});
  } catch (const std::bad_alloc&) {
    process_report().stop({kExitBadInput, "the host ran out of memory", "try a smaller problem, or fewer --jobs"});
  } catch (const std::exception& error) {
    process_report().stop({kExitBadInput, error.what()});
  }
}

cudaError_t device_call(const std::function<void()>& body) {
  return host_call([&] {
    simulator().require_usable();
    if (!in_driver_call) bind_context();
    body();
    keep_kernels_running();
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
  host_call([] {
    const b200sim::device::Error fault = simulator().executor.fault();
    b200sim::device::require(fault == b200sim::device::Error::none, fault);
  });
  return last_error;
}

cudaError_t cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(last_error, cudaSuccess);
}

// Where the generated fallbacks lead.
extern "C" void b200sim_use_per_thread_stream() { per_thread_stream = true; }
extern "C" void b200sim_stop_at_call(const char* name) {
  host_call([name] { unsupported(std::string("the CUDA function ") + name); });
}

/// For a host that loads this library itself: the error findings so far, repeats included.
B200SIM_EXPORT uint64_t b200simErrorCount() {
  uint64_t count = 0;
  host_call([&] { count = process_report().error_count(); });
  return count;
}
