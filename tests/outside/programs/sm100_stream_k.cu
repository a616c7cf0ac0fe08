// CUTLASS's stream-K GEMM: CTAs share a tile's K, and add their parts in order through flags in global memory.
#include "tests/outside/programs/collective_gemm.cuh"

struct Config : outside::DefaultConfig {
  using Tile = outside::Shape<128, 128, 64>;
  using Cluster = outside::Shape<1, 1, 1>;
  using TileScheduler = cutlass::gemm::StreamKScheduler;

  /// Left to itself, the scheduler gives a small problem whole tiles.
  template <typename SchedulerArguments>
  static void adjust(SchedulerArguments& scheduler) {
    scheduler.decomposition_mode = decltype(scheduler.decomposition_mode)::StreamK;
  }
};

int main(int argc, char** argv) { return outside::run_gemm<Config>(argc, argv); }
