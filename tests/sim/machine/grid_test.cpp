// CTAs that wait for each other, spins that end or cannot, and launches that are suspended or interrupted.
#include <fmt/core.h>

#include "sim/machine/grid.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "sim/machine/observer.hpp"
#include "tests/sim/machine/ptx_kernel.hpp"

namespace b200sim::machine {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAreArray;

/// One-thread CTAs, on a card that holds `resident` of them. Their flag is the word at out+8192.
std::unique_ptr<PtxKernel> grid_of(uint32_t ctas, const std::string& body, uint32_t resident = 148) {
  auto kernel = std::make_unique<PtxKernel>(body);
  kernel->launch.grid = {ctas};
  kernel->launch.block = {1};
  kernel->launch.device.sms = resident;
  kernel->launch.device.ctas_per_sm = 1;
  return kernel;
}

constexpr size_t kFlagWord = 2048;

/// Runs at seeds 0 to 3 with 1, 2 and 8 jobs, expects the jobs not to matter, and returns each seed's results.
std::vector<std::vector<uint32_t>> at_each_seed(PtxKernel& kernel) {
  std::vector<std::vector<uint32_t>> results;
  for (const uint64_t seed : {0, 1, 2, 3}) {
    kernel.launch.options = {.seed = seed, .jobs = 1};
    results.push_back(kernel.results());
    for (const uint32_t jobs : {2, 8}) {
      kernel.launch.options.jobs = jobs;
      EXPECT_EQ(kernel.results(), results.back()) << "seed " << seed << ", " << jobs << " jobs";
    }
  }
  return results;
}

size_t distinct(const std::vector<std::vector<uint32_t>>& results) {
  return std::set(results.begin(), results.end()).size();
}

uint32_t itself(uint32_t number) { return number; }

constexpr const char* kGridBarrier = R"(red.release.gpu.global.add.u32 [out+8192], 1; mov.u32 %r1, %nctaid.x;
  L: ld.acquire.gpu.global.u32 %r0, [out+8192]; setp.lt.u32 %p0, %r0, %r1; @%p0 bra L;)";
constexpr const char* kAwaitFlag = "L: ld.acquire.gpu.global.u32 %r0, [out+8192]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;";

TEST(ResidentCtas, WaitForLaterOnesWithAnyKindOfLoad) {
  for (const std::string kind : {"acquire.gpu", "volatile", "cg"}) {
#ifdef __SANITIZE_THREAD__
    if (kind == "cg") continue;  // this kernel races on purpose, and so do the host threads that run it
#endif
    const std::string store = kind == "cg" ? "st" : "st.release.gpu";
    const auto kernel =
        grid_of(6, fmt::format("mov.u32 %r1, 5; sub.u32 %r1, %r1, cta; L: ld.{}.u32 %r0, [out+8192];"
                               "setp.ne.u32 %p0, %r0, %r1; @%p0 bra L; add.u32 %r1, %r1, 1; {}.u32 [out+8192], %r1;",
                               kind, store));
    EXPECT_THAT(at_each_seed(*kernel), Each(ElementsAre(5, 4, 3, 2, 1, 0))) << kind;
  }
}

TEST(ResidentCtas, MeetAtAGridBarrierWhenTheyAllFit) {
  EXPECT_THAT(at_each_seed(*grid_of(4, kGridBarrier, 4)), Each(Each(4)));
}

TEST(ResidentCtas, ThatWaitForOnesThatCannotStartAreADeadlock) {
  const auto kernel = grid_of(6, kGridBarrier, 4);
  const std::string report = kernel->finding();
  EXPECT_THAT(report, AllOf(StartsWith("deadlock/grid-not-resident"), HasSubstr("CTAs 4-5 cannot start"),
                            HasSubstr("byte 8192 of allocation 1, which stays at 4")));
  kernel->launch.options.jobs = 3;
  EXPECT_EQ(kernel->finding(), report);
}

