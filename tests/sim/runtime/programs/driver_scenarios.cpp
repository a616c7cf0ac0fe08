// Uses of the driver API that check their own results.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <array>
#include <thread>

#include "tests/sim/runtime/programs/scenario.hpp"

namespace {

/// Runs `sum(result, 40)` from the PTX file that the variable MODULE names, with each way of passing arguments.
void module_from_file() {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoad(&module, std::getenv("MODULE")));
  CHECK(cuModuleGetFunction(&function, module, "absent") == CUDA_ERROR_NOT_FOUND);
  OK(cudaGetLastError());
  OK(cuModuleGetFunction(&function, module, "sum"));

  struct {
    CUdeviceptr result;
    int amount;
  } arguments{0, 40};
  size_t bytes = sizeof arguments;
  void* pointers[] = {&arguments.result, &arguments.amount};
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                   CU_LAUNCH_PARAM_END};
  OK(cuMemAlloc(&arguments.result, sizeof(int)));
  OK(cuMemsetD32(arguments.result, 1000, 1));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));

  int result = 0;  // through the other API, which shares the device
  OK(cudaMemcpy(&result, reinterpret_cast<void*>(arguments.result), sizeof result, cudaMemcpyDeviceToHost));
  std::printf("%d\n", result);
  OK(cuModuleUnload(module));
  CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr) == CUDA_ERROR_INVALID_HANDLE);
}

void* entry_point(const char* name) {
  void* function = nullptr;
  OK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  return function;
}

void entry_points() {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  OK(reinterpret_cast<decltype(&cuMemAlloc)>(entry_point("cuMemAlloc"))(&address, 24));
  OK(cuMemGetAddressRange(nullptr, &bytes, address + 8));
  CHECK(bytes == 24 && entry_point("cuNoSuchFunction") == nullptr);
}

void* new_tensor() {
  void* base = nullptr;
  OK(cudaMalloc(&base, 128 * 256));
  return base;
}

CUresult encode_map(cuuint32_t box_columns, void* base = new_tensor()) {
  CUtensorMap map;
  const cuuint64_t dims[] = {128, 128};
  const cuuint64_t strides[] = {256};
  const cuuint32_t box[] = {box_columns, 64};
  const cuuint32_t steps[] = {1, 1};
  return cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, base, dims, strides, box, steps,
                                CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

void tensor_map_on_new_thread() {
  std::thread([base = new_tensor()] {
    CHECK(encode_map(64, base) == CUDA_ERROR_INVALID_CONTEXT);
    OK(cudaSetDevice(0));
    OK(encode_map(64, base));
  }).join();
}

/// Calls what a program built with CUDA 12 is linked to. The offsets are those of CUDA 12.9's headers.
void cuda_12() {
  void* library = dlopen("libcudart.so.12", RTLD_LAZY | RTLD_NOLOAD);
  CHECK(library != nullptr);
  std::array<int, 300> words{};
  const auto call = [&](const char* name, auto argument) {
    words.fill(-1);
    void* function = dlvsym(library, name, "libcudart.so.12");
    OK(reinterpret_cast<int (*)(void*, decltype(argument))>(function)(words.data(), argument));
  };
  call("cudaGetDeviceProperties_v2", 0);
  CHECK(words[348 / 4] == 1965000 && words[388 / 4] == 148 && words[612 / 4] == 7680);  // clock, SMs, bus width
  CHECK(words[688 / 4] == 1 && words[772 / 4] == 1 && words[1032 / 4] == -1);  // cooperative launch, clusters, the end
  call("cudaPointerGetAttributes", new_tensor());
  CHECK(words[0] == cudaMemoryTypeDevice && words[24 / 4] == -1);
}

}  // namespace

Scenarios driver_scenarios() {
  return {{"module_from_file", module_from_file},
          {"entry_points", entry_points},
          {"cuda_12", cuda_12},
          {"tensor_map", [] { OK(encode_map(64)); }},
          {"tensor_map_on_new_thread", tensor_map_on_new_thread},
          {"wide_tensor_map", [] { CHECK(encode_map(128) == CUDA_ERROR_INVALID_VALUE); }}};
}
