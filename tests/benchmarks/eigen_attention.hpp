#pragma once

namespace b200sim::test {

/// The seconds that tiled attention with an online softmax takes in Eigen, in FP32, on this many threads.
/// The length is a multiple of 128, and the head size is 128.
double time_eigen_attention(int heads, int length, int threads);

}  // namespace b200sim::test
