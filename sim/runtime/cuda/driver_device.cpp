// The driver API's device and context calls. Every context is the runtime's one context.
#include <algorithm>
#include <cstdio>
#include <utility>

#include "sim/runtime/cuda/context.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/process_report.hpp"

namespace b200sim::runtime {
namespace {

char context_identity;
/// Every context is the same, so a count stands for the thread's stack of them.
thread_local uint32_t context_depth = 0;

CUcontext the_context() { return reinterpret_cast<CUcontext>(&context_identity); }

CUresult query_device(CUdevice ordinal, const std::function<void(const cudaDeviceProp&)>& answer) {
  return driver_call([&] {
    cudaDeviceProp properties{};
    const cudaError_t error = cudaGetDeviceProperties(&properties, ordinal);
    return error != cudaSuccess ? error : host_call([&] { answer(properties); });
  });
}

CUresult check_context(CUcontext context) {
  return context == the_context() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

}  // namespace

void bind_context() { context_depth = std::max(context_depth, 1U); }

void require_context(const char* call) {
  if (context_depth > 0) return;
  process_report().refuse_call(
      {.code = Code::no_context,
       .message = std::string(call) + " is called on a thread that has no current CUDA context",
       .advice = {"call cudaSetDevice or cuCtxSetCurrent on this thread first"},
       .facts = {{"call", call}}});
}

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

CUresult cuInit(unsigned flags) {
  return query_device(0, [&](const cudaDeviceProp&) { require(flags == 0); });
}
CUresult cuDriverGetVersion(int* version) { return as_driver(cudaDriverGetVersion, version); }
CUresult cuDeviceGetCount(int* count) { return as_driver(cudaGetDeviceCount, count); }
CUresult cuDeviceGet(CUdevice* handle, int ordinal) {
  return query_device(ordinal, [&](const cudaDeviceProp&) { store_result(handle, ordinal); });
}
CUresult cuDeviceGetName(char* name, int length, CUdevice ordinal) {
  return query_device(ordinal, [&](const cudaDeviceProp& properties) {
    require(name != nullptr && length > 0);
    std::snprintf(name, length, "%s", properties.name);
  });
}
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice ordinal) {
  return query_device(ordinal, [&](const cudaDeviceProp& properties) { store_result(uuid, properties.uuid); });
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice ordinal) {
  return query_device(ordinal,
                      [&](const cudaDeviceProp& properties) { store_result(bytes, properties.totalGlobalMem); });
}
CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice ordinal) {
  return query_device(ordinal, [&](const cudaDeviceProp& properties) {
    store_result(major, properties.major);
    store_result(minor, properties.minor);
  });
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  return as_driver(cudaDeviceGetAttribute, value, static_cast<cudaDeviceAttr>(attribute), ordinal);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice ordinal) {
  return query_device(ordinal, [&](const cudaDeviceProp&) { store_result(context, the_context()); });
}
CUresult cuDevicePrimaryCtxRelease(CUdevice ordinal) {
  return query_device(ordinal, [](const cudaDeviceProp&) {});
}
CUresult cuDevicePrimaryCtxReset(CUdevice) { return as_driver(cudaDeviceReset); }
CUresult cuDevicePrimaryCtxSetFlags(CUdevice, unsigned flags) { return as_driver(cudaSetDeviceFlags, flags); }
CUresult cuDevicePrimaryCtxGetState(CUdevice ordinal, unsigned* flags, int* active) {
  return query_device(ordinal, [&](const cudaDeviceProp&) {
    require(cudaGetDeviceFlags(flags) == cudaSuccess);
    store_result(active, 1);
  });
}

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice ordinal) {
  const CUresult result = cuDevicePrimaryCtxRetain(context, ordinal);
  return result != CUDA_SUCCESS ? result : cuCtxPushCurrent(*context);
}
B200SIM_EXPORT CUresult cuCtxCreate_v2(CUcontext* context, unsigned flags, CUdevice ordinal) {
  return cuCtxCreate(context, nullptr, flags, ordinal);
}
CUresult cuCtxDestroy(CUcontext context) {
  cuCtxPopCurrent(nullptr);
  return check_context(context);
}
CUresult cuCtxPushCurrent(CUcontext context) {
  if (check_context(context) == CUDA_SUCCESS) ++context_depth;
  return check_context(context);
}
CUresult cuCtxPopCurrent(CUcontext* context) {
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (context != nullptr) *context = the_context();
  --context_depth;
  return CUDA_SUCCESS;
}
CUresult cuCtxSetCurrent(CUcontext context) {
  cuCtxPopCurrent(nullptr);
  return context == nullptr ? CUDA_SUCCESS : cuCtxPushCurrent(context);
}
CUresult cuCtxGetCurrent(CUcontext* context) {
  return query_device(
      0, [&](const cudaDeviceProp&) { store_result(context, context_depth == 0 ? nullptr : the_context()); });
}
CUresult cuCtxGetDevice(CUdevice* ordinal) { return as_driver(cudaGetDevice, ordinal); }
CUresult cuCtxGetDevice_v2(CUdevice* ordinal, CUcontext) { return cuCtxGetDevice(ordinal); }
CUresult cuCtxSynchronize() { return as_driver(cudaDeviceSynchronize); }
CUresult cuCtxSynchronize_v2(CUcontext) { return cuCtxSynchronize(); }
CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return as_driver(cudaDeviceGetStreamPriorityRange, least, greatest);
}
CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return as_driver(cudaDeviceSetLimit, static_cast<cudaLimit>(limit), value);
}
CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return as_driver(cudaDeviceGetLimit, value, static_cast<cudaLimit>(limit));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return driver_device_call([&] {
    simulator().streams[stream_of(stream)];
    store_result(context, the_context());
  });
}
CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green_context) {
  if (green_context != nullptr) *green_context = nullptr;
  CUcontext unwanted = nullptr;
  return cuStreamGetCtx(stream, context != nullptr ? context : &unwanted);
}

// The driver's log explains failed calls. b200sim does that in its findings, so the log stays empty.
CUresult cuLogsRegisterCallback(CUlogsCallback callback, void*, CUlogsCallbackHandle* handle) {
  if (handle != nullptr) *handle = reinterpret_cast<CUlogsCallbackHandle>(callback);
  return callback != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLogsUnregisterCallback(CUlogsCallbackHandle) { return CUDA_SUCCESS; }
CUresult cuLogsCurrent(CUlogIterator* iterator, unsigned) {
  return driver_call([&] { return host_call([&] { store_result(iterator, 0); }); });
}
CUresult cuLogsDumpToMemory(CUlogIterator*, char* text, size_t* bytes, unsigned) {
  if (text == nullptr || bytes == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (std::exchange(*bytes, 0) != 0) *text = '\0';
  return CUDA_SUCCESS;
}
