// Prints the figures behind the H100's timing table. It needs the card: the simulator has no clock to read.
#include "tests/benchmarks/micro/micro.cuh"

namespace micro {
namespace {

__global__ void empty() {}

void measure_launches() {
  check(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, kLargeShared));
  const auto launch = [](int count, int waves) {
    return microseconds([=] {
      for (int i = 0; i < count; ++i) empty<<<waves * sm_count(), 384, kLargeShared>>>();
    });
  };
  launch(100, 1);
  report("launch: one empty kernel between events", launch(1, 1), "us");
  report("launch: each of 200 in a row", launch(200, 1) / 200, "us");
  report("launch: each further wave of empty CTAs", (launch(1, 1001) - launch(1, 1)) / 1000, "us");
}

}  // namespace
}  // namespace micro

int main() {
  cudaDeviceProp device{};
  micro::check(cudaGetDeviceProperties(&device, 0));
  std::printf("%s, %d SMs\n", device.name, device.multiProcessorCount);
  micro::measure_scalar();
  micro::measure_memory();
  micro::measure_launches();
  micro::measure_barriers();
  micro::measure_wgmma();
  micro::measure_tma();
}
