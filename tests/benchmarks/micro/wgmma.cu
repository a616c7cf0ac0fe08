// The tensor core's rate and latency, what it takes from other warps, and the clock that it runs at.
#include "kernels/ptx/mbarrier.cuh"
#include "tests/benchmarks/micro/micro.cuh"

namespace micro {
namespace {

#define MICRO_D_TEXT                                                                                     \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, " \
  "%22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, " \
  "%42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, " \
  "%62, %63"
#define MICRO_D4(i) "+f"(d[i]), "+f"(d[(i) + 1]), "+f"(d[(i) + 2]), "+f"(d[(i) + 3])
#define MICRO_D16(i) MICRO_D4(i), MICRO_D4((i) + 4), MICRO_D4((i) + 8), MICRO_D4((i) + 12)
#define MICRO_D MICRO_D16(0), MICRO_D16(16), MICRO_D16(32), MICRO_D16(48)
#define MICRO_WGMMA "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" MICRO_D_TEXT "}, "

constexpr int kOperandWords = 8192;

template <bool RegisterA>
__device__ __forceinline__ void wgmma(float (&d)[64], const uint32_t (&a)[4], uint64_t a_tile, uint64_t b_tile) {
  if constexpr (RegisterA) {
    asm volatile(MICRO_WGMMA "{%64, %65, %66, %67}, %68, 1, 1, 1, 0;"
                 : MICRO_D
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b_tile));
  } else {
    asm volatile(MICRO_WGMMA "%64, %65, 1, 1, 1, 0, 0;" : MICRO_D : "l"(a_tile), "l"(b_tile));
  }
}

/// Two BF16 values of magnitude 0.5 to 2 with random bits: power, and so the clock, depends on the data.
__device__ uint32_t random_pair(uint32_t index) {
  uint32_t bits = (index + 1) * 2654435761U;
  bits = (bits ^ bits >> 15) * 2246822519U;
  return ((bits ^ bits >> 13) & 0x80FF80FF) | 0x3F003F00;
}

enum class Beside { nothing, fma, max, exp2, exp2_and_fma, copies };

/// Clocks for each round of 64 independent instructions.
template <Beside Work>
__device__ long long scalar_work(Clocks* clocks, int rounds) {
  float x[16];
  const float y = __uint_as_float(random_pair(threadIdx.x));
  for (int i = 0; i < 16; ++i) x[i] = y * (i + 2);
  const long long start = clock64();
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      if constexpr (Work == Beside::fma) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x[i % 16]) : "f"(y));
      if constexpr (Work == Beside::max)
        asm volatile("{ .reg .f32 t; neg.f32 t, %0; max.f32 %0, t, %1; }" : "+f"(x[i % 16]) : "f"(y));
      if (Work == Beside::exp2_and_fma && i % 4 != 0)
        asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x[i % 16]) : "f"(y));
      if (Work == Beside::exp2 || (Work == Beside::exp2_and_fma && i % 4 == 0))
        asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x[i % 16]));
    }
  }
  for (const float value : x) consume(clocks, __float_as_uint(value));
  return clock64() - start;
}

constexpr int kCopyBytes = 32 << 10;
__device__ __align__(128) uint8_t copy_source[kCopyBytes];

/// Clocks for each round of one bulk load, with four in flight.
__device__ long long copy_work(int rounds) {
  using namespace b200attn;
  extern __shared__ __align__(128) uint8_t slots[];
  __shared__ Mbarrier ready[4];
  if (threadIdx.x != 256) return 0;
  mbarrier::init(ready, 1);
  const long long start = clock64();
  for (int round = 0; round < rounds + 4; ++round) {
    if (round >= 4) mbarrier::wait(ready[round % 4], (round / 4 - 1) % 2);
    if (round >= rounds) continue;
    mbarrier::arrive_expecting(ready[round % 4], kCopyBytes);
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     shared_address(slots) + round % 4 * kCopyBytes),
                 "l"(copy_source), "n"(kCopyBytes), "r"(shared_address(&ready[round % 4])));
  }
  return clock64() - start;
}

