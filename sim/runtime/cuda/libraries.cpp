// Device code that a program loads itself, through either API. A library is a module, and a kernel is a function.
#include <algorithm>
#include <cstring>
#include <vector>

#include "sim/host/elf.hpp"
#include "sim/host/files.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/images.hpp"
#include "sim/runtime/device_code.hpp"

namespace b200sim::runtime {
namespace {

constexpr size_t kUnknownSize = SIZE_MAX;

std::vector<machine::ModuleCode> code_at(const char* image, size_t bytes, const std::string& owner) {
  const machine::DeviceSpec& spec = simulator().options.spec;
  const bool is_bounded = bytes != kUnknownSize;
  if (host::is_elf({image, strnlen(image, 4)})) {
    return {code_of_cubin(is_bounded ? std::string_view(image, bytes) : host::elf_file_at(image), spec, owner)};
  }
  std::vector<Bytes> containers;
  if (!is_bounded) {
    containers = find_fatbins(image);
  } else if (is_fatbin(image)) {
    containers.push_back(std::as_bytes(std::span(image, bytes)));
  }
  if (!containers.empty()) return code_of_fatbins(containers, spec, owner);
  return {{std::string(image, strnlen(image, bytes))}};
}

void load_library(cudaLibrary_t* library, const void* image, size_t bytes, const std::string& owner) {
  require(library != nullptr && image != nullptr);
  // The caller may free the image as soon as this returns.
  const device::Handle handle =
      add_image(owner, [code = code_at(static_cast<const char*>(image), bytes, owner)] { return code; });
  simulator().modules[handle].modules();
  give_handle(library, handle);
}

device::Handles<std::string>& link_texts() {
  static auto& texts = *new device::Handles<std::string>;
  return texts;
}

/// The PTX of each file, one after another, which is all that a module needs to link them.
std::string& link_text(CUlinkState state) { return link_texts()[handle_of(state)]; }

void add_to_link(CUlinkState state, CUjitInputType type, const char* image, size_t bytes, const std::string& owner) {
  require(image != nullptr);
  if (type != CU_JIT_INPUT_PTX && type != CU_JIT_INPUT_CUBIN && type != CU_JIT_INPUT_FATBINARY)
    unsupported("linking host objects, libraries or NVVM with cuLinkAddData or cuLinkAddFile");
  for (const machine::ModuleCode& code : code_at(image, bytes, owner)) link_text(state) += code.ptx + '\n';
}

device::Image& library_image(cudaLibrary_t library) { return simulator().modules[handle_of(library)]; }

CUlibrary as_library(CUmodule module) { return reinterpret_cast<CUlibrary>(module); }
CUlibrary* as_library(CUmodule* module) { return reinterpret_cast<CUlibrary*>(module); }

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim::runtime;

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* image, cudaJitOption*, void**, unsigned,
                                cudaLibraryOption*, void**, unsigned) {
  return device_call([&] { load_library(library, image, kUnknownSize, "a module that the program loads"); });
}
cudaError_t cudaLibraryLoadFromFile(cudaLibrary_t* library, const char* path, cudaJitOption*, void**, unsigned,
                                    cudaLibraryOption*, void**, unsigned) {
  return device_call([&] {
    require(path != nullptr);
    const auto content = b200sim::host::read_file(path);
    require(content.has_value(), cudaErrorFileNotFound);
    load_library(library, content->c_str(), content->size(), path);
  });
}
cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return device_call([&] { simulator().modules.remove(handle_of(library)); });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  return device_call([&] {
    require(name != nullptr);
    b200sim::device::Image& image = library_image(library);
    require(image.find_kernel(name) != nullptr, cudaErrorSymbolNotFound);
    store_result(kernel, reinterpret_cast<cudaKernel_t>(&image.function(name)));
  });
}
cudaError_t cudaLibraryGetKernelCount(unsigned* count, cudaLibrary_t library) {
  return device_call([&] { store_result(count, library_image(library).functions().size()); });
}
cudaError_t cudaLibraryEnumerateKernels(cudaKernel_t* kernels, unsigned most, cudaLibrary_t library) {
  return device_call([&] {
    require(kernels != nullptr || most == 0);
    const std::vector<b200sim::device::Function*> functions = library_image(library).functions();
    for (size_t index = 0; index < std::min<size_t>(most, functions.size()); ++index) {
      kernels[index] = reinterpret_cast<cudaKernel_t>(functions[index]);
    }
  });
}

