// CUTLASS's persistent GEMM on a pair of CTAs, with MN-major operands and the tiles dealt out in advance.
#include "tests/outside/programs/collective_gemm.cuh"

struct Config : outside::DefaultConfig {
  using LayoutA = outside::ColumnMajor;
  using LayoutB = outside::RowMajor;
  using LayoutC = outside::RowMajor;
  using Tile = outside::Shape<256, 128, 64>;
  using Cluster = outside::Shape<2, 1, 1>;
  using TileScheduler = cutlass::gemm::StaticPersistentScheduler;
};

int main(int argc, char** argv) { return outside::run_gemm<Config>(argc, argv); }
