// Stands in for PyTorch's caching allocator, which packs tensors together and so hides overruns. What programs may
// rely on stays true: no call waits for the device, a freed tensor is intact until another is made, and the tensors
// that are made during a capture outlive it.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "sim/diagnostics/frames.hpp"
#include "sim/runtime/cuda/call_site.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/python_api.hpp"

namespace b200sim::runtime {
namespace {

class TensorAllocator {
 public:
  void* allocate(size_t bytes, device::Handle stream);
  void free(void* start, size_t bytes);

  B200simTensorBytes counts{};

 private:
  std::string next_name();
  void release_freed();

  std::vector<void*> freed_;
  std::set<void*> in_graphs_;
  uint64_t made_ = 0;
  uint64_t released_ = 0;
  device::StreamClock long_ago_;
};

std::string TensorAllocator::next_name() {
  std::string name = fmt::format("tensor {}", ++made_);
  if (const device::CallSite site = script_site(); site[0] != nullptr) {
    name += fmt::format(" (made at {})", diagnostics::short_position(locate(site).front()));
  }
  return name;
}

void TensorAllocator::release_freed() {
  if (simulator().executor.has_work()) return;  // it may still use them
  for (void* start : std::exchange(freed_, {})) {
    // An address may be used again after its quarantine. By then the race check must have forgotten the old tensor.
    if (++released_ % (device::Memory::kQuarantinedAllocations / 2) == 0) {
      simulator().executor.wait(std::exchange(long_ago_, simulator().host_clock.all_submitted()));
    }
    simulator().memory.release(start);
  }
}

void* TensorAllocator::allocate(size_t bytes, device::Handle stream) {
  if (bytes == 0) return nullptr;
  device::Streams& streams = simulator().streams;
  if (simulator().executor.fault() == device::Error::none) release_freed();

  const device::CaptureMode mode = streams.exchange_capture_mode(device::CaptureMode::relaxed);
  void* start = nullptr;
  simulator().host_guard.hold_open();
  try {
    start = simulator().memory.allocate(bytes, device::MemoryKind::device, next_name());
  } catch (const device::Failure&) {
    throw Stop{kExitBadInput, fmt::format("the device has no room for a tensor of {} bytes", bytes)};
  }
  // NaN in every floating-point format that has one. The rest of a huge tensor is left for the host not to back.
  constexpr size_t kMostPoisonedBytes = 256 << 20;
  std::memset(start, 0xFF, std::min(bytes, kMostPoisonedBytes));
  simulator().host_guard.let_close();
  streams.exchange_capture_mode(mode);

  if (streams[stream].capture) in_graphs_.insert(start);
  counts.peak = std::max(counts.peak, counts.current += bytes);
  return start;
}

void TensorAllocator::free(void* start, size_t bytes) {
  if (start == nullptr) return;
  counts.current -= bytes;
  if (in_graphs_.erase(start) == 0 && !simulator().streams.is_any_captured()) freed_.push_back(start);
}

TensorAllocator& tensor_allocator() {
  static auto& instance = *new TensorAllocator;
  return instance;
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim::runtime;

void* b200simAllocateTensor(size_t bytes, int, cudaStream_t stream) {
  void* start = nullptr;
  host_call([&] { start = tensor_allocator().allocate(bytes, stream_of(stream)); });
  return start;
}

void b200simFreeTensor(void* start, size_t bytes, int, cudaStream_t) {
  host_call([&] { tensor_allocator().free(start, bytes); });
}

void b200simTensorBytes(B200simTensorBytes* counts, bool reset_peak) {
  host_call([&] {
    B200simTensorBytes& own = tensor_allocator().counts;
    if (reset_peak) own.peak = own.current;
    *counts = own;
  });
}
