// The configuration of CUTLASS's example 70: two pairs to a cluster, multicast loads, and cluster launch control.
#include "tests/outside/programs/collective_gemm.cuh"

struct Config : outside::DefaultConfig {
  using Tile = outside::Shape<256, 128, 64>;
  using Cluster = outside::Shape<2, 2, 1>;
};

int main(int argc, char** argv) { return outside::run_gemm<Config>(argc, argv); }
