#include "sim/runtime/cuda/api.hpp"

namespace b200sim::runtime {
namespace {

struct ErrorText {
  int code;
  const char* text;
};

constexpr ErrorText kRuntimeErrorNames[] = {
#include "runtime_errors.inc"
};
constexpr ErrorText kDriverErrorNames[] = {
#include "driver_errors.inc"
};

/// For the errors that these libraries return. The others are described by their names.
constexpr ErrorText kErrorDescriptions[] = {
    {cudaSuccess, "no error"},
    {cudaErrorInvalidValue, "invalid argument"},
    {cudaErrorMemoryAllocation, "out of memory"},
    {cudaErrorInvalidConfiguration, "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "invalid device symbol"},
    {cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"},
    {cudaErrorInvalidDeviceFunction, "invalid device function"},
    {cudaErrorInvalidDevice, "invalid device ordinal"},
    {cudaErrorFileNotFound, "file not found"},
    {cudaErrorInvalidResourceHandle, "invalid resource handle"},
    {cudaErrorSymbolNotFound, "named symbol not found"},
    {cudaErrorIllegalAddress, "an illegal memory access was encountered"},
    {cudaErrorLaunchOutOfResources, "too many resources requested for launch"},
    {cudaErrorLaunchTimeout, "the launch timed out and was terminated"},
    {cudaErrorAssert, "device-side assert triggered"},
    {cudaErrorIllegalInstruction, "an illegal instruction was encountered"},
    {cudaErrorMisalignedAddress, "misaligned address"},
    {cudaErrorLaunchFailure, "unspecified launch failure"},
    {cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"},
    {cudaErrorInvalidClusterSize, "invalid cluster size"},
};

const char* find_text(const auto& table, int code, const char* otherwise) {
  for (const ErrorText& entry : table) {
    if (entry.code == code) return entry.text;
  }
  return otherwise;
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim::runtime;

const char* cudaGetErrorName(cudaError_t error) {
  return find_text(kRuntimeErrorNames, error, "unrecognized error code");
}
const char* cudaGetErrorString(cudaError_t error) {
  return find_text(kErrorDescriptions, error, cudaGetErrorName(error));
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = find_text(kDriverErrorNames, error, nullptr);
  return *name == nullptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  const CUresult result = cuGetErrorName(error, text);
  if (result == CUDA_SUCCESS) *text = find_text(kErrorDescriptions, error, *text);
  return result;
}
