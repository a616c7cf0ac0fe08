#include <fmt/core.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "sim/timing/device_table.hpp"
#include "sim/timing/tools.hpp"
#include "tests/sim/timing/rig.hpp"

namespace b200sim::timing::test {
namespace {

const std::string kSlowChain = repeated("ex2.approx.ftz.f32 %f0, %f0;", 32);
const std::string kMarkOwnWord = "mov.u32 %r0, %ctaid.x; mad.wide.u32 %d0, %r0, 4, %memory; st.global.u32 [%d0], 1;";
constexpr uint64_t kMostOfAnSm = 150 << 10;

double running_seconds(const Snippet& snippet) {
  return *estimate(snippet).estimated_seconds - table_for(snippet.device).kernel_launch_seconds;
}

TEST(Launch, TimeGoesByWholeWaves) {
  const auto seconds = [](uint32_t ctas) {
    return running_seconds({.body = kSlowChain, .ctas = ctas, .rounds = 4, .dynamic_shared_bytes = kMostOfAnSm});
  };
  EXPECT_DOUBLE_EQ(seconds(132), seconds(1));
  const double gap = measured("launch: each further wave of empty CTAs") * 1e-6;
  EXPECT_NEAR(seconds(133) / (2 * seconds(1) + gap), 1, 0.01);
  EXPECT_NEAR(seconds(132'000) / (seconds(1) + gap), 1000, 10);
}

TEST(Launch, CancelledTilesAreSharedEvenlyWhetherSampledOrNot) {
  const std::string tile_loop = R"({ .reg .b128 response; mov.u32 %r1, %laneid; setp.eq.u32 %p1, %r1, 0; mov.u32 %r2, 0;
    NEXT_TILE:)" + repeated(kSlowChain, 16) +
                                R"(@%p1 mbarrier.arrive.expect_tx.shared.b64 _, [barriers], 16;
    @%p1 clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [tile], [barriers];
    ANSWER: mbarrier.try_wait.parity.shared.b64 %p0, [barriers], %r2; @!%p0 bra ANSWER; xor.b32 %r2, %r2, 1;
    ld.shared.b128 response, [tile]; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p0, response;
    @%p0 bra NEXT_TILE; })";
  for (const uint32_t sms : {4, 148}) {
    Snippet snippet{.after = tile_loop, .device = machine::kB200, .ctas = sms, .dynamic_shared_bytes = kMostOfAnSm};
    snippet.device.sms = sms;
    const double one_tile = running_seconds(snippet);
    snippet.ctas = 5 * sms;
    snippet.seed = 2;
    EXPECT_NEAR(running_seconds(snippet) / one_tile, 5, 0.5) << sms;
    EXPECT_EQ(estimate(snippet).sampled, sms == 148);
  }
}

TEST(Launch, CtasThatShareAnSmHideEachOthersLatencyButNotAFullPipe) {
  Snippet snippet{.body = kSlowChain, .warps = 4, .ctas = 132, .rounds = 16};
  const double one = running_seconds(snippet);
  snippet.ctas *= 2;
  EXPECT_LT(running_seconds(snippet), 1.1 * one);
  snippet.ctas *= 3;
  EXPECT_GT(running_seconds(snippet), 2.6 * one);
  EXPECT_EQ(timing_of(snippet)["bottleneck"], "mufu");
}

TEST(Launch, OccupancyCountsSharedMemoryThreadsAndTensorMemory) {
  const auto resident = [](const Snippet& snippet) { return timing_of(snippet)["ctas_per_sm"].get<int>(); };
  EXPECT_EQ(resident({}), 6);
  EXPECT_EQ(resident({.dynamic_shared_bytes = 40 << 10}), 3);
  EXPECT_EQ(resident({.warps = 32}), 2);
  EXPECT_EQ(resident({.before = kAllocate + kRelinquish, .after = kFree, .device = machine::kB200}), 2);
  EXPECT_EQ(resident({.before = kAllocate, .after = kFree, .device = machine::kB200}), 1);
}

TEST(Launch, BankConflictsTakePasses) {
  const auto clocks = [](int stride) {
    const std::string address = fmt::format("mad.lo.u32 %r14, %r15, {}, %tile;", stride);
    return clocks_per_round({repeated("ld.volatile.shared.u32 %r#, [%r14];", 63) +
                                 "ld.volatile.shared.u32 %r0, [%r14]; and.b32 %r0, %r0, 0; add.u32 %r14, %r14, %r0;",
                             address}) /
           64;
  };
  EXPECT_LT(clocks(0), 2);
  EXPECT_LT(clocks(4), 2);
  EXPECT_NEAR(clocks(32), 8, 1);
  EXPECT_NEAR(clocks(128), 32, 2);
}

TEST(Sampling, ALargeLaunchSaysThatItsResultsAreNotComputed) {
  Rig rig({.body = kMarkOwnWord, .ctas = 1000});
  const auto profiler = make_profiler({.estimate = true, .rough = true});
  const machine::LaunchResult first = rig.run(*profiler);
  EXPECT_TRUE(first.sampled);
  const auto finished = std::count(rig.memory(), rig.memory() + 1000, 1);
  EXPECT_LE(finished, kAlwaysComputedCtas);
  EXPECT_NE(first.summary.find(fmt::format("only {} of the CTAs", finished)), std::string::npos) << first.summary;

  const machine::LaunchResult repeat = rig.run(*profiler);
  EXPECT_TRUE(repeat.sampled);
  EXPECT_EQ(repeat.warp_instructions, 0);
  EXPECT_EQ(repeat.estimated_seconds, first.estimated_seconds);
}

TEST(Sampling, EverythingRunsWhenItIsSmallOrAskedToOrReadsAtomicallyOrIsOnlyTraced) {
  const auto expect_whole = [](const Snippet& snippet, ProfileOptions options) {
    options.rough = true;
    Rig rig(snippet);
    const machine::LaunchResult result = rig.run(*make_profiler(options));
    EXPECT_FALSE(result.sampled);
    EXPECT_EQ(std::count(rig.memory(), rig.memory() + snippet.ctas, 1), snippet.ctas);
    EXPECT_EQ(result.estimated_seconds.has_value(), options.estimate);
  };
  expect_whole({.body = kMarkOwnWord, .ctas = kAlwaysComputedCtas}, {.estimate = true});
  expect_whole({.body = kMarkOwnWord, .ctas = 200}, {.estimate = true, .sample = false});
  expect_whole({.body = kMarkOwnWord + "atom.global.add.u32 %r0, [%memory+4096], 1;", .ctas = 200}, {.estimate = true});
  expect_whole({.body = kMarkOwnWord, .ctas = 200}, {.trace_path = "/dev/null"});
}

TEST(Sampling, OneWaveLastsAsLongAsItsLongestCta) {
  const std::string longer_by_index = "mov.u32 %r0, %ctaid.x; add.u32 %rounds, %rounds, %r0;";
  const double uneven = running_seconds({.body = kSlowChain, .before = longer_by_index, .ctas = 100});
  EXPECT_NEAR(uneven, running_seconds({.body = kSlowChain, .rounds = 100}), 0.01 * uneven);
}

TEST(Sampling, ARepeatIsTimedAgainWhenItsDataHasChanged) {
  Rig rig({.body = kSlowChain, .before = "ld.global.u32 %rounds, [%memory];", .ctas = 264});
  const auto profiler = make_profiler({.estimate = true, .rough = true});
  const auto seconds = [&](uint32_t rounds) {
    rig.memory()[0] = rounds;
    return *rig.run(*profiler).estimated_seconds - table_for(machine::kH100).kernel_launch_seconds;
  };
  const double short_run = seconds(100);
  EXPECT_NEAR(seconds(300) / short_run, 3, 0.1);
}

TEST(Sampling, UnevenCtasCostTheirMeanOverManyWaves) {
  Snippet snippet{.body = kSlowChain, .ctas = 132 * 64, .rounds = 32, .dynamic_shared_bytes = kMostOfAnSm};
  const double even = running_seconds(snippet);
  snippet.before = "mov.u32 %r0, %ctaid.x; div.u32 %r0, %r0, 132; sub.u32 %rounds, 64, %r0;";
  EXPECT_NEAR(running_seconds(snippet) / even, 1, 0.05);
}

TEST(Sampling, PiecesFromAnAtomicCounterAreSharedByAllCtas) {
  const std::string loop = R"({ mov.u32 %r1, %laneid; setp.eq.u32 %p1, %r1, 0;
    NEXT_PIECE: @%p1 atom.global.add.u32 %r0, [%memory], 1; shfl.sync.idx.b32 %r0, %r0, 0, 31, -1;
    setp.ge.u32 %p0, %r0, 1320; @%p0 bra NONE_LEFT;)" +
                           repeated(kSlowChain, 16) + "bra NEXT_PIECE; NONE_LEFT: }";
  const double one_piece = running_seconds({.after = repeated(kSlowChain, 16), .ctas = 132});
  EXPECT_NEAR(running_seconds({.after = loop, .ctas = 132}) / one_piece, 10.5, 1);
}

