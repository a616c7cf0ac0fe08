#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "sim/machine/observer.hpp"
#include "sim/runtime/cuda/api.hpp"
#include "sim/runtime/cuda/images.hpp"
#include "sim/runtime/cuda/streams.hpp"
#include "sim/runtime/settings.hpp"

namespace b200sim::runtime {

/// Owns the objects behind one kind of CUDA handle, and tells a live handle from a stale one.
template <typename T>
class Handles {
 public:
  template <typename Handle>
  T& create(Handle* handle, T value = {}) {
    require(handle != nullptr);
    auto object = std::make_unique<T>(std::move(value));
    T* address = object.get();
    *handle = reinterpret_cast<Handle>(address);
    return *(objects_[address] = std::move(object));
  }
  T& operator[](const void* handle) const {
    const auto found = objects_.find(handle);
    require(found != objects_.end(), cudaErrorInvalidResourceHandle);
    return *found->second;
  }
  void destroy(const void* handle) { require(objects_.erase(handle) == 1, cudaErrorInvalidResourceHandle); }

 private:
  std::map<const void*, std::unique_ptr<T>> objects_;
};

/// The one simulated card of this process, and its one context.
struct Device {
  Device();

  Settings settings = Settings::from_environment();
  machine::DeviceSpec spec = settings.device_spec();
  machine::GlobalMemory memory{spec.memory_bytes};
  std::set<void*> allocations;                                       ///< the program's own, which a reset frees
  std::optional<std::vector<std::unique_ptr<machine::Tool>>> tools;  ///< made at the first launch

  Handles<Image> images;
  std::map<const void*, Function*> functions;  ///< by handle, and by the address of the host stub
  std::map<const void*, Symbol> symbols;       ///< by the address of the host's shadow variable

  Stream default_stream;
  Handles<Stream> streams;
  Handles<Event> events;
  Handles<Graph> graphs;

  cudaError_t sticky_error = cudaSuccess;
  double estimated_seconds = 0;         ///< of all launches so far
  bool has_uncomputed_results = false;  ///< a launch was sampled
  unsigned flags = 0;
  std::map<int, size_t> limits;
};

/// Made on first use and never destroyed. Use it only inside host_call or device_call.
Device& device();

}  // namespace b200sim::runtime
