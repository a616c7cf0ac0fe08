// Races between launches, streams and copies.
#include <random>
#include <set>

#include "tests/sim/device/card.hpp"

namespace b200sim::device {
namespace {

using diagnostics::Level;

// NOLINTNEXTLINE(misc-multiple-inheritance): a fixture is a card, and a test may make a second one.
class Races : public testing::Test, public Card {};

TEST_F(Races, AReportNamesBothKernelsTheirStreamsAndTheMissingEvent) {
  streams.submit(one, kernel("next", y, x));
  streams.submit(kLegacyStream, kernel("wait_next", z, y));
  ASSERT_THAT(codes(), ElementsAre(Code::stream_race));
  EXPECT_EQ(findings[0].message,
            "`wait_next` on the default stream reads allocation 2, which `next` on non-blocking stream 1 writes, and "
            "nothing orders the two");
  ASSERT_EQ(findings[0].locations.size(), 2);
  EXPECT_THAT(findings[0].locations[0].ptx, HasSubstr("ld.global"));
  EXPECT_THAT(findings[0].locations[1].ptx, HasSubstr("st.global"));
  EXPECT_THAT(findings[0].advice[0], HasSubstr("cudaStreamWaitEvent on the default stream"));
}

TEST_F(Races, ReadsAndAtomicsDoNotRaceWithTheirLike) {
  int* total = allocate();
  streams.submit(one, kernel("next", y, x));
  streams.submit(two, kernel("next", z, x));
  streams.submit(one, kernel("count", total));
  streams.submit(two, kernel("count", total));
  EXPECT_THAT(codes(), IsEmpty());
  simulator.memory.fill({"cudaMemsetAsync", {total, 4}}, one, true);
  EXPECT_THAT(codes(), ElementsAre(Code::stream_race));
}

TEST_F(Races, AnEventCoversOnlyWhatWasBeforeItsRecord) {
  order(one, two);
  streams.submit(one, kernel("next", y, x));
  streams.submit(two, kernel("next", x, z));
  EXPECT_THAT(codes(), ElementsAre(Code::stream_race));
}

TEST_F(Races, InterleavedRowsDoNotRace) {
  int* matrix = allocate(64);
  simulator.memory.fill({"left", {matrix, 16, 8, 32}}, one, true);
  simulator.memory.fill({"right", {matrix + 4, 16, 8, 32}}, two, true);
  EXPECT_THAT(codes(), IsEmpty());
  streams.submit(two, kernel("next", x, matrix + 59));
  ASSERT_THAT(codes(), ElementsAre(Code::stream_race));
  EXPECT_EQ(findings[0].notes[0], "both touch byte 236 of allocation 4");
}

TEST_F(Races, SynchronousCallsWaitOnlyWhereCudaDoes) {
  int pageable = 0;
  const auto code_after = [&](const std::function<void()>& call) {
    streams.synchronize_device();
    findings.clear();
    call();
    streams.submit(one, kernel("next", x, y));
    return codes();
  };
  Memory& memory = simulator.memory;
  EXPECT_THAT(code_after([&] { memory.copy({"", {&pageable, 4}, {x, 4}}, kLegacyStream, false); }), IsEmpty());
  EXPECT_THAT(code_after([&] { memory.copy({"", {y, 4}, {&pageable, 4}}, kLegacyStream, false); }),
              ElementsAre(Code::unfinished_copy));
  EXPECT_THAT(code_after([&] { memory.copy({"", {y, 4}, {z, 4}}, kLegacyStream, false); }),
              ElementsAre(Code::stream_race));
  EXPECT_THAT(code_after([&] { memory.fill({"", {y, 4}}, kLegacyStream, false); }), ElementsAre(Code::stream_race));
}

TEST_F(Races, AFreeOnAnotherStreamNeedsAnEvent) {
  streams.submit(one, kernel("next", y, x));
  simulator.memory.free_on_stream("cudaFreeAsync", y, one);
  EXPECT_THAT(codes(), IsEmpty());
  simulator.memory.free_on_stream("cudaFreeAsync", x, two);
  EXPECT_THAT(codes(), ElementsAre(Code::use_after_free));
}

TEST_F(Races, BranchesOfACapturedGraphNeedAnEdge) {
  for (const bool has_edge : {true, false}) {
    streams.begin_capture(one, CaptureMode::global);
    order(one, two);
    streams.submit(one, kernel("next", y, x));
    if (has_edge) order(one, two);
    streams.submit(two, kernel("next", z, y));
    order(two, one);
    streams.launch(one, simulator.graphs.instantiate(streams.end_capture(one)));
    ASSERT_EQ(findings.size(), has_edge ? 0 : 1);
  }
  EXPECT_THAT(findings[0].notes[1], HasSubstr("nodes of one graph"));
}

struct Chain {
  const char* name;
  const char* primary;  ///< writes y
  const char* between;  ///< a dependent launch that touches nothing
  const char* last;     ///< a dependent launch that reads y
  std::optional<Level> level;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): a fixture is a card, and a test may make a second one.
class DependentLaunch : public testing::TestWithParam<Chain>, public Card {
 protected:
  void submit_chain() {
    streams.submit(one, kernel(GetParam().primary, y, x));
    if (GetParam().between != nullptr) streams.submit(one, dependent(GetParam().between, nullptr));
    streams.submit(one, dependent(GetParam().last, z, y));
  }
  void expect_verdict() {
    ASSERT_EQ(findings.size(), GetParam().level ? 1 : 0);
    if (findings.empty()) return;
    EXPECT_EQ(findings[0].code, Code::missing_dependency_wait);
    EXPECT_EQ(findings[0].level, GetParam().level);
  }
};

TEST_P(DependentLaunch, OnAStream) {
  submit_chain();
  expect_verdict();
}

TEST_P(DependentLaunch, InAGraph) {
  streams.begin_capture(one, CaptureMode::global);
  submit_chain();
  streams.launch(two, simulator.graphs.instantiate(streams.end_capture(one)));
  expect_verdict();
}

INSTANTIATE_TEST_SUITE_P(
    Races, DependentLaunch,
    testing::Values(Chain{"waits", "trigger_next", nullptr, "wait_next"},
                    Chain{"reads_early", "trigger_next", nullptr, "load_wait_store", Level::error},
                    Chain{"written_before_trigger", "next_trigger", nullptr, "load_wait_store", Level::warning},
                    Chain{"no_trigger", "next", nullptr, "load_wait_store", Level::strict},
                    Chain{"overtakes_two", "trigger_next", "trigger_wait", "load_wait_store", Level::error},
                    Chain{"held_back_by_a_wait", "trigger_next", "wait_trigger", "load_wait_store"}),
    [](const auto& info) { return info.param.name; });

TEST_F(Races, ALongProgramKeepsFewRecordsAndStillRemembersARareOne) {
  int* rare = allocate();
  int* many = allocate(3000);
  streams.submit(one, kernel("next", rare, x));
  for (int repeat = 0; repeat < 3000; ++repeat) simulator.memory.fill({"a fill", {y, 4}}, one, true);
  EXPECT_EQ(simulator.races.records().size(), 2);
  streams.submit(two, kernel("next", z, rare));
  EXPECT_THAT(codes(), ElementsAre(Code::stream_race));

  for (int index = 0; index < 3000; ++index) simulator.memory.fill({"a fill", {many + index, 4}}, one, true);
  EXPECT_LE(simulator.races.records().size(), 1024);
  streams.synchronize_device();
  EXPECT_THAT(simulator.races.records(), IsEmpty());
}

/// The oracle keeps, for each stream, each event and the host, the whole set of the work that is before it.
TEST(RandomPrograms, RaceExactlyWhenNoChainOfWaitsOrdersTwoFills) {
  using Set = std::set<int>;
  const auto join = [](Set& set, const Set& other) { set.insert(other.begin(), other.end()); };
  int races = 0;
  for (uint32_t seed = 0; seed < 100; ++seed) {
    Card card;
    std::mt19937 random(seed);
    const Handle handles[] = {kLegacyStream, kPerThreadStream, card.streams.create(), card.one, card.two};
    const Handle events[] = {card.streams.create_event(), card.streams.create_event()};
    Set before_stream[5];
    Set before_event[2];
    Set before_host;
    Set fills;
    for (int step = 0; step < 40; ++step) {
      const size_t stream = random() % 5;
      const size_t event = random() % 2;
      Set before = before_stream[stream];
      join(before, before_host);
      for (size_t other = 0; other < 3 && stream < 3; ++other) {
        if (stream == 0 || other == 0) join(before, before_stream[other]);
      }
      switch (random() % 6) {
        case 0:
          card.findings.clear();
          card.simulator.memory.fill({"a fill", {card.x, 4}}, handles[stream], true);
          ASSERT_EQ(card.findings.empty(), std::ranges::includes(before, fills)) << "seed " << seed << " step " << step;
          races += card.findings.empty() ? 0 : 1;
          fills.insert(step);
          before.insert(step);
          before_stream[stream] = before;
          break;
        case 1:
        case 2:
          card.streams.record(events[event], handles[stream]);
          before_event[event] = before_stream[stream] = before;
          break;
        case 3:
          card.streams.wait(handles[stream], events[event]);
          join(before_stream[stream], before_event[event]);
          break;
        case 4:
          card.streams.synchronize_event(events[event]);
          join(before_host, before_event[event]);
          break;
        default: card.streams.synchronize(handles[stream]); join(before_host, before);
      }
    }
  }
  EXPECT_GT(races, 100);
}

TEST(StridedRanges, OverlapExactlyWhereTheirBytesDo) {
  std::mt19937 random(1);
  const auto make = [&](std::set<uint64_t>& bytes) {
    Range range{.begin = random() % 40, .bytes = 1 + random() % 4, .count = 1 + random() % 5};
    range.stride = range.count > 1 ? range.bytes + random() % 8 : 0;
    range.for_each_run([&](uint64_t begin, uint64_t end) {
      while (begin < end) bytes.insert(begin++);
    });
    return range;
  };
  for (int trial = 0; trial < 2000; ++trial) {
    std::set<uint64_t> in_one;
    std::set<uint64_t> in_other;
    const Range one = make(in_one);
    const Range other = make(in_other);
    const auto common = std::ranges::find_first_of(in_one, in_other);
    ASSERT_EQ(first_common_byte(one, other), common != in_one.end() ? std::optional(*common) : std::nullopt);
  }
}

}  // namespace
}  // namespace b200sim::device
