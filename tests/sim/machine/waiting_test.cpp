// Barriers, asynchronous work, and what a stuck kernel is told.
#include <gmock/gmock.h>

#include <set>

#include "tests/sim/machine/ptx_kernel.hpp"

namespace b200sim::machine {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::StartsWith;

/// Thread 0 (%p7) initialises the mbarrier `full`.
std::string with_mbarrier(int count) {
  return ".shared .b64 full; setp.eq.u32 %p7, tid, 0; @%p7 mbarrier.init.shared.b64 [full], " + std::to_string(count) +
         "; bar.sync 0;";
}

constexpr const char* kWait = "{ W: mbarrier.try_wait.parity.shared.b64 %p6, [full], 0; @!%p6 bra W; }";

TEST(Barriers, DoNotWaitForWarpsThatHaveExited) {
  PtxKernel kernel("setp.ge.u32 %p0, tid, 64; @%p0 ret; setp.lt.u32 %p1, tid, 40; bar.red.popc.u32 %r0, 0, %p1;");
  kernel.launch.block = {96};
  EXPECT_EQ(kernel.results(), tabulate(96, [](uint32_t thread) { return thread < 64 ? 40 : 0; }));
}

TEST(Barriers, OrderTheCtasOfACluster) {
  PtxKernel kernel(R"(add.u32 %r1, cta, 10; st.shared.u32 [smem], %r1; barrier.cluster.arrive; barrier.cluster.wait;
    mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mapa.shared::cluster.u32 %r3, smem, %r2; ld.shared::cluster.u32 %r0, [%r3];
    barrier.cluster.arrive; barrier.cluster.wait;)",
                   "", ".reqnctapercluster 2");
  kernel.launch.grid = {4};
  EXPECT_EQ(kernel.results(), tabulate(128, [](uint32_t thread) { return (thread / 32 ^ 1) + 10; }));
}

TEST(Mbarriers, AParkedLaneDoesNotHoldUpItsWarp) {
  EXPECT_THAT(PtxKernel(with_mbarrier(31) + "@!%p7 bra OTHERS;" + kWait +
                        "bra END; OTHERS: mbarrier.arrive.shared.b64 _, [full]; END: mov.u32 %r0, 1;")
                  .results(),
              Each(1));
}

TEST(Mbarriers, ASingleTryMayFail) {
  EXPECT_THAT(
      PtxKernel(with_mbarrier(1) + "mbarrier.try_wait.parity.shared.b64 %p0, [full], 0; selp.u32 %r0, 1, 2, %p0;")
          .results(),
      Each(2));
}

TEST(Mbarriers, MisuseIsAReport) {
  EXPECT_THAT(PtxKernel("mbarrier.arrive.shared.b64 _, [smem+8];").finding(),
              HasSubstr("`tiles+8` is used as an mbarrier, but has not been initialised"));
  EXPECT_THAT(PtxKernel(with_mbarrier(0)).finding(), StartsWith("barrier/mbarrier-range"));
  EXPECT_THAT(PtxKernel(with_mbarrier(1) + "mbarrier.arrive.expect_tx.shared.b64 _, [full], 16;").finding(),
              StartsWith("barrier/mbarrier-overrun"));
}

std::string copy_of_seven(int expected_bytes) {
  return with_mbarrier(1) +
         "st.global.u32 [out+1024], 7; st.shared.u32 [smem], 3; @%p7 mbarrier.arrive.expect_tx.shared.b64 _, [full], " +
         std::to_string(expected_bytes) +
         "; @%p7 cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [smem], [out+1024], 16, [full];";
}

TEST(AsyncWork, LandsOnlyWhenItIsWaitedFor) {
  EXPECT_THAT(PtxKernel(copy_of_seven(16) + "ld.shared.u32 %r0, [smem];").results(), Each(3));
  EXPECT_THAT(PtxKernel(copy_of_seven(16) + kWait + "ld.shared.u32 %r0, [smem];").results(), Each(7));
}

TEST(AsyncWork, LandsWhileAWarpPollsForIt) {
  EXPECT_THAT(
      PtxKernel(copy_of_seven(16) + "L: ld.volatile.shared.u32 %r0, [smem]; setp.eq.u32 %p0, %r0, 3; @%p0 bra L;")
          .results(),
      Each(7));
}

TEST(AsyncWork, AWaitForGroupsLeavesTheNewestPending) {
  EXPECT_THAT(PtxKernel(R"(st.shared.v4.u32 [smem], {1, 1, 1, 1};
    cp.async.bulk.global.shared::cta.bulk_group [out+1024], [smem], 16; cp.async.bulk.commit_group;
    cp.async.bulk.global.shared::cta.bulk_group [out+2048], [smem], 16; cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 1;
    ld.global.u32 %r1, [out+1024]; ld.global.u32 %r2, [out+2048]; mad.lo.u32 %r0, %r1, 10, %r2;)")
                  .results(),
              Each(10));
}

