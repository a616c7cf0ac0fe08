// The model, given a microbenchmark's instructions, must give back what the card did.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/sim/timing/rig.hpp"

namespace b200sim::timing::test {
namespace {

void expect_close(double estimated, double wanted, const std::string& what) {
  EXPECT_NEAR(estimated, wanted, 0.1 * wanted) << what;
}

TEST(H100, ScalarPipesMatchTheCard) {
  const std::string fma = "fma.rn.f32 %f#, %f#, %f15, %f15;";
  const std::string pack = "{ .reg .f32 t; mov.b32 t, %r#; cvt.rn.bf16x2.f32 %r#, t, %f15; }";
  const std::string max = "{ .reg .f32 t; neg.f32 t, %f#; max.f32 %f#, t, %f15; }";
  const std::pair<std::string, std::string> steps[] = {
      {"fma.f32", fma},
      {"mad.u32", "mad.lo.u32 %r#, %r#, %r15, %r15;"},
      {"max.f32", max},
      {"cvt.bf16x2", pack},
      {"ex2", "ex2.approx.ftz.f32 %f#, %f#;"},
      {"shfl", "shfl.sync.bfly.b32 %r#, %r#, 1, 31, -1;"},
  };
  for (const auto& [name, step] : steps) {
    expect_close(clocks_per_round({repeated(step, 64, 1)}) / 64, measured(name + ": latency"), name);
    expect_close(clocks_per_round({.body = repeated(step, 64), .warps = 16}) / 256, measured(name + ": interval, four"),
                 name);
  }
  expect_close(clocks_per_round({repeated(pack + max, 64)}) / 64,
               measured("cvt.bf16x2 + max: interval, one warp a scheduler"), "one pipe");
  expect_close(clocks_per_round({repeated(fma, 1)}), measured("loop around one fma"), "loop");
}

TEST(H100, SharedMemoryAndBarriersMatchTheCard) {
  const Snippet chase{repeated("ld.volatile.shared.u32 %r0, [%r0];", 16),
                      "mov.u32 %r0, cell; st.shared.u32 [cell], %r0;"};
  expect_close(clocks_per_round(chase) / 16, measured("ld.shared"), "ld.shared");
  expect_close(clocks_per_round({repeated(wait_for("barriers", "1"), 8)}) / 8, measured("mbarrier: a wait that passes"),
               "wait");
  for (const uint32_t warps : {4, 12}) {
    const std::string name = fmt::format("bar.sync: {} warps", warps);
    expect_close(clocks_per_round({.body = repeated("bar.sync 0;", 8), .warps = warps}) / 8, measured(name), name);
  }
}

TEST(H100, StoresCostByLineAndByByte) {
  const auto each = [](int lane_stride) {
    return clocks_per_round({repeated("st.global.v4.u32 [%d0], {%r0, %r1, %r2, %r3};", 16),
                             fmt::format("mad.wide.u32 %d0, %r15, {}, %memory;", lane_stride)}) /
           16;
  };
  expect_close(each(16), measured("st.global.v4: coalesced, 1 SMs"), "coalesced");
  expect_close(each(256), measured("st.global.v4: a row a lane, 1 SMs"), "scattered");
}

TEST(H100, TmaCostsByRowUntilRowsAreWide) {
  for (const uint32_t row_bytes : {16, 32, 128}) {
    const int boxes = 256 / row_bytes;
    const Snippet snippet{
        .body =
            "and.b32 %parity, %round, 1; @%elected mbarrier.arrive.expect_tx.shared::cta.b64 _, [barriers], 32768;" +
            repeated("@%elected cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[tile], [%memory, {0, 0}], [barriers];",
                     boxes) +
            wait_for("barriers", "%parity"),
        .map = layout::TensorMap{.rank = 2, .dims = {256, 128}, .strides = {1, 256}, .box = {row_bytes, 128}}};
    const std::string name = fmt::format("tma from L2    1 SMs, {:4} boxes of 128 x {:3} B", boxes, row_bytes);
    expect_close(clocks_per_round(snippet), measured(name), name);
  }
}

TEST(H100, WgmmaMatchesTheCard) {
  std::string accumulators = repeated("%acc#,", 64, 64);
  accumulators.pop_back();
  const auto round = [&](int count, uint32_t warps) {
    const std::string wgmma = "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" + accumulators +
                              "}, {%r0, %r1, %r2, %r3}, 0x4000004000000040, 1, 1, 1, 0;";
    return clocks_per_round({.body = "wgmma.fence.sync.aligned;" + repeated(wgmma, count) +
                                     "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
                             .warps = warps});
  };
  expect_close(round(1, 4), measured("wgmma n128, A in registers, 1 and wait"), "one");
  expect_close(round(8, 4), measured("wgmma n128, A in registers, 8 and wait"), "eight");
  expect_close(round(8, 8), measured("wgmma n128, A in registers, 2 warpgroups of 8"), "two warpgroups");
}

/// `count` MMAs with M = 128, a commit, and the wait for it.
trace::Launch tcgen05_trace(uint32_t n, bool a_in_tmem, int count, const std::string& first = "") {
  const std::string descriptor = "0x4000404000000040";
  const std::string mma = fmt::format("@%elected tcgen05.mma.cta_group::1.kind::f16 [0], {}, {}, {}, 0;",
                                      a_in_tmem ? "[248]" : descriptor, descriptor, 0x08000490 | n / 8 << 17);
  return trace_of(
      {.body = first + repeated(mma, count) +
               "@%elected tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [barriers];" +
               wait_for("barriers", "0") + "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [0];",
       .before = kAllocate,
       .after = kFree,
       .device = machine::kB200});
}

// The figures are those of SemiAnalysisAI/microbench-blackwell, umma_latency and umma_throughput, on a B200.
TEST(B200, MmaMatchesThePublishedMicrobenchmarks) {
  struct Case {
    uint32_t n;
    bool a_in_tmem;
    double latency;
    double interval;
  };
  for (const Case& wanted : {Case{64, false, 168, 48}, Case{128, false, 200, 64}, Case{128, true, 168, 64}}) {
    const trace::Launch one = tcgen05_trace(wanted.n, wanted.a_in_tmem, 1);
    expect_close(one.tmem_accesses.at(0).issue.time - one.mmas.at(0).issue.time, wanted.latency, "latency");
    const trace::Launch many = tcgen05_trace(wanted.n, wanted.a_in_tmem, 17);
    expect_close((many.mmas.at(16).end - many.mmas.at(0).end) / 16.0, wanted.interval, "interval");
  }
}

TEST(B200, ALoadDoesNotSlowMmasThatFillSharedMemorysBandwidth) {
  const std::string load =
      "@%elected mbarrier.arrive.expect_tx.shared::cta.b64 _, [barriers+8], 16384;"
      "@%elected cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [tile+16384], [%memory], 16384, [barriers+8];";
  const trace::Launch launch = tcgen05_trace(128, false, 17, load);
  ASSERT_LT(launch.copies.at(0).end, launch.mmas.at(16).end);
  EXPECT_EQ(launch.mmas.at(16).end - launch.mmas.at(0).end, 16 * 64);
}

}  // namespace
}  // namespace b200sim::timing::test