TEST(Sampling, ALongLoopIsRecordedOnlyInPartAndScaled) {
  Snippet snippet{.body = repeated("st.shared.u32 [cell], %r0;", 100), .rounds = 1000};
  const double short_run = timing_of(snippet)["clocks"];
  snippet.rounds = 60'000;
  const nlohmann::json timing = timing_of(snippet);
  EXPECT_NE(timing["warnings"].dump().find("too long to record"), std::string::npos);
  EXPECT_NEAR(timing["clocks"].get<double>() / short_run, 60, 1);
}

TEST(Cycles, FollowsTheModelInARepeatedLaunch) {
  Rig rig({.body = kSlowChain,
           .before = "mov.u32 %r1, %clock;",
           .after = "mov.u32 %r2, %clock; sub.u32 %r2, %r2, %r1; st.global.u32 [%memory], %r2;",
           .rounds = 10});
  const auto profiler = make_profiler({.estimate = true, .rough = true});
  rig.run(*profiler);
  rig.run(*profiler);
  EXPECT_NEAR(rig.memory()[0], 10 * 32 * measured("ex2: latency"), 200);
}

/// Warp 0 works and then arrives; warp 1 waits for that.
Snippet hand_off() {
  return {.body = "and.b32 %parity, %round, 1; @%second bra consume;" + kSlowChain +
                  "st.shared.f32 [cell], %f0; @%elected mbarrier.arrive.shared::cta.b64 _, [barriers+8]; bra done;"
                  "consume:\n.loc 1 77 1\n" +
                  wait_for("barriers+8", "%parity") + "\n.loc 1 78 1\ndone: bar.sync 0;",
          .warps = 2,
          .rounds = 4};
}

