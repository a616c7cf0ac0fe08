// CUTLASS's GEMM of MXFP8 by MXFP4 on a pair of CTAs. TMA pads the 4-bit elements to a byte each.
#include "tests/outside/programs/block_scaled_gemm.cuh"

struct Config : outside::DefaultConfig {
  using FormatA = cutlass::mx_float8_t<cutlass::float_e4m3_t>;
  using FormatB = cutlass::mx_float4_t<cutlass::float_e2m1_t>;
  using Tile = outside::Shape<256, 256, 128>;
  using Cluster = outside::Shape<2, 1, 1>;
  using TileScheduler = cutlass::gemm::StaticPersistentScheduler;
};

int main(int argc, char** argv) { return outside::run_block_scaled_gemm<Config>(argc, argv); }