TEST(ResidentCtas, ThatCountTheirPollsShareTheInstructionLimit) {
  const std::string count_polls =
      "L: add.u32 %r2, %r2, 1; ld.acquire.gpu.global.u32 %r0, [out+8192]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;";
  const auto stuck = grid_of(10, count_polls, 8);
  stuck->launch.options.instruction_limit = 64000;
  EXPECT_THAT(stuck->finding(),
              AllOf(StartsWith("deadlock/instruction-limit: the resident CTAs polled global memory 1008"),
                    HasSubstr("CTAs 8-9 cannot start")));
  // While one CTA works, the polls of the others do not count.
  const auto patient = grid_of(8, R"(setp.ne.u32 %p0, cta, 7; @%p0 bra L;
    WORK: atom.global.add.u32 %r1, [out+8196], 1; setp.lt.u32 %p0, %r1, 1000; @%p0 bra WORK;
    st.release.gpu.global.u32 [out+8192], 1;)" +
                                      count_polls);
  patient->launch.options.instruction_limit = 64000;
  EXPECT_THAT(patient->results(), Each(1));
}

TEST(ResidentCtas, ThatAllWaitForAFlagAreADeadlock) {
  EXPECT_THAT(grid_of(3, kAwaitFlag)->finding(),
              AllOf(StartsWith("deadlock/deadlock"), HasSubstr("stays at 0"), Not(HasSubstr("cannot start"))));
}

TEST(ResidentCtas, ADeadlockIsFoundWhenAWholeCtaLoopsWithThePoller) {
  const auto kernel = grid_of(2, R"(setp.eq.u32 %p1, tid, 0;
    L: @%p1 ld.acquire.gpu.global.u32 %r0, [out+8192]; setp.eq.u32 %p0, %r0, 0; bar.red.and.pred %p0, 0, %p0; @%p0 bra L;)");
  kernel->launch.block = {256};
  for (const uint64_t seed : {0, 1}) {
    kernel->launch.options.seed = seed;
    EXPECT_THAT(kernel->finding(), AllOf(StartsWith("deadlock/deadlock"), HasSubstr("warp 0 polls byte 8192")));
  }
}

TEST(ResidentCtas, TakeTicketsInAnOrderThatOnlyTheSeedChanges) {
  const auto results = at_each_seed(*grid_of(40, "atom.global.add.u32 %r0, [out+8192], 1;", 8));
  EXPECT_THAT(results, Each(UnorderedElementsAreArray(tabulate(40, itself))));
  EXPECT_EQ(distinct(results), 4);
}

TEST(ResidentCtas, AndTheirLanesShareALock) {
  const auto kernel = grid_of(3, R"(L: atom.acquire.gpu.global.cas.b32 %r1, [out+8192], 0, 1;
    setp.ne.u32 %p0, %r1, 0; @%p0 bra L;
    ld.global.u32 %r0, [out+8196]; add.u32 %r1, %r0, 1; st.global.u32 [out+8196], %r1;
    st.release.gpu.global.u32 [out+8192], 0;)");
  kernel->launch.block = {4};
  EXPECT_THAT(at_each_seed(*kernel), Each(UnorderedElementsAreArray(tabulate(12, itself))));
}

TEST(ResidentCtas, ThatLetGoOfALockBetweenPollsAreNotAsleep) {
  // CTA 0 checks a word under the lock until CTA 1, which comes late, has set it under the lock.
  const auto kernel = grid_of(2, R"(mul.lo.u32 %r2, cta, 50;
    DELAY: ld.volatile.global.u32 %r1, [out+8200]; sub.s32 %r2, %r2, 1; setp.gt.s32 %p0, %r2, 0; @%p0 bra DELAY;
    L: atom.acquire.gpu.global.cas.b32 %r1, [out+8192], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra L;
    ld.global.u32 %r0, [out+8196]; or.b32 %r0, %r0, cta; st.global.u32 [out+8196], %r0;
    st.release.gpu.global.u32 [out+8192], 0; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;)");
  EXPECT_THAT(at_each_seed(*kernel), Each(Each(1)));
}

TEST(ResidentCtas, AddWithBulkReductionsAndLoseNone) {
  const auto kernel = grid_of(64, std::string(R"(st.shared.v4.u32 [smem], {1, 1, 1, 1};
    cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [out+8208], [smem], 16;
    cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;)") +
                                      kGridBarrier + "ld.global.u32 %r0, [out+8208];");
  EXPECT_THAT(at_each_seed(*kernel), Each(Each(64)));
}

