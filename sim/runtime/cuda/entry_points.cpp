// Finding driver functions by name.
#include <dlfcn.h>

#include <string_view>

#include "sim/runtime/cuda/api.hpp"
#include "sim/runtime/cuda/images.hpp"
#include "sim/runtime/cuda/loaded_file.hpp"
#include "sim/runtime/runtime_functions.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {
namespace {

/// The CUDA version from which callers expect this revision of a function. Only recent changes are listed; for the
/// rest, every toolkit that knows these cards expects the newest.
int first_version_of(std::string_view name) {
  if (name == "cuCtxGetDevice_v2" || name == "cuCtxSynchronize_v2") return 13000;
  if (name == "cuCtxCreate_v4" || name == "cuStreamGetCtx_v2") return 12050;
  if (name == "cuStreamGetCaptureInfo_v3" || name == "cuGraphAddDependencies_v2") return 12030;
  if (name == "cuGetProcAddress_v2" || name.starts_with("cuTensorMap")) return 12000;
  return name == "cuCtxCreate_v3" ? 11040 : 0;
}

struct EntryPoint {
  void* function = nullptr;
  CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
};

EntryPoint find_entry_point(const char* name, int version, bool per_thread_stream) {
  static void* const library = dlopen(file_holding(&kDriverVersion).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  EntryPoint found;
  if (!std::string_view(name).starts_with("cu") || std::string_view(name).starts_with("cuda")) return found;
  for (const char* suffix : {"_v4", "_v3", "_v2", ""}) {
    const std::string revision = std::string(name) + suffix;
    void* function = dlsym(library, revision.c_str());
    if (function == nullptr) continue;
    found.status = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    if (version < first_version_of(revision)) continue;
    for (const char* variant : {"_ptsz", "_ptds"}) {
      if (void* own = per_thread_stream ? dlsym(library, (revision + variant).c_str()) : nullptr) function = own;
    }
    return {function, CU_GET_PROC_ADDRESS_SUCCESS};
  }
  return found;
}

/// How the id begins of a private table of the driver that NVIDIA's compilers ask for, but do without.
constexpr std::string_view kCompilerTable = "\xDA\x91\x51\xD3";

void refuse_private_table(const void* caller) {
  host_call([&] {
    throw Stop{kExitUnsupported, file_holding(caller) + " needs private functions of NVIDIA's driver",
               "profilers that use CUPTI, such as torch.profiler and Proton, do not work in the simulator\n"
               "for an estimate of each launch's time, use --timing"};
  });
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim::runtime;

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr || version > kDriverVersion) return CUDA_ERROR_INVALID_VALUE;
  const EntryPoint found = find_entry_point(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
  *function = found.function;
  if (status != nullptr) *status = found.status;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags, cudaDriverEntryPointQueryResult* status) {
  return device_call([&] {
    require(name != nullptr && version <= kDriverVersion);
    const bool per_thread =
        flags == cudaEnableDefault ? uses_per_thread_stream() : flags == cudaEnablePerThreadDefaultStream;
    const EntryPoint found = find_entry_point(name, version, per_thread);
    store_result(function, found.function);
    if (status != nullptr) store_result(status, found.status);  // the two APIs number these alike
  });
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}

/// A runtime that is refused its tables fails every call, and a program that ignores those errors computes nonsense.
CUresult cuGetExportTable(const void**, const CUuuid* table) {
  const std::string_view id = table != nullptr ? std::string_view(table->bytes, sizeof table->bytes) : "";
  const auto is_asked_for = [&](std::string_view start) { return id.starts_with(start); };
  if (std::ranges::any_of(kRuntimeTables, is_asked_for)) refuse_static_runtime(__builtin_return_address(0));
  if (!is_asked_for(kCompilerTable)) refuse_private_table(__builtin_return_address(0));
  return CUDA_ERROR_NOT_SUPPORTED;
}
