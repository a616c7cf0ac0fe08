// Allocating and freeing memory of every kind.
#include <fmt/core.h>

#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/reporter.hpp"

namespace b200sim::runtime {
namespace {

using Origin = machine::GlobalMemory::Origin;

const machine::GlobalMemory::Allocation* allocation_at(const void* pointer) {
  return device().memory.find(reinterpret_cast<uint64_t>(pointer));
}

cudaError_t allocate(void** pointer, size_t bytes, Origin origin) {
  return device_call([&] {
    give(pointer, nullptr);
    if (bytes == 0) return;
    *pointer = device().memory.allocate(bytes, origin);
    require(*pointer != nullptr, cudaErrorMemoryAllocation);
    device().allocations.insert(*pointer);
  });
}

const char* allocating_call(Origin origin) {
  switch (origin) {
    case Origin::device: return "cudaMalloc";
    case Origin::managed: return "cudaMallocManaged";
    case Origin::pinned_host: return "cudaMallocHost";
    case Origin::registered_host: return "cudaHostRegister";
    default: return "a variable's declaration";
  }
}

/// Why `call`, which frees memory of this origin, cannot free the pointer; empty if it can.
std::string free_problem(const void* pointer, Origin origin) {
  const auto address = reinterpret_cast<uint64_t>(pointer);
  const auto* allocation = allocation_at(pointer);
  if (allocation == nullptr) return device().memory.describe_stray(address, 1);
  if (allocation->address != address) {
    return fmt::format("{} bytes into {}", address - allocation->address, allocation->name);
  }
  if (allocation->origin == origin || (origin == Origin::device && allocation->origin == Origin::managed)) return {};
  return fmt::format("to {}, which came from {}", allocation->name, allocating_call(allocation->origin));
}

cudaError_t release(const char* call, void* pointer, Origin origin) {
  return device_call([&] {
    if (pointer == nullptr) return;
    if (const std::string problem = free_problem(pointer, origin); !problem.empty()) {
      reporter().refuse_call({.code = Code::invalid_free,
                              .message = fmt::format("{} was given a pointer that it cannot free", call),
                              .notes = {"it points " + problem},
                              .advice = {fmt::format("free each pointer from {} once", allocating_call(origin))},
                              .facts = {{"call", call}}});
    }
    device().memory.release(pointer);
    device().allocations.erase(pointer);
  });
}

cudaError_t outside_capture(cudaStream_t stream) {
  return device_call([&] {
    if (is_capturing(stream)) unsupported("cudaMallocAsync and cudaFreeAsync in a stream capture");
  });
}

cudaError_t accept_hint(const void* pointer) {
  return device_call([&] { require(allocation_at(pointer) != nullptr); });
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim;
using namespace b200sim::runtime;

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate(pointer, bytes, Origin::device); }
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) {
  return allocate(pointer, bytes, Origin::managed);
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return allocate(pointer, bytes, Origin::pinned_host); }
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) { return cudaMallocHost(pointer, bytes); }
cudaError_t cudaFree(void* pointer) { return release("cudaFree", pointer, Origin::device); }
cudaError_t cudaFreeHost(void* pointer) { return release("cudaFreeHost", pointer, Origin::pinned_host); }

cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  constexpr size_t kPitchAlignment = 512;
  size_t bytes = 0;
  const cudaError_t error = device_call([&] {
    give(pitch, (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment);
    require(*pitch >= width && !__builtin_mul_overflow(*pitch, height, &bytes), cudaErrorMemoryAllocation);
  });
  return error != cudaSuccess ? error : cudaMalloc(pointer, bytes);
}

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  const cudaError_t error = outside_capture(stream);
  return error != cudaSuccess ? error : cudaMalloc(pointer, bytes);
}
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  const cudaError_t error = outside_capture(stream);
  return error != cudaSuccess ? error : release("cudaFreeAsync", pointer, Origin::device);
}

// There is one pool, and it keeps nothing back.
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int ordinal) {
  return device_call([&] {
    require_device(ordinal);
    give(pool, reinterpret_cast<cudaMemPool_t>(&device().memory));
  });
}
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* pool, int ordinal) {
  return cudaDeviceGetDefaultMemPool(pool, ordinal);
}
cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t, cudaStream_t stream) {
  return cudaMallocAsync(pointer, bytes, stream);
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaDeviceSynchronize(); }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaDeviceSynchronize(); }

cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned) {
  return device_call([&] {
    require(pointer != nullptr && bytes > 0);
    require(device().memory.adopt(pointer, bytes), cudaErrorHostMemoryAlreadyRegistered);
    device().allocations.insert(pointer);
  });
}

cudaError_t cudaHostUnregister(void* pointer) {
  return device_call([&] {
    require(free_problem(pointer, Origin::registered_host).empty(), cudaErrorHostMemoryNotRegistered);
    device().memory.release(pointer);
    device().allocations.erase(pointer);
  });
}

cudaError_t cudaHostGetDevicePointer(void** on_device, void* on_host, unsigned) {
  return device_call([&] {
    require(allocation_at(on_host) != nullptr);
    give(on_device, on_host);
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return device_call([&] {
    const machine::GlobalMemory& memory = device().memory;
    if (free != nullptr) *free = memory.capacity() - memory.used();
    if (total != nullptr) *total = memory.capacity();
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return device_call([&] {
    void* address = const_cast<void*>(pointer);
    give(attributes, cudaPointerAttributes{cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, address});
    const auto* allocation = allocation_at(pointer);
    if (allocation == nullptr) return;
    switch (allocation->origin) {
      case Origin::managed: *attributes = {cudaMemoryTypeManaged, 0, address, address}; break;
      case Origin::pinned_host:
      case Origin::registered_host: *attributes = {cudaMemoryTypeHost, 0, address, address}; break;
      default: *attributes = {cudaMemoryTypeDevice, 0, address, nullptr};
    }
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t, cudaMemLocation, unsigned, cudaStream_t) {
  return accept_hint(pointer);
}
cudaError_t cudaMemAdvise(const void* pointer, size_t, cudaMemoryAdvise, cudaMemLocation) {
  return accept_hint(pointer);
}
cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void* pointer, size_t, unsigned) { return accept_hint(pointer); }
