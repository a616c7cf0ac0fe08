// The driver API's module, library, function and launch calls. A library is a module, and a kernel is a function.
#include <cstring>
#include <vector>

#include "sim/host/read_file.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/images.hpp"
#include "sim/runtime/cuda/launches.hpp"
#include "sim/runtime/fatbin.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {
namespace {

/// `bytes` bounds the image if its size is known.
void load_module(CUmodule* module, const void* image, size_t bytes, const std::string& owner) {
  require(module != nullptr && image != nullptr);
  const machine::DeviceSpec& spec = simulator().options.spec;
  const auto* text = static_cast<const char*>(image);
  if (std::strncmp(text, "\177ELF", 4) == 0) refuse_targets({}, spec, owner);
  std::vector<Bytes> containers;
  if (bytes == SIZE_MAX) {
    containers = find_fatbins(image);
  } else if (is_fatbin(image)) {
    containers.emplace_back(static_cast<const std::byte*>(image), bytes);
  }
  // The caller may free the image as soon as this returns.
  std::vector<std::string> texts;
  texts.reserve(containers.size());
  for (const Bytes container : containers) texts.push_back(decompress(choose_ptx(read_fatbin(container), spec, owner)));
  if (containers.empty()) texts.emplace_back(text, strnlen(text, bytes));
  const device::Handle handle = add_image(owner, [texts = std::move(texts)] { return texts; });
  simulator().modules[handle].modules();
  give_handle(module, handle);
}

cudaLaunchConfig_t to_runtime_config(const CUlaunchConfig& config) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "the two APIs share this layout");
  return {{config.gridDimX, config.gridDimY, config.gridDimZ},
          {config.blockDimX, config.blockDimY, config.blockDimZ},
          config.sharedMemBytes,
          config.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(config.attrs),
          config.numAttrs};
}

int64_t pick_attribute(const cudaFuncAttributes& a, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return a.maxThreadsPerBlock;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return a.sharedSizeBytes;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return a.constSizeBytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return a.localSizeBytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return a.numRegs;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return a.ptxVersion;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return a.binaryVersion;
    case CU_FUNC_ATTRIBUTE_CACHE_MODE_CA: return a.cacheModeCA;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return a.maxDynamicSharedSizeBytes;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return a.preferredShmemCarveout;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return a.clusterDimMustBeSet;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return a.requiredClusterWidth;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return a.requiredClusterHeight;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return a.requiredClusterDepth;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return a.nonPortableClusterSizeAllowed;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return a.clusterSchedulingPolicyPreference;
    default: throw CallError{cudaErrorInvalidValue};
  }
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim::runtime;

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return driver_device_call([&] {
    require(path != nullptr);
    const auto content = host::read_file(path);
    require(content.has_value(), cudaErrorFileNotFound);
    load_module(module, content->c_str(), content->size(), path);
  });
}
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return driver_device_call([&] { load_module(module, image, SIZE_MAX, "a module that the program loads"); });
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return cuModuleLoadData(module, image);
}
CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) { return cuModuleLoadData(module, image); }
CUresult cuModuleUnload(CUmodule module) {
  return driver_device_call([&] { simulator().modules.remove(handle_of(module)); });
}
CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return driver_device_call([&] { give(mode, CU_MODULE_LAZY_LOADING); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return driver_device_call([&] {
    require(name != nullptr);
    b200sim::device::Image& image = simulator().modules[handle_of(module)];
    require(image.find_kernel(name) != nullptr, cudaErrorSymbolNotFound);
    give(function, reinterpret_cast<CUfunction>(&image.function(name)));
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return driver_device_call([&] {
    require(name != nullptr);
    const auto* variable = simulator().modules[handle_of(module)].find_variable(name);
    require(variable != nullptr, cudaErrorSymbolNotFound);
    if (address != nullptr) *address = variable->address;
    if (bytes != nullptr) *bytes = variable->bytes;
  });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned, CUlibraryOption*,
                           void**, unsigned) {
  return cuModuleLoadData(reinterpret_cast<CUmodule*>(library), image);
}
CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option*, void**, unsigned, CUlibraryOption*,
                               void**, unsigned) {
  return cuModuleLoad(reinterpret_cast<CUmodule*>(library), path);
}
CUresult cuLibraryUnload(CUlibrary library) { return cuModuleUnload(reinterpret_cast<CUmodule>(library)); }
CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return driver_device_call([&] {
    simulator().modules[handle_of(library)];
    give_handle(module, handle_of(library));
  });
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return cuModuleGetFunction(reinterpret_cast<CUfunction*>(kernel), reinterpret_cast<CUmodule>(library), name);
}
CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) {
  return cuModuleGetGlobal(address, bytes, reinterpret_cast<CUmodule>(library), name);
}
CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return as_driver(cudaGetFuncBySymbol, function, kernel);
}
CUresult cuKernelGetAttribute(int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice) {
  return cuFuncGetAttribute(value, attribute, reinterpret_cast<CUfunction>(kernel));
}
CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice) {
  return cuFuncSetAttribute(reinterpret_cast<CUfunction>(kernel), attribute, value);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return driver_device_call([&] {
    cudaFuncAttributes attributes{};
    const cudaError_t error = cudaFuncGetAttributes(&attributes, function);
    require(error == cudaSuccess, error);
    give(value, pick_attribute(attributes, attribute));
  });
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return as_driver(cudaFuncSetAttribute, function, static_cast<cudaFuncAttribute>(attribute), value);
}
CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  return as_driver(cudaFuncSetCacheConfig, function, static_cast<cudaFuncCache>(preference));
}
CUresult cuFuncGetName(const char** name, CUfunction function) { return as_driver(cudaFuncGetName, name, function); }
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  return as_driver(cudaFuncGetParamInfo, function, index, offset, bytes);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* count, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return as_driver(cudaOccupancyMaxActiveBlocksPerMultiprocessor, count, function, threads, shared_bytes);
}
CUresult cuOccupancyMaxActiveClusters(int* count, CUfunction function, const CUlaunchConfig* config) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const cudaLaunchConfig_t converted = to_runtime_config(*config);
  return as_driver(cudaOccupancyMaxActiveClusters, count, function, &converted);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return driver_device_call([&] {
    require(config != nullptr);
    launch_kernel(function, to_runtime_config(*config), unpack_arguments(arguments, extra));
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream, void** arguments,
                        void** extra) {
  const CUlaunchConfig config{grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                                   CUstream stream, void** arguments) {
  return driver_call([&] {
    return cudaLaunchCooperativeKernel(static_cast<const void*>(function), {grid_x, grid_y, grid_z},
                                       {block_x, block_y, block_z}, arguments, shared_bytes, stream);
  });
}
