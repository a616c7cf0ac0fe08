// Streams, events, stream capture and graph replay.
#include "sim/runtime/cuda/streams.hpp"

#include <chrono>
#include <utility>

#include "sim/runtime/cuda/device.hpp"

namespace b200sim::runtime {
namespace {

Stream& find_stream(cudaStream_t handle) {
  const bool is_default = handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread;
  return is_default ? device().default_stream : device().streams[handle];
}

/// Waiting for captured work, which has not run, is an error that also spoils the capture.
void forbid_capture(const std::weak_ptr<Capture>& member, cudaError_t error) {
  if (const auto capture = member.lock()) {
    capture->invalidated = true;
    throw CallError{error};
  }
}

/// What an event records: the model's time under --timing, and otherwise the host's.
double event_clock() {
  if (device().settings.timing) return device().estimated_seconds;
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void submit(cudaStream_t stream, Work work) {
  const auto capture = find_stream(stream).capture.lock();
  if (!capture) {
    work();
    return;
  }
  require(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
  capture->graph.nodes.push_back(std::move(work));
}

bool is_capturing(cudaStream_t stream) { return !find_stream(stream).capture.expired(); }

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  return device_call([&] { device().streams.create(stream, {flags, priority}); });
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return cudaStreamCreateWithPriority(stream, flags, 0);
}
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return device_call([&] { device().streams.destroy(stream); });
}
cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return device_call([&] { give(flags, find_stream(stream).flags); });
}
cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return device_call([&] { give(priority, find_stream(stream).priority); });
}
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return device_call([&] { give(id, reinterpret_cast<uintptr_t>(&find_stream(stream))); });
}
cudaError_t cudaStreamGetDevice(cudaStream_t, int* ordinal) { return cudaGetDevice(ordinal); }

/// Every stream attribute is a hint.
cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID, const cudaStreamAttrValue*) {
  return device_call([&] { find_stream(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return device_call([&] { forbid_capture(find_stream(stream).capture, cudaErrorStreamCaptureUnsupported); });
}
cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return device_call([&] {
    Stream& waiter = find_stream(stream);
    if (const auto capture = device().events[event].capture.lock()) {
      require(waiter.capture.expired() || waiter.capture.lock() == capture, cudaErrorStreamCaptureMerge);
      waiter.capture = capture;
    }
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return device_call([&] {
    require(function != nullptr);
    submit(stream, [=] { function(data); });
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned) {
  return device_call([&] {
    require(callback != nullptr);
    forbid_capture(find_stream(stream).capture, cudaErrorStreamCaptureUnsupported);
    callback(stream, cudaSuccess, data);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return device_call([&] { device().events.create(event, {flags}); });
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, 0); }
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return device_call([&] { device().events.destroy(event); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return device_call([&] {
    // In a capture, an ordinary record only marks a dependency.
    const bool marks_dependency = is_capturing(stream) && flags != cudaEventRecordExternal;
    device().events[event].capture = marks_dependency ? find_stream(stream).capture : std::weak_ptr<Capture>{};
    if (!marks_dependency) submit(stream, [event] { device().events[event].seconds = event_clock(); });
  });
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return device_call([&] { forbid_capture(device().events[event].capture, cudaErrorCapturedEvent); });
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return device_call([&] {
    const auto seconds = [](cudaEvent_t handle) {
      const Event& event = device().events[handle];
      require(event.seconds && !(event.flags & cudaEventDisableTiming), cudaErrorInvalidResourceHandle);
      return *event.seconds;
    };
    give(milliseconds, 1000 * (seconds(end) - seconds(start)));
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return device_call([&] {
    static uint64_t captures = 0;
    require(stream != nullptr && stream != cudaStreamLegacy, cudaErrorStreamCaptureUnsupported);
    require(!is_capturing(stream), cudaErrorIllegalState);
    Stream& origin = find_stream(stream);
    origin.capture = origin.begun = std::make_shared<Capture>(Capture{.id = ++captures});
  });
}

B200SIM_EXPORT cudaError_t cudaStreamBeginCapture_ptsz(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return cudaStreamBeginCapture(stream == nullptr ? cudaStreamPerThread : stream, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return device_call([&] {
    require(is_capturing(stream), cudaErrorIllegalState);
    const auto capture = std::exchange(find_stream(stream).begun, nullptr);
    require(capture != nullptr, cudaErrorStreamCaptureUnmatched);
    give(graph, nullptr);
    require(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
    device().graphs.create(graph, std::move(capture->graph));
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** dependencies,
                                     const cudaGraphEdgeData**, size_t*) {
  return device_call([&] {
    const auto capture = find_stream(stream).capture.lock();
    give(status, cudaStreamCaptureStatusNone);
    if (!capture) return;
    if (graph != nullptr || dependencies != nullptr) unsupported("access to a graph while it is being captured");
    *status = capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    if (id != nullptr) *id = capture->id;
  });
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  return host_call([&] {
    require(mode != nullptr);
    std::swap(*mode, current);
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph, unsigned long long) {
  return device_call([&] { device().graphs.create(instance, device().graphs[graph]); });
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* instance, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(instance, graph, flags);
}
cudaError_t cudaGraphUpload(cudaGraphExec_t instance, cudaStream_t) {
  return device_call([&] { device().graphs[instance]; });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return device_call([&] {
    for (const Work& node : device().graphs[instance].nodes) {
      if (device().sticky_error == cudaSuccess) submit(stream, node);
    }
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return device_call([&] {
    if (nodes != nullptr) unsupported("handles to the nodes of a graph");
    give(count, device().graphs[graph].nodes.size());
  });
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return device_call([&] { device().graphs.destroy(graph); });
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return device_call([&] { device().graphs.destroy(instance); });
}
