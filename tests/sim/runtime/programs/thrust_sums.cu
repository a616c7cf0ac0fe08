// Thrust, and CUB beneath it, choose their kernels by asking the runtime about the device and the PTX.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

#include <cstdio>

int main() {
  thrust::device_vector<int> values(20000, 1);
  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
  std::printf("%d\n", thrust::reduce(values.begin(), values.end()));
}
