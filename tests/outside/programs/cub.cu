// CUB's device-wide scan, radix sort and reduction. In the first two, a CTA waits for the CTAs before it.
#include <algorithm>
#include <cstdio>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <string>

#include "tests/outside/programs/device_array.cuh"

using namespace outside;

/// A CUB algorithm is called twice: first to learn how much scratch memory it needs.
template <typename Algorithm>
void run(Algorithm algorithm) {
  size_t bytes = 0;
  require_success(algorithm(nullptr, bytes), "sizing the scratch memory");
  const DeviceArray<char> scratch(bytes);
  require_success(algorithm(scratch.data(), bytes), "the launch");
}

int main(int argc, char** argv) {
  const std::string name = argc == 3 ? argv[1] : "";
  if (name != "scan" && name != "sort" && name != "reduce") {
    std::printf("usage: %s scan|sort|reduce COUNT\n", argv[0]);
    return kWrong;
  }
  const int count = std::stoi(argv[2]);
  std::vector<uint32_t> keys = random_keys(count);
  const DeviceArray<uint32_t> in(keys);
  const DeviceArray<uint32_t> out(name == "reduce" ? 1 : count);

  if (name == "scan") {
    run([&](void* scratch, size_t& bytes) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, in.data(), out.data(), count);
    });
    std::partial_sum(keys.begin(), keys.end(), keys.begin());
  } else if (name == "sort") {
    run([&](void* scratch, size_t& bytes) {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, in.data(), out.data(), count);
    });
    std::sort(keys.begin(), keys.end());
  } else {
    run([&](void* scratch, size_t& bytes) {
      return cub::DeviceReduce::Sum(scratch, bytes, in.data(), out.data(), count);
    });
    keys = {std::accumulate(keys.begin(), keys.end(), 0U)};
  }
  return judge_exactly(out.to_host(), keys);
}
