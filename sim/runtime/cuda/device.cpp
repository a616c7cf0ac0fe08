// The device, and the calls that select and configure it.
#include "sim/runtime/cuda/device.hpp"

#include <cstdlib>
#include <map>
#include <optional>

#include "sim/debug/checkpoint.hpp"
#include "sim/diagnostics/triage.hpp"
#include "sim/host/environment.hpp"
#include "sim/runtime/cuda/call_site.hpp"
#include "sim/runtime/cuda/context.hpp"
#include "sim/runtime/cuda/host_faults.hpp"
#include "sim/runtime/cuda/process_report.hpp"
#include "sim/runtime/cuda/tools.hpp"
#include "sim/runtime/report/terminal.hpp"

namespace b200sim::runtime {
namespace {

/// How long a wait gives the program's other threads to release a kernel, before it calls it a deadlock.
constexpr std::chrono::seconds kPatience{5};

thread_local const void* launch_site = nullptr;

std::optional<debug::Checkpoints> checkpoints_for_debugger() {
  const std::string socket = host::environment_variable(debug::kSocketVariable);
  if (socket.empty()) return std::nullopt;
  return debug::Checkpoints(socket, [] {
    Settings only_checks = settings();
    only_checks.timing = only_checks.counters = false;
    only_checks.trace.clear();
    return make_tools(only_checks);
  });
}

/// Connects the simulator to this process: its reports, its terminal, its stack and its threads.
class ProcessListener : public device::Listener {
 public:
  void on_finding(const diagnostics::Finding& finding) override { process_report().add(finding); }
  void on_launch_begin(machine::Launch& launch) override {
    if (checkpoints_) checkpoints_->begin_launch(launch);
    process_report().watch(launch.options);
    bar_.emplace(launch.kernel->display_name);
    launch.options.progress = [this](double share) {
      if (bar_) bar_->update(share);
    };
  }
  void on_launch_end(const machine::Launch& launch, const machine::LaunchResult& result) override {
    bar_.reset();
    process_report().add(launch, result);
    if (checkpoints_) checkpoints_->end_launch(launch, result, triage(result.findings, settings().policy()).shown);
  }

  device::CallSite current_call() override {
    return launch_site != nullptr ? device::CallSite{launch_site} : current_call_site();
  }
  std::vector<diagnostics::Location> locate(const device::CallSite& site) override { return runtime::locate(site); }

  bool may_be_released(bool polls_host_memory, std::chrono::steady_clock::duration waited) override {
    return (polls_host_memory || calling_threads() > 1) && waited < kPatience;
  }
  void let_other_threads_run() override { yield_to_other_calls(); }

 private:
  std::optional<ProgressBar> bar_;
  std::optional<debug::Checkpoints> checkpoints_ = checkpoints_for_debugger();
};

device::Simulator* make_simulator() {
  const Settings& chosen = settings();
  device::Options options{.spec = chosen.device_spec(),
                          .make_tools = [] { return make_tools(settings()); },
                          .check_races = !chosen.no_check,
                          .protect_pages = !chosen.no_check,
                          .estimated_time = chosen.timing,
                          .check_values = !chosen.no_check};
  options.run.seed = chosen.seed;
  options.run.jobs = chosen.jobs;
  options.run.instruction_limit = chosen.max_instructions;
  options.run.exact_mma = chosen.exact_mma;
  process_report();  // so that a run without launches still writes its report, and does so after the handler below
  std::atexit([] {
    host_call([] {
      simulator().executor.drain();
      simulator().values.on_exit();
    });
  });
  if (options.protect_pages) catch_host_faults();
  return new device::Simulator(std::move(options), *new ProcessListener);
}

/// The limits that nothing in the simulator depends on.
size_t& other_limit(cudaLimit limit) {
  static auto& limits = *new std::map<int, size_t>{{cudaLimitPrintfFifoSize, 8650752}};
  return limits[limit];
}

size_t get_limit(cudaLimit limit) {
  if (limit == cudaLimitStackSize) return simulator().stack_limit;
  return limit == cudaLimitMallocHeapSize ? simulator().memory.global.heap_limit() : other_limit(limit);
}

void set_limit(cudaLimit limit, size_t value) {
  if (limit == cudaLimitStackSize) {
    require(value <= ptx::kMaxLocalBytes);
    simulator().stack_limit = value;
  } else if (limit == cudaLimitMallocHeapSize) {
    require(simulator().memory.global.set_heap_limit(value));
  } else {
    other_limit(limit) = value;
  }
}

unsigned device_flags = 0;

}  // namespace

const Settings& settings() {
  static const auto& instance = *new Settings(Settings::from_environment());
  return instance;
}

device::Simulator& simulator() {
  static auto& instance = *make_simulator();
  return instance;
}

void set_launch_site(const void* return_address) { launch_site = return_address; }

device::Handle stream_of(cudaStream_t stream) {
  if (stream != nullptr) return handle_of(stream);
  return uses_per_thread_stream() ? device::kPerThreadStream : device::kLegacyStream;
}

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

cudaError_t cudaGetDeviceCount(int* count) {
  return host_call([&] { store_result(count, 1); });
}
cudaError_t cudaGetDevice(int* ordinal) {
  return host_call([&] { store_result(ordinal, 0); });
}
cudaError_t cudaSetDevice(int ordinal) {
  return host_call([&] {
    require_device(ordinal);
    bind_context();
  });
}
cudaError_t cudaInitDevice(int ordinal, unsigned, unsigned) { return cudaSetDevice(ordinal); }
cudaError_t cudaChooseDevice(int* ordinal, const cudaDeviceProp*) { return cudaGetDevice(ordinal); }
cudaError_t cudaDriverGetVersion(int* version) {
  return host_call([&] { store_result(version, kDriverVersion); });
}
cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

cudaError_t cudaDeviceSynchronize() {
  return device_call([] { simulator().streams.synchronize_device(); });
}
cudaError_t cudaDeviceReset() {
  return host_call([] { simulator().reset(); });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return host_call([&] { device_flags = flags; });
}
cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return host_call([&] { store_result(flags, device_flags); });
}
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return device_call([&] { set_limit(limit, value); });
}
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return device_call([&] { store_result(value, get_limit(limit)); });
}
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = -5;
  return cudaSuccess;
}
cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return host_call([&] {
    require_device(ordinal | peer);
    store_result(can, 0);
  });
}

// Hints to caches and profilers, which change no result.
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return accept_hint(); }
cudaError_t cudaCtxResetPersistingL2Cache() { return accept_hint(); }
B200SIM_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }
B200SIM_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