/// Each round is `Count` wgmmas and a wait. Leaves the clocks in all, and either those that issuing took or those
/// of the last warpgroup's other work.
template <bool RegisterA, int Count, Beside Work = Beside::nothing>
__global__ void __launch_bounds__(384, 1) multiply(Clocks* clocks, int rounds) {
  __shared__ __align__(1024) uint32_t operands[kOperandWords];
  for (int i = threadIdx.x; i < kOperandWords; i += blockDim.x) operands[i] = random_pair(i);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (Work != Beside::nothing && b200attn::warp_index() >= 8) {
    const long long elapsed = Work == Beside::copies ? copy_work(rounds) : scalar_work<Work>(clocks, rounds);
    if (threadIdx.x == 256) clocks[blockIdx.x].second = elapsed;
    return;
  }
  const uint64_t b_tile = b200attn::shared_address(operands) >> 4 | 64ULL << 32 | 1ULL << 62;
  uint32_t a[4];
  for (int i = 0; i < 4; ++i) a[i] = operands[4 * threadIdx.x + i];
  float d[64] = {};
  uint32_t issuing = 0;
  const long long start = clock64();
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    issuing -= static_cast<uint32_t>(clock());
    asm volatile("wgmma.fence.sync.aligned;" : MICRO_D);
#pragma unroll
    for (int i = 0; i < Count; ++i) wgmma<RegisterA>(d, a, b_tile + 1024 + i % 4 * 2, b_tile + i % 4 * 2);
    asm volatile("wgmma.commit_group.sync.aligned;");
    issuing += static_cast<uint32_t>(clock());
    asm volatile("wgmma.wait_group.sync.aligned 0;" : MICRO_D);
  }
  if (threadIdx.x == 0) {
    clocks[blockIdx.x].first = clock64() - start;
    if (Work == Beside::nothing) clocks[blockIdx.x].second = issuing;
  }
  for (const float value : d) consume(clocks, __float_as_uint(value));
}

__global__ void only_scalar_work(Clocks* clocks, int rounds) {
  const long long elapsed = scalar_work<Beside::fma>(clocks, rounds);
  if (threadIdx.x == 0) clocks[blockIdx.x].first = elapsed;
}

void measure(const std::string& name, void (*kernel)(Clocks*, int), int warpgroups, const char* second = "issuing") {
  const Clocks clocks = run(kernel, {.threads = 128 * warpgroups, .shared = 4 * kCopyBytes}, kRounds);
  report("wgmma n128, " + name, static_cast<double>(clocks.first) / kRounds);
  report(std::string("  ") + second, static_cast<double>(clocks.second) / kRounds);
}

/// The clock in the last of `launches` launches of about a millisecond.
void measure_clock(const std::string& name, void (*kernel)(Clocks*, int), int warpgroups, int rounds, int launches) {
  Shape shape{sm_count(), 128 * warpgroups, 0, launches};
  run(kernel, shape, rounds);
  shape.launches = 10;
  Clocks clocks{};
  const double elapsed = microseconds([&] { clocks = run(kernel, shape, rounds); });
  report("clock: " + name + ", after " + std::to_string(launches) + " ms", shape.launches * clocks.first / elapsed,
         "MHz");
}

}  // namespace

void measure_wgmma() {
  measure("A shared, 1 and wait", multiply<false, 1>, 1);
  measure("A in registers, 1 and wait", multiply<true, 1>, 1);
  measure("A shared, 8 and wait", multiply<false, 8>, 1);
  measure("A in registers, 8 and wait", multiply<true, 8>, 1);
  measure("A shared, 16 and wait", multiply<false, 16>, 1);
  measure("A in registers, 16 and wait", multiply<true, 16>, 1);
  measure("A shared, 2 warpgroups of 8", multiply<false, 8>, 2);
  measure("A in registers, 2 warpgroups of 8", multiply<true, 8>, 2);
  measure("A in registers, 2 of 8, beside fma", multiply<true, 8, Beside::fma>, 3, "64 fma");
  measure("A in registers, 2 of 8, beside ex2", multiply<true, 8, Beside::exp2>, 3, "64 ex2");
  measure("A in registers, 2 of 8, beside max", multiply<true, 8, Beside::max>, 3, "64 max");
  measure("A in registers, 2 of 8, beside both", multiply<true, 8, Beside::exp2_and_fma>, 3, "16 ex2 and 48 fma");
  measure("A shared, 2 of 8, beside fma", multiply<false, 8, Beside::fma>, 3, "64 fma");
  measure("A shared, 2 of 8, beside ex2", multiply<false, 8, Beside::exp2>, 3, "64 ex2");
  measure("none, beside TMA", multiply<true, 0, Beside::copies>, 3, "32 KiB");
  measure("A in registers, 2 of 8, beside TMA", multiply<true, 8, Beside::copies>, 3, "32 KiB");
  measure("A shared, 2 of 8, beside TMA", multiply<false, 8, Beside::copies>, 3, "32 KiB");
  measure_clock("no wgmma", only_scalar_work, 1, 20000, 10);
  for (const int launches : {10, 1000}) {
    measure_clock("one wgmma at a time", multiply<false, 1>, 1, 14000, launches);
    measure_clock("8 wgmmas and a wait", multiply<true, 8>, 1, 3000, launches);
    measure_clock("wgmma without a pause", multiply<false, 8>, 2, 1800, launches);
  }
}

}  // namespace micro