TEST(ResidentCtas, StayConvergedAroundAnAtomic) {
  EXPECT_THAT(PtxKernel(R"(setp.ne.u32 %p0, tid, 0; @%p0 bra JOIN; red.global.add.u32 [out+8192], 1;
    JOIN: activemask.b32 %r0;)")
                  .results(),
              Each(kAllLanes));
}

/// Counts the sets of observers that a launch asks for.
class Census final : public Tool {
 public:
  std::vector<std::unique_ptr<Observer>> make_observers(const Launch&) override {
    ++observers;
    return {};
  }
  uint32_t observers = 0;
};

TEST(ResidentCtas, TakeNoMoreMemoryThanTheHostsThreadsNeedIfTheyAreIndependent) {
  const auto kernel = grid_of(1000, "");
  kernel->launch.options.jobs = 3;
  Census census;
  EXPECT_EQ(run(kernel->launch, std::array<Tool*, 1>{&census}).outcome, LaunchResult::Outcome::finished);
  EXPECT_EQ(census.observers, 3);
}

TEST(CooperativeLaunch, FindsItsWorkspaceAndMustFit) {
  const auto kernel = grid_of(4, "mov.u32 %r1, %envreg1; mov.u32 %r2, %envreg2; mad.lo.u32 %r0, %r1, 100, %r2;", 4);
  kernel->launch.cooperative = true;
  kernel->launch.grid_workspace = 0x3'0000'0007;
  EXPECT_THAT(kernel->results(), Each(307));
  kernel->launch.grid = {5};
  EXPECT_THAT(kernel->finding(), AllOf(StartsWith("launch/cooperative-too-large"), HasSubstr("holds 4")));
}

constexpr const char* kFreshMbarrier = "setp.eq.u32 %p7, tid, 0; @%p7 mbarrier.init.shared.b64 [smem], 1; bar.sync 0;";

TEST(Spins, ThatGiveUpAreNoDeadlock) {
  for (const std::string poll :
       {"mbarrier.test_wait.parity.shared.b64 %p0, [smem], 0;", "mbarrier.try_wait.parity.shared.b64 %p0, [smem], 0;",
        "ld.acquire.gpu.global.u32 %r1, [out+8192];", "ld.volatile.shared.u32 %r1, [smem+8];"}) {
    const std::string start = kFreshMbarrier + ("L:" + poll);
    EXPECT_THAT(PtxKernel(start + "add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 5000; @%p1 bra L;").results(), Each(5000))
        << poll;
    EXPECT_THAT(
        PtxKernel(start + "mov.u32 %r2, %clock; setp.lt.u32 %p2, %r2, 50000; @%p2 bra L; mov.u32 %r0, 1;").results(),
        Each(1))
        << poll;
  }
}

TEST(Spins, ThatCannotEndAreADeadlockWithoutAnInstructionLimit) {
  const auto report = [](const std::string& loop) {
    PtxKernel kernel(kFreshMbarrier + loop);
    kernel.launch.options.instruction_limit = 0;
    return kernel.finding();
  };
  EXPECT_THAT(report("L: mbarrier.test_wait.parity.shared.b64 %p0, [smem], 0; @!%p0 bra L;"),
              StartsWith("deadlock/deadlock: no warp can go on: warp 0 waits for parity 0 of mbarrier `tiles`"));
  EXPECT_THAT(report("st.shared.u32 [smem+8], 3; L: ld.volatile.shared.u32 %r1, [smem+8]; setp.eq.u32 %p0, %r1, 3;"
                     "@%p0 bra L;"),
              StartsWith("deadlock/deadlock: no warp can go on: warp 0 polls `tiles+8`, which stays at 3"));
}

