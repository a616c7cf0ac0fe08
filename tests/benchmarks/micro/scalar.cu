// Latency and issue interval of each pipe, and which instructions share one.
#include "tests/benchmarks/micro/micro.cuh"

namespace micro {
namespace {

constexpr int kSteps = 64;

// NOLINTBEGIN(bugprone-macro-parentheses): asm takes only a bare literal
#define MICRO_STEP(Name, ptx)                                                                      \
  struct Name {                                                                                    \
    static __device__ void step(uint32_t& x, uint32_t y) { asm volatile(ptx : "+r"(x) : "r"(y)); } \
  }
// NOLINTEND(bugprone-macro-parentheses)

MICRO_STEP(Fma, "fma.rn.f32 %0, %0, %1, %1;");
MICRO_STEP(HalfFma, "fma.rn.bf16x2 %0, %0, %1, %1;");
MICRO_STEP(IntegerMad, "mad.lo.u32 %0, %0, %1, %1;");
MICRO_STEP(Shift, "shf.l.wrap.b32 %0, %0, %1, %1;");
MICRO_STEP(Max, "{ .reg .f32 t; neg.f32 t, %0; max.f32 %0, t, %1; }");
MICRO_STEP(Select, "{ .reg .pred p; setp.lt.f32 p, %0, %1; selp.b32 %0, 77, %1, p; }");
MICRO_STEP(Pack, "cvt.rn.bf16x2.f32 %0, %0, %1;");
MICRO_STEP(Exp2, "ex2.approx.ftz.f32 %0, %0;");
MICRO_STEP(ToInteger, "cvt.rzi.s32.f32 %0, %0;");
MICRO_STEP(Shuffle, "shfl.sync.bfly.b32 %0, %0, %1, 31, -1;");
MICRO_STEP(Vote, "{ .reg .pred p; setp.lt.u32 p, %0, %1; vote.sync.ballot.b32 %0, p, -1; }");
MICRO_STEP(Fma64, "{ .reg .f64 d; .reg .b32 t; mov.b64 d, {%0, %0}; fma.rn.f64 d, d, d, d; mov.b64 {t, %0}, d; }");
MICRO_STEP(WarpMma,
           "{ .reg .f32 d<4>, zero; mov.f32 zero, 0.0; mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
           "{d0, d1, d2, d3}, {%1, %1, %1, %1}, {%1, %0}, {zero, zero, zero, zero}; mov.b32 %0, d0; }");
MICRO_STEP(Nothing, "");

/// Each step is one `Step` and `Extras` of `Extra`, spread over `Chains` independent chains.
template <typename Step, int Chains, typename Extra = Nothing, int Extras = 0, int Steps = kSteps>
__global__ void chains(Clocks* clocks, uint32_t seed, int rounds) {
  uint32_t x[Chains];
  uint32_t extra[8];
  const uint32_t y = seed + threadIdx.x;
  for (int i = 0; i < Chains; ++i) x[i] = y * (i + 3);
  for (int i = 0; i < 8; ++i) extra[i] = y * (i + 23);
  time_rounds(clocks, rounds, [&](int) {
#pragma unroll
    for (int i = 0; i < Steps; ++i) {
      Step::step(x[i % Chains], y);
#pragma unroll
      for (int j = 0; j < Extras; ++j) Extra::step(extra[(i * Extras + j) % 8], y);
    }
  });
  for (const uint32_t value : x) consume(clocks, value);
  for (const uint32_t value : extra) consume(clocks, value);
}

double clocks_per_step(void (*kernel)(Clocks*, uint32_t, int), int warps_per_scheduler, int steps = kSteps) {
  const Clocks clocks = run(kernel, {.threads = 128 * warps_per_scheduler}, 1U, kRounds);
  return static_cast<double>(clocks.first) / kRounds / steps / warps_per_scheduler;
}

template <typename Step, typename Extra = Nothing, int Extras = 0>
void measure_interval(const std::string& name) {
  report(name + ": interval, one warp a scheduler", clocks_per_step(chains<Step, 8, Extra, Extras>, 1));
  report(name + ": interval, four", clocks_per_step(chains<Step, 8, Extra, Extras>, 4));
}

template <typename Step>
void measure(const std::string& name) {
  report(name + ": latency", clocks_per_step(chains<Step, 1>, 1));
  measure_interval<Step>(name);
}

}  // namespace

void measure_scalar() {
  measure<Fma>("fma.f32");
  measure<HalfFma>("fma.bf16x2");
  measure<IntegerMad>("mad.u32");
  measure<Shift>("shf");
  measure<Max>("max.f32");
  measure<Select>("setp+selp");
  measure<Pack>("cvt.bf16x2");
  measure<Exp2>("ex2");
  measure<ToInteger>("cvt.s32.f32");
  measure<Shuffle>("shfl");
  measure<Vote>("setp+vote");
  measure<Fma64>("fma.f64 + mov");
  measure<WarpMma>("mma.m16n8k16 + mov");
  measure_interval<Exp2, Pack, 2>("ex2 + 2 cvt.bf16x2");
  measure_interval<Exp2, Fma, 6>("ex2 + 6 fma");
  measure_interval<Pack, Max, 1>("cvt.bf16x2 + max");
  measure_interval<Max, Fma, 1>("max + fma");
  report("loop around one fma", clocks_per_step(chains<Fma, 1, Nothing, 0, 1>, 1, 1));
}

}  // namespace micro
