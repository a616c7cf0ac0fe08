// check_cases NAME broken|fixed [COPIES]: the grid is COPIES times its case's.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <map>
#include <string>

#include "tests/sim/check/cases/case.hpp"

namespace {

struct Shape {
  Case::Kernel kernel;
  unsigned warps;
  unsigned ctas;
  unsigned clusters;
};

std::map<std::string, Shape>& cases() {
  static std::map<std::string, Shape> by_name;
  return by_name;
}

CUtensorMap map_of(uint32_t* global) {
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, CUDA_VERSION, cudaEnableDefault, nullptr);
  const cuuint64_t size = kGlobalWords;
  const cuuint64_t no_stride = 0;
  const cuuint32_t box = 32;
  const cuuint32_t step = 1;
  CUtensorMap map{};
  reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, global, &size, &no_stride, &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE,
      CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

}  // namespace

Case::Case(const char* name, Kernel kernel, int warps, int ctas, int clusters) {
  cases()[name] = {kernel, static_cast<unsigned>(warps), static_cast<unsigned>(ctas), static_cast<unsigned>(clusters)};
}

int main(int argc, char** argv) {
  if (argc == 1) {
    for (const auto& [name, shape] : cases()) std::puts(name.c_str());
    return 0;
  }
  const Shape shape = cases().at(argv[1]);
  const bool fixed = argc > 2 && argv[2] == std::string("fixed");
  const unsigned clusters = shape.clusters * (argc > 3 ? std::stoul(argv[3]) : 1);

  uint32_t* global = nullptr;
  cudaMalloc(&global, kGlobalWords * sizeof(uint32_t) + sizeof(CUtensorMap));
  cudaMemset(global, 0, kGlobalWords * sizeof(uint32_t));
  const CUtensorMap map = map_of(global);
  cudaMemcpy(global + kGlobalWords, &map, sizeof map, cudaMemcpyHostToDevice);
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {shape.ctas, 1, 1}}};
  const cudaLaunchConfig_t config{
      .gridDim = clusters * shape.ctas, .blockDim = shape.warps * 32, .attrs = &cluster, .numAttrs = 1};
  const cudaError_t launched = cudaLaunchKernelEx(&config, shape.kernel, fixed, global);
  return launched == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess ? 0 : 9;
}