TEST(Spins, ThatTrapAtADeadlineShowWhatTheyWaitedFor) {
  EXPECT_THAT(PtxKernel(std::string(kFreshMbarrier) + R"(L: mbarrier.try_wait.parity.shared.b64 %p0, [smem], 0;
    add.u32 %r0, %r0, 1; setp.eq.u32 %p1, %r0, 2000; @%p1 trap; @!%p0 bra L;)")
                  .finding(),
              AllOf(StartsWith("launch/trap"), HasSubstr("`tiles` is in phase 0")));
}

TEST(Spins, ATestWaitFailsAtOnceThoughAnotherWarpCanRun) {
  PtxKernel kernel(std::string(kFreshMbarrier) + R"(setp.lt.u32 %p1, tid, 32; @%p1 bra TEST;
      L: add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 9000; @%p0 bra L;
      setp.eq.u32 %p0, tid, 32; @%p0 mbarrier.arrive.shared.b64 _, [smem]; ret;
    TEST: mbarrier.test_wait.parity.shared.b64 %p0, [smem], 0; selp.u32 %r0, 1, 2, %p0;)");
  kernel.launch.block = {64};
  EXPECT_EQ(kernel.results()[0], 2);
}

TEST(Spins, ATryWaitTimesOutWhileAnotherWarpSpins) {
  PtxKernel kernel(std::string(kFreshMbarrier) + "setp.lt.u32 %p1, tid, 32; @%p1 bra TRY;" + kAwaitFlag +
                   R"(bra END; TRY: mbarrier.try_wait.parity.shared.b64 %p0, [smem], 0; mov.u32 %r0, 7;
                      st.release.gpu.global.u32 [out+8192], 7; END:)");
  kernel.launch.block = {64};
  EXPECT_THAT(at_each_seed(kernel), Each(Each(7)));
}

Grid::State step_while_running(Grid& grid) {
  Grid::State state = grid.step();
  while (state == Grid::State::running) state = grid.step();
  return state;
}

TEST(SuspendedLaunch, GoesOnWhenSomeoneElseWritesItsFlag) {
  const auto kernel = grid_of(2, kAwaitFlag);
  Grid grid(kernel->launch);
  ASSERT_EQ(step_while_running(grid), Grid::State::blocked);
  EXPECT_EQ(grid.step(), Grid::State::blocked);
  EXPECT_THAT(grid.polled_addresses(), ElementsAre(reinterpret_cast<uint64_t>(&kernel->output()[kFlagWord])));
  kernel->output()[kFlagWord] = 9;
  EXPECT_EQ(step_while_running(grid), Grid::State::over);
  EXPECT_EQ(grid.finish().outcome, LaunchResult::Outcome::finished);
  EXPECT_EQ(kernel->output()[1], 9);
}

TEST(SuspendedLaunch, WaitsForItsPrerequisite) {
  const auto kernel =
      grid_of(5, "griddepcontrol.launch_dependents; griddepcontrol.wait; ld.global.u32 %r0, [out+8192];");
  kernel->launch.overlaps_prerequisite = true;
  Grid grid(kernel->launch);
  EXPECT_FALSE(grid.lets_dependents_start());
  ASSERT_EQ(step_while_running(grid), Grid::State::blocked);
  EXPECT_TRUE(grid.lets_dependents_start());
  kernel->output()[kFlagWord] = 9;
  grid.end_prerequisite();
  EXPECT_EQ(step_while_running(grid), Grid::State::over);
  EXPECT_EQ(kernel->output()[4], 9);
}

TEST(SuspendedLaunch, TellsOfAFindingAtOnceAndStopsWhenInterrupted) {
  PtxKernel kernel(R"(vote.sync.any.pred %p1, %p0, 0xFFFF; setp.lt.u32 %p0, tid, 32; @%p0 bra L; bar.sync 0;
    L: add.u32 %r0, %r0, 1; bra L;)");
  std::atomic<bool> interrupt = false;
  kernel.launch.block = {96};
  kernel.launch.options = {.instruction_limit = 0};
  kernel.launch.options.interrupt = &interrupt;
  kernel.launch.options.on_finding = [&](const Finding& finding) {
    interrupt = finding.code == Code::outside_member_mask;
  };
  const LaunchResult result = kernel.run();
  EXPECT_EQ(result.outcome, LaunchResult::Outcome::interrupted);
  EXPECT_EQ(result.findings.size(), 1);
  std::vector<std::string> labels;
  labels.reserve(result.positions.size());
  for (const Location& position : result.positions) labels.push_back(position.label);
  EXPECT_THAT(labels, ElementsAre("warp 0 is running", "warps 1-2 wait for barrier 0"));
}

