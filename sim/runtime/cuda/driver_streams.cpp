// The driver API's stream, event and graph calls. The two APIs share their handles and most of their enumerations.
#include "sim/runtime/cuda/device.hpp"

namespace b200sim::runtime {
namespace {

/// For a pointer to one of the types that both APIs declare alike.
template <typename Runtime, typename Driver>
Runtime* same_as(Driver* pointer) {
  static_assert(sizeof(Runtime) == sizeof(Driver));
  return reinterpret_cast<Runtime*>(pointer);
}

CUresult with_kernel(const CUDA_KERNEL_NODE_PARAMS* p,
                     const std::function<cudaError_t(const cudaKernelNodeParams*)>& call) {
  if (p == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaKernelNodeParams converted{p->func != nullptr ? static_cast<void*>(p->func) : p->kern,
                                       {p->gridDimX, p->gridDimY, p->gridDimZ},
                                       {p->blockDimX, p->blockDimY, p->blockDimZ},
                                       p->sharedMemBytes,
                                       p->kernelParams,
                                       p->extra};
  return as_driver(call, &converted);
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim::runtime;

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return as_driver(cudaStreamCreateWithFlags, stream, flags);
}
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return as_driver(cudaStreamCreateWithPriority, stream, flags, priority);
}
CUresult cuStreamDestroy(CUstream stream) { return as_driver(cudaStreamDestroy, stream); }
CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) { return as_driver(cudaStreamGetFlags, stream, flags); }
CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return as_driver(cudaStreamGetPriority, stream, priority);
}
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) { return as_driver(cudaStreamGetId, stream, id); }
CUresult cuStreamSynchronize(CUstream stream) { return as_driver(cudaStreamSynchronize, stream); }
CUresult cuStreamQuery(CUstream stream) { return as_driver(cudaStreamQuery, stream); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return as_driver(cudaStreamWaitEvent, stream, event, flags);
}
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return as_driver(cudaLaunchHostFunc, stream, function, data);
}

CUresult cuEventCreate(CUevent* event, unsigned flags) { return as_driver(cudaEventCreateWithFlags, event, flags); }
CUresult cuEventDestroy(CUevent event) { return as_driver(cudaEventDestroy, event); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return as_driver(cudaEventRecord, event, stream); }
CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return as_driver(cudaEventRecordWithFlags, event, stream, flags);
}
CUresult cuEventSynchronize(CUevent event) { return as_driver(cudaEventSynchronize, event); }
CUresult cuEventQuery(CUevent event) { return as_driver(cudaEventQuery, event); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return as_driver(cudaEventElapsedTime, milliseconds, start, end);
}
#undef cuEventElapsedTime  // before CUDA 13, the name had no suffix
B200SIM_EXPORT CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return as_driver(cudaStreamBeginCapture, stream, static_cast<cudaStreamCaptureMode>(mode));
}
CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) { return as_driver(cudaStreamEndCapture, stream, graph); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return as_driver(cudaStreamIsCapturing, stream, same_as<cudaStreamCaptureStatus>(status));
}
CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph* graph,
                                const CUgraphNode** dependencies, const CUgraphEdgeData** edges, size_t* count) {
  return as_driver(cudaStreamGetCaptureInfo, stream, same_as<cudaStreamCaptureStatus>(status),
                   same_as<unsigned long long>(id), graph, dependencies,
                   reinterpret_cast<const cudaGraphEdgeData**>(edges), count);
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return as_driver(cudaThreadExchangeStreamCaptureMode, same_as<cudaStreamCaptureMode>(mode));
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) { return as_driver(cudaGraphCreate, graph, flags); }
CUresult cuGraphDestroy(CUgraph graph) { return as_driver(cudaGraphDestroy, graph); }
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return as_driver(cudaGraphGetNodes, graph, nodes, count);
}
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return as_driver(cudaGraphNodeGetType, node, same_as<cudaGraphNodeType>(type));
}
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* data, size_t count) {
  return as_driver(cudaGraphAddDependencies, graph, from, to, same_as<const cudaGraphEdgeData>(data), count);
}
CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
  return as_driver(cudaGraphAddEmptyNode, node, graph, after, count);
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return with_kernel(parameters, [&](const auto* p) { return cudaGraphAddKernelNode(node, graph, after, count, p); });
}
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return with_kernel(parameters, [&](const auto* p) { return cudaGraphKernelNodeSetParams(node, p); });
}
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec instance, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* parameters) {
  return with_kernel(parameters, [&](const auto* p) { return cudaGraphExecKernelNodeSetParams(instance, node, p); });
}
CUresult cuGraphInstantiate(CUgraphExec* instance, CUgraph graph, unsigned long long flags) {
  return as_driver(cudaGraphInstantiate, instance, graph, flags);
}
CUresult cuGraphUpload(CUgraphExec instance, CUstream stream) { return as_driver(cudaGraphUpload, instance, stream); }
CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) { return as_driver(cudaGraphLaunch, instance, stream); }
CUresult cuGraphExecUpdate(CUgraphExec instance, CUgraph graph, CUgraphExecUpdateResultInfo* result) {
  return as_driver(cudaGraphExecUpdate, instance, graph, same_as<cudaGraphExecUpdateResultInfo>(result));
}
CUresult cuGraphExecDestroy(CUgraphExec instance) { return as_driver(cudaGraphExecDestroy, instance); }
