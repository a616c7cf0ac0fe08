// What a hand-off between warps costs.
#include "kernels/ptx/mbarrier.cuh"
#include "kernels/ptx/tma.cuh"
#include "tests/benchmarks/micro/micro.cuh"

namespace micro {
namespace {

using namespace b200attn;

constexpr int kUnroll = 8;

enum class Test { sync_cta, passing_wait, arrive, ping_pong, store_and_fence };

template <Test Which>
__global__ void repeat(Clocks* clocks, int rounds) {
  __shared__ Mbarrier barriers[2];
  __shared__ uint4 cells[128];
  if (threadIdx.x == 0) mbarrier::init(barriers, 1);
  const int warp = warp_index();
  const bool leader = elect_one();
  time_rounds(clocks, rounds, [&](int round) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      if constexpr (Which == Test::sync_cta) __syncthreads();
      if constexpr (Which == Test::passing_wait) mbarrier::wait(barriers[0], 1);
      if constexpr (Which == Test::arrive) {
        if (leader) mbarrier::arrive(barriers[0]);
      }
      if constexpr (Which == Test::ping_pong) {
        if (warp == 0 && leader) mbarrier::arrive(barriers[1]);
        mbarrier::wait(barriers[warp], i % 2);
        if (warp == 1 && leader) mbarrier::arrive(barriers[0]);
      }
      if constexpr (Which == Test::store_and_fence) {
        store_shared(shared_address(&cells[threadIdx.x]), round, i, 0, 0);
        tma::fence_async_proxy();
      }
    }
  });
}

template <bool Relaxed>
__global__ void __cluster_dims__(2) sync_cluster(Clocks* clocks, int rounds) {
  time_rounds(clocks, rounds * kUnroll, [](int) {
    if constexpr (Relaxed) asm volatile("barrier.cluster.arrive.relaxed.aligned;");
    if constexpr (!Relaxed) asm volatile("barrier.cluster.arrive.aligned;");
    asm volatile("barrier.cluster.wait.aligned;");
  });
}

}  // namespace

void measure_barriers() {
  const auto each = [](auto kernel, Shape shape) {
    return static_cast<double>(run(kernel, shape, kRounds).first) / kRounds / kUnroll;
  };
  report("bar.sync: 4 warps", each(repeat<Test::sync_cta>, {.threads = 128}));
  report("bar.sync: 12 warps", each(repeat<Test::sync_cta>, {.threads = 384}));
  report("mbarrier: a wait that passes", each(repeat<Test::passing_wait>, {}));
  report("mbarrier: an arrival", each(repeat<Test::arrive>, {}));
  report("mbarrier: hand-off between two warps", each(repeat<Test::ping_pong>, {.threads = 64}) / 2);
  report("st.shared + fence.proxy.async", each(repeat<Test::store_and_fence>, {}));
  report("barrier.cluster: relaxed", each(sync_cluster<true>, {2, 128}));
  report("barrier.cluster: release", each(sync_cluster<false>, {2, 128}));
}

}  // namespace micro
