// CUTLASS's persistent bf16 GEMM, with each MMA on one CTA and the tiles dealt out in advance.
#include "tests/outside/programs/collective_gemm.cuh"

struct Config : outside::DefaultConfig {
  using Input = cutlass::bfloat16_t;
  using Output = cutlass::bfloat16_t;
  static constexpr int kOutputSignificandBits = 8;
  using LayoutC = outside::RowMajor;
  using Tile = outside::Shape<128, 128, 64>;
  using Cluster = outside::Shape<1, 1, 1>;
  using TileScheduler = cutlass::gemm::StaticPersistentScheduler;
};

int main(int argc, char** argv) { return outside::run_gemm<Config>(argc, argv); }
