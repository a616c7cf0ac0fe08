// CUTLASS's GEMM for Hopper in which two warpgroups take turns at wgmma, with multicast loads.
#include "tests/outside/programs/collective_gemm.cuh"

struct Config : outside::DefaultConfig {
  using Arch = cutlass::arch::Sm90;
  using Tile = outside::Shape<64, 128, 64>;
  using Cluster = outside::Shape<2, 1, 1>;
  using MainloopSchedule = cutlass::gemm::KernelTmaWarpSpecializedPingpong;
  using EpilogueSchedule = cutlass::epilogue::TmaWarpSpecialized;
};

int main(int argc, char** argv) { return outside::run_gemm<Config>(argc, argv); }
