// check_cases NAME broken|fixed [CLUSTERS]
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
};

std::map<std::string, Shape>& cases() {
  static std::map<std::string, Shape> by_name;
  return by_name;
}

}  // namespace

Case::Case(const char* name, Kernel kernel, int warps, int ctas) {
  cases()[name] = {kernel, static_cast<unsigned>(warps), static_cast<unsigned>(ctas)};
}

int main(int argc, char** argv) {
  if (argc == 1) {
    for (const auto& [name, shape] : cases()) std::puts(name.c_str());
    return 0;
  }
  const Shape shape = cases().at(argv[1]);
  const bool fixed = argc > 2 && argv[2] == std::string("fixed");
  const unsigned clusters = argc > 3 ? std::stoul(argv[3]) : 1;

  uint32_t* global = nullptr;
  cudaMalloc(&global, kGlobalWords * sizeof(uint32_t));
  cudaMemset(global, 0, kGlobalWords * sizeof(uint32_t));
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {shape.ctas, 1, 1}}};
  const cudaLaunchConfig_t config{
      .gridDim = clusters * shape.ctas, .blockDim = shape.warps * 32, .attrs = &cluster, .numAttrs = 1};
  const cudaError_t launched = cudaLaunchKernelEx(&config, shape.kernel, fixed, global);
  return launched == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess ? 0 : 9;
}