TEST(Summary, NamesTheLongestWaitOfEachRoleByLine) {
  const nlohmann::json timing = timing_of(hand_off());
  EXPECT_EQ(timing["bottleneck"], "latency");
  ASSERT_EQ(timing["roles"].size(), 2);
  EXPECT_EQ(timing["roles"][0]["name"], "exp");
  const nlohmann::json& longest = timing["roles"][1]["waits"][0];
  EXPECT_EQ(longest["for"], "barriers[1]");
  EXPECT_EQ(longest["line"], 77);
  EXPECT_GT(longest["share"], 0.7);
  EXPECT_NE(estimate(hand_off()).summary.find("for barriers[1] at snippet.cu:77"), std::string::npos);
}

TEST(Summary, NamesTheCallOfAWaitHelperInTheKernelsOwnFile) {
  Snippet snippet = hand_off();
  const std::string call = ".loc 1 77 1\n";
  snippet.body.insert(snippet.body.find(call) + call.size(), ".loc 1 5 1, function_name name, inlined_at 1 77 1\n");
  EXPECT_EQ(timing_of(snippet)["roles"][1]["waits"][0]["line"], 77);
}

TEST(Summary, LooksInsideAKernelThatOnlyForwardsToALibrary) {
  const std::string call = "\n.loc 1 10 1\n.loc 2 20 1, function_name name, inlined_at 1 10 1\n";
  const std::string wait =
      "\n.loc 2 21 1, function_name name, inlined_at 1 10 1"
      "\n.loc 2 90 1, function_name name, inlined_at 2 21 1\nbar.sync 0;";
  const auto line_of_wait = [&](int library_ops) {
    const trace::Launch launch = trace_of({call + repeated("add.f32 %f0, %f0, %f1;", library_ops) + wait});
    return launch.sources[launch.waits.back().begin.source].line;
  };
  EXPECT_EQ(line_of_wait(1), 10);
  EXPECT_EQ(line_of_wait(500), 21);
}