cudaError_t cudaLibraryGetGlobal(void** address, size_t* bytes, cudaLibrary_t library, const char* name) {
  return device_call([&] {
    require(name != nullptr);
    const auto* variable = library_image(library).find_variable(name);
    require(variable != nullptr, cudaErrorSymbolNotFound);
    if (address != nullptr) *address = reinterpret_cast<void*>(variable->address);
    if (bytes != nullptr) *bytes = variable->bytes;
  });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned, CUlibraryOption*,
                           void**, unsigned) {
  return as_driver(cudaLibraryLoadData, library, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
}
CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option*, void**, unsigned, CUlibraryOption*,
                               void**, unsigned) {
  return as_driver(cudaLibraryLoadFromFile, library, path, nullptr, nullptr, 0, nullptr, nullptr, 0);
}
CUresult cuLibraryUnload(CUlibrary library) { return as_driver(cudaLibraryUnload, library); }
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return as_driver(cudaLibraryGetKernel, kernel, library, name);
}
CUresult cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  return as_driver(cudaLibraryGetKernelCount, count, library);
}
CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned most, CUlibrary library) {
  return as_driver(cudaLibraryEnumerateKernels, kernels, most, library);
}
CUresult cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) {
  return as_driver(cudaLibraryGetGlobal, reinterpret_cast<void**>(address), bytes, library, name);
}
CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return driver_device_call([&] {
    library_image(library);
    give_handle(module, handle_of(library));
  });
}
CUresult cuKernelGetLibrary(CUlibrary* library, CUkernel kernel) {
  return driver_device_call([&] {
    b200sim::device::Modules& modules = simulator().modules;
    give_handle(library, modules.handle_of(*modules.function(kernel).image));
  });
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return cuLibraryLoadFromFile(as_library(module), path, nullptr, nullptr, 0, nullptr, nullptr, 0);
}
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return cuLibraryLoadData(as_library(module), image, nullptr, nullptr, 0, nullptr, nullptr, 0);
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return cuModuleLoadData(module, image);
}
CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) { return cuModuleLoadData(module, image); }
CUresult cuModuleUnload(CUmodule module) { return cuLibraryUnload(as_library(module)); }
CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return driver_device_call([&] { store_result(mode, CU_MODULE_LAZY_LOADING); });
}
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return cuLibraryGetKernel(reinterpret_cast<CUkernel*>(function), as_library(module), name);
}
CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  return cuLibraryGetKernelCount(count, as_library(module));
}
CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned most, CUmodule module) {
  return cuLibraryEnumerateKernels(reinterpret_cast<CUkernel*>(functions), most, as_library(module));
}
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  return cuLibraryGetGlobal(address, bytes, as_library(module), name);
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return cuKernelGetLibrary(as_library(module), reinterpret_cast<CUkernel>(function));
}

CUresult cuLinkCreate(unsigned count, CUjit_option* options, void** values, CUlinkState* state) {
  return driver_device_call([&] {
    require(count == 0 || (options != nullptr && values != nullptr));
    // Nothing is compiled, so the logs are empty and it takes no time.
    for (unsigned index = 0; index < count; ++index) {
      const bool is_log = options[index] == CU_JIT_INFO_LOG_BUFFER || options[index] == CU_JIT_ERROR_LOG_BUFFER;
      if (is_log && values[index] != nullptr) *static_cast<char*>(values[index]) = '\0';
      if (options[index] == CU_JIT_WALL_TIME) values[index] = nullptr;
    }
    give_handle(state, link_texts().create());
  });
}
CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t bytes, const char* name, unsigned,
                       CUjit_option*, void**) {
  return driver_device_call([&] {
    add_to_link(state, type, static_cast<const char*>(data), bytes,
                name != nullptr ? name : "code that the program links");
  });
}
CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char* path, unsigned, CUjit_option*, void**) {
  return driver_device_call([&] {
    require(path != nullptr);
    const auto content = b200sim::host::read_file(path);
    require(content.has_value(), cudaErrorFileNotFound);
    add_to_link(state, type, content->c_str(), content->size(), path);
  });
}
CUresult cuLinkComplete(CUlinkState state, void** image, size_t* bytes) {
  return driver_device_call([&] {
    store_result(image, link_text(state).data());
    if (bytes != nullptr) *bytes = link_text(state).size() + 1;
  });
}
CUresult cuLinkDestroy(CUlinkState state) {
  return driver_device_call([&] { link_texts().destroy(handle_of(state)); });
}
