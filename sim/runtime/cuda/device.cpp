// The device, and the calls that select and configure it.
#include "sim/runtime/cuda/device.hpp"

#include "sim/runtime/cuda/context.hpp"
#include "sim/runtime/cuda/reporter.hpp"

namespace b200sim::runtime {

Device::Device()
    : limits{{cudaLimitStackSize, 1024}, {cudaLimitPrintfFifoSize, 8650752}, {cudaLimitMallocHeapSize, 8 << 20}} {
  reporter();  // so that a run without launches still writes its report
}

Device& device() {
  static auto& instance = *new Device;
  return instance;
}

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

cudaError_t cudaGetDeviceCount(int* count) {
  return host_call([&] { give(count, 1); });
}
cudaError_t cudaGetDevice(int* ordinal) {
  return host_call([&] { give(ordinal, 0); });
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
  return host_call([&] { give(version, kDriverVersion); });
}
cudaError_t cudaRuntimeGetVersion(int* version) { return cudaDriverGetVersion(version); }

cudaError_t cudaDeviceSynchronize() {
  return device_call([] {});
}

cudaError_t cudaDeviceReset() {
  return host_call([] {
    for (void* start : device().allocations) device().memory.release(start);
    device().allocations.clear();
    for (const auto& [key, function] : device().functions) function->reset();
    for (const auto& [key, symbol] : device().symbols) symbol.image->unload();
    device().sticky_error = cudaSuccess;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return host_call([&] { device().flags = flags; });
}
cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return host_call([&] { give(flags, device().flags); });
}
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return device_call([&] { device().limits[limit] = value; });
}
cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return device_call([&] { give(value, device().limits[limit]); });
}
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = -5;
  return cudaSuccess;
}
cudaError_t cudaDeviceCanAccessPeer(int* can, int ordinal, int peer) {
  return host_call([&] {
    require_device(ordinal | peer);
    give(can, 0);
  });
}

// Hints to caches and profilers, which change no result.
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaDeviceSynchronize(); }
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaDeviceSynchronize(); }
B200SIM_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }
B200SIM_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
