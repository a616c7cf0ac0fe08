// The simulator as an object: memory, streams that wait, and graphs.
#include "tests/sim/device/card.hpp"

namespace b200sim::device {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): a fixture is a card, and a test may make a second one.
class Device : public testing::Test, public Card {};

TEST_F(Device, AFaultStaysWithItsOwnSimulatorUntilItIsReset) {
  Card other;
  streams.submit(one, kernel("next", nullptr, x));
  other.streams.submit(other.one, other.kernel("next", other.y, other.x));
  EXPECT_THAT(codes(), ElementsAre(Code::out_of_bounds));
  EXPECT_EQ(error_of([&] { streams.synchronize(two); }), Error::illegal_address);
  EXPECT_EQ(error_of([&] { other.streams.synchronize_device(); }), Error::none);
  EXPECT_EQ(*other.y, 1);
  EXPECT_THAT(other.codes(), IsEmpty());

  simulator.reset();
  EXPECT_EQ(error_of([&] { streams.synchronize_device(); }), Error::none);
  EXPECT_EQ(simulator.memory.global.used(), 0);
}

TEST_F(Device, AStalePointerDoesNotReachANewerAllocation) {
  simulator.memory.free("cudaFree", x);
  for (int count = 0; count < 20; ++count) EXPECT_NE(allocate(), x);
  streams.submit(one, kernel("next", x, y));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].message, HasSubstr("allocation 1, which has been freed"));
}

TEST_F(Device, AStaleHandleIsRefused) {
  streams.destroy(one);
  streams.create();
  EXPECT_EQ(error_of([&] { streams.synchronize(one); }), Error::invalid_handle);
}

TEST_F(Device, AKernelWaitsForTheHost) {
  int* flag = allocate(1, MemoryKind::pinned_host);
  int pageable = 40;
  streams.submit(one, kernel("poll_next", y, x, flag));
  simulator.memory.copy({"a copy", {x, 4}, {&pageable, 4}}, one, true);
  streams.submit(one, kernel("next", z, x));
  pageable = 0;  // the queued copy has taken its bytes already
  EXPECT_EQ(error_of([&] { streams.synchronize(one, true); }), Error::not_ready);
  EXPECT_EQ(error_of([&] { streams.synchronize(two, true); }), Error::none);
  EXPECT_EQ(*z, 0);

  *flag = 1;
  streams.synchronize(one);
  EXPECT_EQ(*y, 1);
  EXPECT_EQ(*z, 41);
  EXPECT_THAT(codes(), IsEmpty());
}

TEST_F(Device, AKernelWaitsForOneOnAnotherStream) {
  int* flag = allocate();
  streams.submit(one, kernel("poll_next", z, y, flag));
  streams.submit(two, kernel("next_signal", y, x, flag));
  streams.synchronize_device();
  EXPECT_EQ(*z, 2);
  EXPECT_THAT(codes(), IsEmpty());
}

TEST_F(Device, AKernelThatWaitsForOneQueuedBehindItIsADeadlock) {
  int* flag = allocate();
  streams.submit(one, kernel("poll_next", z, y, flag));
  order(one, two);
  streams.submit(two, kernel("next_signal", y, x, flag));
  EXPECT_THAT(codes(), IsEmpty());
  EXPECT_NE(error_of([&] { streams.synchronize(two); }), Error::none);
  EXPECT_THAT(codes(), ElementsAre(Code::deadlock));
}

TEST_F(Device, ALoopAroundAQueryDoesNotHideADeadlock) {
  streams.submit(one, kernel("poll_next", z, y, allocate()));
  for (int query = 0; query < 1000; ++query) error_of([&] { streams.synchronize(one, true); });
  EXPECT_THAT(codes(), ElementsAre(Code::deadlock));
}

TEST_F(Device, AGraphRunsInTheOrderOfItsEdges) {
  Graph& graph = simulator.graphs[simulator.graphs.create()];
  const Handle last = graph.add(kernel("next", z, y), {}, {});
  const Handle first = graph.add(kernel("next", y, x), {}, {});
  graph.connect({first}, last);
  const Handle instance = simulator.graphs.instantiate(simulator.graphs.clone(graph.handle));
  streams.launch(one, instance);
  streams.launch(two, instance);  // waits for the first launch of the instance
  EXPECT_EQ(*z, 2);
  EXPECT_THAT(codes(), IsEmpty());
}

TEST_F(Device, ALaunchOnTheDefaultStreamEscapesACapture) {
  streams.begin_capture(one, CaptureMode::global);
  streams.submit(two, kernel("count", x));
  EXPECT_THAT(codes(), IsEmpty());
  streams.submit(kLegacyStream, kernel("count", y));
  EXPECT_THAT(codes(), ElementsAre(Code::escaped_capture));
  EXPECT_THAT(simulator.graphs[streams.end_capture(one)].nodes, IsEmpty());
  EXPECT_EQ(*y, 1);
}

TEST_F(Device, OnlyTheCallThatBreaksACaptureIsReported) {
  streams.begin_capture(one, CaptureMode::global);
  EXPECT_EQ(error_of([&] { allocate(); }), Error::capture_unsupported);
  EXPECT_EQ(error_of([&] { streams.synchronize_device(); }), Error::capture_unsupported);
  EXPECT_EQ(error_of([&] { streams.end_capture(one); }), Error::capture_invalidated);
  ASSERT_THAT(codes(), ElementsAre(Code::capture_invalidated));
  EXPECT_THAT(findings[0].message, HasSubstr("allocates memory"));
}

}  // namespace
}  // namespace b200sim::device