TEST(Seeds, VaryTheOrderOfWarpsAndRepeatIt) {
  PtxKernel kernel("atom.shared.add.u32 %r0, [smem], 1;");
  kernel.launch.grid = {4};
  kernel.launch.block = {128};
  std::set<std::vector<uint32_t>> orders;
  for (const uint64_t seed : {0, 1, 2}) {
    for (const uint32_t jobs : {1, 3}) {
      kernel.launch.options = {.seed = seed, .jobs = jobs};
      orders.insert(kernel.results());
    }
  }
  EXPECT_EQ(orders.size(), 3);
}

TEST(Deadlock, SaysWhoWaitsForWhichPhaseAndWhatIsMissing) {
  PtxKernel kernel(copy_of_seven(48) + kWait);
  kernel.launch.block = {64};
  EXPECT_EQ(kernel.finding(),
            "deadlock/deadlock: no warp can go on: warps 0-1 wait for parity 0 of mbarrier `full`\n"
            "warps 0-1 wait for parity 0 of mbarrier `full`\n"
            "`full` is in phase 0, with 0 of 1 arrivals and 32 bytes still to come");
}

TEST(Deadlock, ExplainsTheOtherKindsOfWait) {
  EXPECT_THAT(PtxKernel("bar.sync 3, 64;").finding(), HasSubstr("barrier 3 has 32 of the 64 threads"));
  EXPECT_THAT(PtxKernel("setp.lt.u32 %p0, tid, 4; @%p0 tcgen05.wait::ld.sync.aligned; bar.sync 0;").finding(),
              AllOf(StartsWith("deadlock/divergent-warp"),
                    HasSubstr("waits for lanes 4-31 to reach this warp-wide instruction")));
  const std::string allocate = "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [smem], 512;";
  EXPECT_THAT(PtxKernel(allocate + allocate).finding(),
              AllOf(HasSubstr("512 free columns"), HasSubstr("already holds 512")));
}

TEST(Registers, AreHandedOverOnlyAsFarAsOthersGiveThemUp) {
  const auto kernel = [](int raised) {
    auto made = std::make_unique<PtxKernel>("setp.lt.u32 %p0, tid, 128; @%p0 setmaxnreg.inc.sync.aligned.u32 " +
                                                std::to_string(raised) +
                                                "; @!%p0 setmaxnreg.dec.sync.aligned.u32 104; mov.u32 %r0, 1;",
                                            "", ".maxntid 512 .minnctapersm 1");
    made->launch.block = {512};
    return made;
  };
  EXPECT_THAT(kernel(200)->results(), Each(1));
  EXPECT_THAT(kernel(208)->finding(),
              HasSubstr("the warpgroups now hold 128 + 104 + 104 + 104, so 72 are spare and this one needs 80 more"));
}

TEST(TensorMemory, MisuseIsAReport) {
  const std::string allocate = "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [smem], ";
  const std::string load = "tcgen05.ld.sync.aligned.32x32b.x2.b32 {%r0, %r1}, ";
  EXPECT_THAT(PtxKernel(allocate + "48;").finding(), HasSubstr("must be 32, 64, 128, 256 or 512"));
  EXPECT_THAT(PtxKernel("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" + allocate + "32;").finding(),
              HasSubstr("given up its permit"));
  EXPECT_THAT(PtxKernel(allocate + "32; tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 64;").finding(),
              StartsWith("tmem/tmem-free"));
  EXPECT_THAT(PtxKernel(load + "[511];").finding(), HasSubstr("columns 511-512"));
  EXPECT_THAT(PtxKernel("shl.b32 %r2, tid, 16;" + load + "[%r2];").finding(), StartsWith("tmem/lanes-disagree"));
}

TEST(TensorCore, RefusesIllegalAndWildDescriptors) {
  const auto mma = [](const std::string& a, const std::string& instruction) {
    return PtxKernel("setp.eq.u32 %p0, tid, 0; @%p0 tcgen05.mma.cta_group::1.kind::f16 [0], " + a +
                     ", 0x400800100040, " + instruction + ", %p1;")
        .finding();
  };
  EXPECT_EQ(mma("0x401000080040", "0x08020490"), "0 findings. ");
  EXPECT_THAT(mma("0x001000080040", "0x08020490"),
              StartsWith("launch/illegal-descriptor: the descriptor of A is illegal"));
  EXPECT_THAT(mma("0x401000080040", "0x06020490"),
              StartsWith("launch/illegal-descriptor: the MMA's instruction descriptor is illegal"));
  EXPECT_THAT(mma("0x410000080040", "0x08020490"), HasSubstr("reads element (8, 0) of A from shared address 5120"));
}

}  // namespace
}  // namespace b200sim::machine