TEST(Replay, TheSimulatorsOwnOrderDoesNotShow) {
  Snippet snippet = hand_off();
  const double in_order = running_seconds(snippet);
  for (snippet.seed = 1; snippet.seed < 5; ++snippet.seed) EXPECT_EQ(running_seconds(snippet), in_order);
}

TEST(Tracing, AWaitEndsAfterTheArrivalThatEndedItsPhase) {
  const trace::Launch launch = trace_of(hand_off());
  uint64_t phase = 0;
  for (const trace::Wait& wait : launch.waits) {
    if (launch.barriers[wait.barrier].name != "barriers[1]") continue;
    const trace::Arrival& arrival = launch.arrivals.at(wait.last_arrival.value());
    EXPECT_EQ(wait.begin.warp, 1);
    EXPECT_EQ(arrival.issue.warp, 0);
    EXPECT_EQ(wait.phase, phase);
    EXPECT_EQ(arrival.phase, phase++);
    EXPECT_GE(wait.end, arrival.lands);
  }
  EXPECT_EQ(phase, 4);
  std::vector<trace::Cycles> ends(launch.tracks.size());
  for (const trace::Slice& slice : launch.slices) EXPECT_EQ(slice.begin, std::exchange(ends[slice.track], slice.end));
}

Snippet bulk_load() {
  return {.body =
              "and.b32 %parity, %round, 1;"
              "@%elected mbarrier.arrive.expect_tx.shared::cta.b64 _, [barriers], 4096;"
              "@%elected cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%memory], 4096, "
              "[barriers];" +
              wait_for("barriers", "%parity") + "tcgen05.ld.sync.aligned.32x32b.x2.b32 {%r0, %r1}, [8];",
          .before = kAllocate,
          .after = kFree,
          .device = machine::kB200,
          .ctas = 2,
          .rounds = 3};
}

TEST(Tracing, CopiesAndTensorMemoryAreRecorded) {
  const trace::Launch launch = trace_of(bulk_load());
  ASSERT_EQ(launch.copies.size(), 3);
  const trace::Copy& copy = launch.copies[0];
  EXPECT_EQ(copy.shared, launch.shared_variables.at(0).offset);
  EXPECT_EQ(copy.row_bytes, 4096);
  EXPECT_EQ(launch.barriers[copy.barrier.value()].name, "barriers[0]");
  EXPECT_GT(copy.end - copy.issue.time, table_for(machine::kB200).l2_latency);
  ASSERT_EQ(launch.tmem_accesses.size(), 3);
  EXPECT_GT(launch.tmem_accesses[0].issue.time, copy.end);
  EXPECT_EQ(launch.tmem_accesses[0].first_column, 8);
  ASSERT_EQ(launch.tmem_allocations.size(), 1);
  EXPECT_EQ(launch.tmem_allocations[0].columns, 256);
  EXPECT_GT(launch.tmem_allocations[0].freed, launch.tmem_accesses[2].issue.time);
}

TEST(Tracing, ALongClusterIsCutShortAndSaysSo) {
  const std::string store = repeated("st.shared.u32 [cell], %r0;", 100);
  EXPECT_FALSE(trace_of({.body = store, .rounds = 10}).truncated);
  const trace::Launch launch = trace_of({.body = store, .rounds = 1000});
  EXPECT_TRUE(launch.truncated);
  EXPECT_LT(launch.slices.back().end, launch.clocks);
}

TEST(Counters, CountWhatAllCtasExecuted) {
  const auto counters = nlohmann::json::parse(Rig(bulk_load()).run(*make_counters()).json_sections.at("counters"));
  EXPECT_EQ(counters["ctas"], 2);
  EXPECT_EQ(counters["tma_loads"], 6);
  EXPECT_EQ(counters["tma_load_bytes"], 6 * 4096);
  EXPECT_EQ(counters["tma_stores"], 0);
  EXPECT_EQ(counters["tmem_allocations"], 2);
  EXPECT_EQ(counters["tmem_columns_loaded"], 12);
  EXPECT_EQ(counters["instructions"]["and.b32"], 6);
}

}  // namespace
}  // namespace b200sim::timing::test
