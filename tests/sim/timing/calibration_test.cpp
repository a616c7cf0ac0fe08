// The model, given a microbenchmark's instructions, must give back what the card did.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/sim/timing/rig.hpp"

namespace b200sim::timing::test {
namespace {

void expect_close(double estimated, double wanted, const std::string& what) {
  EXPECT_NEAR(estimated, wanted, 0.1 * wanted) << what;
}

using H100 = WithToolkit;

double on_the_card(const Snippet& snippet) { return clocks_per_round(compiled(snippet)); }

TEST_F(H100, ScalarPipesMatchTheCard) {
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
    expect_close(on_the_card({repeated(step, 64, 1)}) / 64, measured(name + ": latency"), name);
    expect_close(on_the_card({.body = repeated(step, 64), .warps = 16}) / 256, measured(name + ": interval, four"),
                 name);
  }
  expect_close(on_the_card({repeated(pack + max, 64)}) / 64,
               measured("cvt.bf16x2 + max: interval, one warp a scheduler"), "one pipe");
  expect_close(on_the_card({repeated(fma, 1)}), measured("loop around one fma"), "loop");
}

TEST_F(H100, SharedMemoryAndBarriersMatchTheCard) {
  const Snippet chase{repeated("ld.volatile.shared.u32 %r0, [%r0];", 16),
                      "mov.u32 %r0, cell; st.shared.u32 [cell], %r0;"};
  expect_close(on_the_card(chase) / 16, measured("ld.shared"), "ld.shared");
  expect_close(on_the_card({repeated(wait_for("barriers", "1"), 8)}) / 8, measured("mbarrier: a wait that passes"),
               "wait");
  const auto hand_off = [](const std::string& parity) {
    return "@%p0 mbarrier.arrive.shared::cta.b64 _, [barriers+8];\n" + wait_for("%r9", parity) +
           "\n@%p1 mbarrier.arrive.shared::cta.b64 _, [barriers];\n";
  };
  const Snippet ping_pong{.body = repeated(hand_off("0") + hand_off("1"), 4),
                          .before =
                              "and.pred %p0, %first, %elected; and.pred %p1, %second, %elected;"
                              "mov.u32 %r9, barriers; mad.lo.u32 %r9, %warp, 8, %r9;",
                          .warps = 2};
  expect_close(on_the_card(ping_pong) / 16, measured("mbarrier: hand-off between two warps"), "hand-off");
  for (const uint32_t warps : {4, 12}) {
    const std::string name = fmt::format("bar.sync: {} warps", warps);
    expect_close(on_the_card({.body = repeated("bar.sync 0;", 8), .warps = warps}) / 8, measured(name), name);
  }
}

TEST_F(H100, StoresCostByLineAndByByte) {
  const auto each = [](int lane_stride) {
    return on_the_card({repeated("st.global.v4.u32 [%d0+#0000], {%r0, %r1, %r2, %r3};", 16, 16),
                        fmt::format("mad.wide.u32 %d0, %r15, {}, %memory;", lane_stride)}) /
           16;
  };
  expect_close(each(16), measured("st.global.v4: coalesced, 1 SMs"), "coalesced");
  expect_close(each(256), measured("st.global.v4: a row a lane, 1 SMs"), "scattered");
}

TEST_F(H100, TmaCostsByRowUntilRowsAreWide) {
  for (const uint32_t row_bytes : {16, 32, 128}) {
    const auto snippet = [&](int tiles) {
      return Snippet{
          .body =
              fmt::format(
                  "and.b32 %parity, %round, 1; @%elected mbarrier.arrive.expect_tx.shared::cta.b64 _, [barriers], {};",
                  tiles * 32768) +
              repeated("@%elected cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                       "[tile], [%memory, {0, 0}], [barriers];",
                       tiles * 256 / row_bytes) +
              wait_for("barriers", "%parity"),
          .map = layout::TensorMap{.rank = 2, .dims = {256, 128}, .strides = {1, 256}, .box = {row_bytes, 128}}};
    };
    const auto wanted = [&](int tiles) {
      return measured(
          fmt::format("tma from L2    1 SMs, {:4} boxes of 128 x {:3} B", tiles * 256 / row_bytes, row_bytes));
    };
    // Only the growth is compared, since that microbenchmark also reads the clock and elects in each round.
    expect_close(on_the_card(snippet(4)) - on_the_card(snippet(1)), wanted(4) - wanted(1), "TMA");
  }
}

TEST_F(H100, WgmmaMatchesTheCard) {
  std::string accumulators = repeated("%acc#,", 64, 64);
  accumulators.pop_back();
  const auto round = [&](int count, uint32_t warps) {
    const std::string wgmma = "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {" + accumulators +
                              "}, {%r0, %r1, %r2, %r3}, 0x4000004000000040, 1, 1, 1, 0;";
    return on_the_card({.body = "wgmma.fence.sync.aligned;" + repeated(wgmma, count) +
                                "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
                        .before = repeated("mov.f32 %acc#, %f15;", 64, 64),
                        .after = repeated("st.global.f32 [%memory+#00], %acc#;", 64, 64),
                        .warps = warps});
  };
  expect_close(round(1, 4), measured("wgmma n128, A in registers, 1 and wait"), "one");
  expect_close(round(8, 4), measured("wgmma n128, A in registers, 8 and wait"), "eight");
  expect_close(round(8, 8), measured("wgmma n128, A in registers, 2 warpgroups of 8"), "two warpgroups");
}

const std::string kDescriptor = "0x4000404000000040";

/// With M = 128.
std::string bf16_mmas(uint32_t n, bool a_in_tmem, int count) {
  return repeated(fmt::format("@%elected tcgen05.mma.cta_group::1.kind::f16 [0], {}, {}, {}, 0;",
                              a_in_tmem ? "[248]" : kDescriptor, kDescriptor, 0x08000490 | n / 8 << 17),
                  count);
}

/// The MMAs, a commit, and the wait for it.
trace::Launch tcgen05_trace(const std::string& mmas) {
  return trace_of(
      {.body = mmas + "@%elected tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [barriers];" +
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
    const trace::Launch one = tcgen05_trace(bf16_mmas(wanted.n, wanted.a_in_tmem, 1));
    EXPECT_NEAR(one.tmem_accesses.at(0).issue.time - one.mmas.at(0).issue.time, wanted.latency, 5);
    const trace::Launch many = tcgen05_trace(bf16_mmas(wanted.n, wanted.a_in_tmem, 17));
    expect_close((many.mmas.at(16).end - many.mmas.at(0).end) / 16.0, wanted.interval, "interval");
  }
}

/// Of the last of two MMAs on operands in shared memory.
trace::Cycles interval_of(const std::string& first, const std::string& second, uint32_t bits,
                          const std::string& rest = "") {
  const auto mma = [&](const std::string& opcode) {
    return fmt::format("@%elected tcgen05.mma{0} [0], {1}, {1}, {2}, {3}0;", opcode, kDescriptor, bits, rest);
  };
  const trace::Launch launch = tcgen05_trace(mma(first) + mma(second));
  return launch.mmas.at(1).end - launch.mmas.at(0).end;
}

TEST(B200, OtherKindsOfMmaGoByTheirBytesAndColumns) {
  constexpr uint32_t kM128 = 8 << 24;
  constexpr uint32_t kBf16 = 0x490;
  const auto columns = [](uint32_t n) { return n / 8 << 17; };
  // SemiAnalysis: block scaling costs nothing.
  const std::string scaled = ".cta_group::1.kind::mxf8f6f4.block_scale";
  EXPECT_EQ(interval_of(scaled, scaled, kM128 | 1 << 23 | columns(128), "[240], [248], "), 64);
  // An A that is kept is not read again, which leaves the arithmetic as the limit.
  const std::string dense = ".cta_group::1.kind::f16";
  EXPECT_EQ(interval_of(dense, dense, kM128 | kBf16 | columns(64)), 48);
  EXPECT_EQ(interval_of(dense + ".collector::a::fill", dense + ".collector::a::lastuse", kM128 | kBf16 | columns(64)),
            32);
  // With 64 rows, `.ws` gives each half of the lanes half of the columns.
  const std::string stationary = ".ws" + dense + ".collector::b0::";
  EXPECT_EQ(interval_of(dense, dense, kM128 / 2 | kBf16 | columns(128)), 64);
  EXPECT_EQ(interval_of(stationary + "fill", stationary + "lastuse", kM128 / 2 | kBf16 | columns(128)), 32);
}

TEST(B200, ALoadDoesNotSlowMmasThatFillSharedMemorysBandwidth) {
  const std::string load =
      "@%elected mbarrier.arrive.expect_tx.shared::cta.b64 _, [barriers+8], 16384;"
      "@%elected cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [tile+16384], [%memory], 16384, [barriers+8];";
  const trace::Launch launch = tcgen05_trace(load + bf16_mmas(128, false, 17));
  ASSERT_LT(launch.copies.at(0).end, launch.mmas.at(16).end);
  EXPECT_EQ(launch.mmas.at(16).end - launch.mmas.at(0).end, 16 * 64);
}

}  // namespace
}  // namespace b200sim::timing::test
