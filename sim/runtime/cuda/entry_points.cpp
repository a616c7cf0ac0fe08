// Finding driver functions by name.
#include <dlfcn.h>

#include <string_view>

#include "sim/runtime/cuda/api.hpp"
#include "sim/runtime/cuda/images.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {
namespace {

/// Whether a caller written for this CUDA version expects that revision of a function. Only recent changes of
/// signature are listed; for the rest, every toolkit that knows these cards expects the newest.
bool is_expected(std::string_view name, int version) {
  if (name == "cuCtxGetDevice_v2" || name == "cuCtxSynchronize_v2") return version >= 13000;
  if (name == "cuCtxCreate_v4") return version >= 12050;
  if (name == "cuCtxCreate_v3") return version >= 11040;
  return name != "cuGetProcAddress_v2" || version >= 12000;
}

void* find_entry_point(const char* name, int version) {
  static void* const library = dlopen(file_holding(&kDriverVersion).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!std::string_view(name).starts_with("cu") || std::string_view(name).starts_with("cuda")) return nullptr;
  for (const char* suffix : {"_v4", "_v3", "_v2", ""}) {
    const std::string revision = std::string(name) + suffix;
    void* function = is_expected(revision, version) ? dlsym(library, revision.c_str()) : nullptr;
    if (function != nullptr) return function;
  }
  return nullptr;
}

/// Only NVIDIA's own runtime asks for the driver's private tables.
void refuse_static_runtime(const void* caller) {
  const std::string file = file_holding(caller);
  host_call([&] {
    throw Stop{kExitBadInput, file + " is linked with the static CUDA runtime, which b200sim cannot stand in for",
               "link it with `nvcc -cudart shared`; in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared\n"
               "NVIDIA's prebuilt libraries, such as cuBLAS, cannot be simulated"};
  });
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim::runtime;

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t,
                          CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *function = find_entry_point(name, version);
  if (status != nullptr) *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version, unsigned long long,
                                             cudaDriverEntryPointQueryResult* status) {
  return device_call([&] {
    require(name != nullptr);
    give(function, find_entry_point(name, version));
    if (status != nullptr) *status = *function ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}

CUresult cuGetExportTable(const void**, const CUuuid*) {
  refuse_static_runtime(__builtin_return_address(0));
  return CUDA_ERROR_NOT_SUPPORTED;
}