/// Each cluster works on its own tile, and then on those that it cancels. A tile's words, from out+8192, get the sum
/// of 1 + the index of each CTA that took it. The response is at smem+16.
std::string tile_loop(const std::string& after_failure = "") {
  return R"(.reg .b128 response; mov.u32 %r1, cta; mov.u32 %r2, 0; mov.u32 %r3, %cluster_ctarank; add.u32 %r4, cta, 1;
    setp.eq.u32 %p7, %r3, 0; mbarrier.init.shared.b64 [smem], 1;
    TILE: mad.wide.u32 %d0, %r1, 4, out; red.global.add.u32 [%d0+8192], %r4; add.u32 %r0, %r0, 1;
    ASK: mbarrier.arrive.expect_tx.shared.b64 _, [smem], 16; barrier.cluster.arrive; barrier.cluster.wait;
    @%p7 clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128
         [smem+16], [smem];
    W: mbarrier.try_wait.parity.shared.b64 %p0, [smem], %r2; @!%p0 bra W; xor.b32 %r2, %r2, 1;
    ld.shared.b128 response, [smem+16]; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p0, response;
    @%p0 clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%r5, %r6, %r7, _}, response;
    @%p0 clusterlaunchcontrol.query_cancel.get_first_ctaid::y.b32.b128 %r8, response;
    mov.u32 %r9, %nctaid.x; mad.lo.u32 %r1, %r8, %r9, %r5; add.u32 %r1, %r1, %r3; @%p0 bra TILE;)" +
         after_failure;
}

TEST(LaunchControl, GivesEachTileToOneCtaAndTheSeedChoosesWhich) {
  for (const uint32_t cluster : {1, 2}) {
    const auto kernel = grid_of(24, tile_loop(), 4);
    kernel->launch.requested_cluster = Dim3{cluster};
    const auto tiles_taken = at_each_seed(*kernel);
    EXPECT_THAT(std::span(tiles_taken[0]).first(5), ElementsAre(6, 6, 6, 6, 0));
    for (const auto& taken : tiles_taken) EXPECT_EQ(std::reduce(taken.begin(), taken.end()), 24);
    std::vector<std::vector<uint32_t>> takers;
    for (const uint64_t seed : {0, 1, 2, 3}) {
      kernel->launch.options.seed = seed;
      kernel->run();
      takers.push_back(tabulate(24, [&](uint32_t tile) { return kernel->output()[kFlagWord + tile] - 1; }));
      for (uint32_t tile = 0; tile < 24; ++tile) {
        EXPECT_LT(takers.back()[tile], 24) << tile;
        EXPECT_EQ(takers.back()[tile] % cluster, tile % cluster);
      }
    }
    EXPECT_EQ(distinct(takers), 4) << testing::PrintToString(takers);
  }
}

TEST(LaunchControl, NamesTilesInTwoDimensions) {
  const auto kernel = grid_of(3, tile_loop(), 1);
  kernel->launch.grid = {3, 2};
  EXPECT_EQ(kernel->results()[0], 6);
  EXPECT_THAT(std::span(kernel->output() + kFlagWord, 6), Each(1));
}

TEST(LaunchControl, ASeedLeavesWorkToCancelEvenInASmallGrid) {
  const auto tiles_taken = at_each_seed(*grid_of(8, tile_loop()));
  EXPECT_THAT(tiles_taken[0], Each(1));
  for (const uint32_t seed : {1, 2, 3}) EXPECT_GT(std::ranges::max(tiles_taken[seed]), 1);
}

TEST(LaunchControl, MayNotBeAskedAgainAfterAFailure) {
  EXPECT_THAT(grid_of(1, tile_loop("bra ASK;"))->finding(), StartsWith("launch/cancel-after-failure"));
}

}  // namespace
}  // namespace b200sim::machine
