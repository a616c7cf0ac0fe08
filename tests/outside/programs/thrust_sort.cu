// thrust::sort, which is a radix sort for plain keys and a merge sort with a comparison of the user's.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "tests/outside/programs/device_array.cuh"

struct Descending {
  __host__ __device__ bool operator()(uint32_t left, uint32_t right) const { return left > right; }
};

int main(int argc, char** argv) {
  using namespace outside;
  const std::string name = argc == 3 ? argv[1] : "";
  if (name != "radix" && name != "merge") {
    std::printf("usage: %s radix|merge COUNT\n", argv[0]);
    return kWrong;
  }
  std::vector<uint32_t> keys = random_keys(std::stoi(argv[2]));
  const DeviceArray<uint32_t> array(keys);
  uint32_t* const end = array.data() + keys.size();

  if (name == "radix") {
    thrust::sort(thrust::device, array.data(), end);
    std::sort(keys.begin(), keys.end());
  } else {
    thrust::sort(thrust::device, array.data(), end, Descending{});
    std::sort(keys.begin(), keys.end(), Descending{});
  }
  return judge_exactly(array.to_host(), keys);
}
