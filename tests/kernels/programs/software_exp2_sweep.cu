// Runs software_exp2 over its whole range, and prints its worst errors and its special cases as JSON.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "kernels/parts/software_exp2.cuh"

__global__ void apply(float2* pairs) {
  float2& pair = pairs[blockIdx.x * blockDim.x + threadIdx.x];
  pair = b200attn::software_exp2(pair);
}

int main() {
  constexpr int kCount = 1 << 19;
  constexpr int kThreads = 256;
  std::vector<float> x = {NAN, -INFINITY, -1e30f, -1e-30f};
  for (int n = -130; n < 128; ++n) {
    x.insert(x.end(), {std::nextafterf(n, -INFINITY), static_cast<float>(n), std::nextafterf(n + 1, -INFINITY)});
  }
  while (x.size() < kCount) x.push_back(-130 + 258.0 * x.size() / kCount);

  std::vector<float> y(kCount);
  float2* pairs = nullptr;
  cudaMalloc(&pairs, kCount * sizeof(float));
  cudaMemcpy(pairs, x.data(), kCount * sizeof(float), cudaMemcpyHostToDevice);
  apply<<<kCount / 2 / kThreads, kThreads>>>(pairs);
  if (cudaMemcpy(y.data(), pairs, kCount * sizeof(float), cudaMemcpyDeviceToHost) != cudaSuccess) return 1;

  double relative_error = 0;
  int wrong_underflows = 0;
  for (int i = 1; i < kCount; ++i) {
    if (x[i] <= -127) {
      wrong_underflows += y[i] != 0;
    } else if (x[i] < -126) {
      const bool negligible = y[i] >= 0 && y[i] <= 0x1p-126f;
      wrong_underflows += !negligible;
    } else {
      const double error = std::abs(y[i] / std::exp2(static_cast<double>(x[i])) - 1);
      relative_error = std::isnan(error) ? 1 : std::max(relative_error, error);
    }
  }
  const bool nan_hidden = std::abs(y[0]) < 0x1.ffp127f;  // anything larger is infinite in BF16
  std::printf(R"({"relative_error": %g, "wrong_underflows": %d, "nan_hidden": %d})", relative_error, wrong_underflows,
              nan_hidden);
}
