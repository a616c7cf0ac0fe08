// An access may go unchecked only while nothing since the last barrier could race with it.
#include "sim/check/memory/deferred_accesses.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

#include "sim/machine/kernel.hpp"

namespace b200sim::check {
namespace {

using machine::MemoryAccess;
using Kind = MemoryAccess::Kind;
using Pattern = machine::AddressRange::Pattern;

constexpr uint32_t kBytes = 16384;

struct Made {
  Kind kind;
  std::set<uint64_t> bytes;
  bool is_listed = false;
};

std::set<uint64_t> bytes_of(const MemoryAccess& event) {
  std::set<uint64_t> bytes;
  for (const uint32_t lane : machine::each_lane(event.site.lanes)) {
    for (uint32_t byte = 0; byte < event.bytes; ++byte) bytes.insert((*event.addresses)[lane] + byte);
  }
  return bytes;
}

bool may_race(const Made& one, const Made& other) {
  if (one.kind == other.kind && one.kind != Kind::write) return false;
  return std::ranges::any_of(one.bytes, [&](uint64_t byte) { return other.bytes.contains(byte); });
}

class Deferral : public testing::Test {
 protected:
  void SetUp() override {
    launch_.kernel = &kernel_;
    launch_.dynamic_shared_bytes = kBytes;
    deferred_.reset(launch_);
  }

  void pass_barrier() {
    deferred_.pass_barrier();
    made_.clear();
  }

  /// The epoch stands for the access's number.
  void make_access() {
    const MemoryAccess event = random_event();
    const Access access{.site = event.site,
                        .writes = event.kind != Kind::read,
                        .is_strong = event.kind == Kind::atomic,
                        .epoch = static_cast<uint32_t>(made_.size())};
    const Made own{event.kind, bytes_of(event), deferred_.defer(event, access)};
    if (!own.is_listed) {
      deferred_.prepare_for(event.range, access, [&](const MemoryAccess& entered, const Access& as) {
        Made& listed = made_.at(as.epoch);
        EXPECT_TRUE(std::exchange(listed.is_listed, false));
        EXPECT_EQ(bytes_of(entered), listed.bytes);
        EXPECT_EQ(std::pair(as.writes, as.is_strong),
                  std::pair(listed.kind != Kind::read, listed.kind == Kind::atomic));
      });
    }
    for (const Made& earlier : made_) ASSERT_FALSE((own.is_listed || earlier.is_listed) && may_race(earlier, own));
    ++(own.is_listed ? listed_ : checked_);
    made_.push_back(own);
  }

  uint32_t listed_ = 0;
  uint32_t checked_ = 0;

 private:
  MemoryAccess random_event() {
    const auto pattern = std::array{Pattern::uniform, Pattern::consecutive, Pattern::scattered}[random_() % 3];
    const uint32_t bytes = 1U << random_() % 5;
    const LaneMask lanes = machine::kAllLanes >> random_() % machine::kWarpSize;
    const uint32_t window = pattern == Pattern::scattered ? 64U << random_() % 8 : machine::kWarpSize * bytes;
    const uint64_t start = machine::kSharedBase + random_() % (kBytes - window) / bytes * bytes;
    for (uint32_t lane = 0; lane < machine::kWarpSize; ++lane) {
      const uint32_t place = pattern == Pattern::scattered ? random_() % (window / bytes) : lane;
      addresses_[lane] = start + (pattern == Pattern::uniform ? 0 : place * bytes);
    }
    MemoryAccess event{.site = {0, 0, lanes, &op_},
                       .space = ptx::Space::shared,
                       .kind = std::array{Kind::read, Kind::write, Kind::atomic}[random_() % 3],
                       .bytes = bytes,
                       .addresses = &addresses_};
    const std::set<uint64_t> touched = bytes_of(event);
    event.range = {pattern, static_cast<uint32_t>(*touched.rbegin() + 1 - *touched.begin()), *touched.begin()};
    return event;
  }

  std::mt19937 random_{1};
  machine::Kernel kernel_;
  machine::Launch launch_;
  machine::Op op_;
  machine::PerLane<uint64_t> addresses_{};
  DeferredAccesses deferred_;
  std::vector<Made> made_;
};

TEST_F(Deferral, NeverHidesAPairThatMayRace) {
  for (int interval = 0; interval < 200; ++interval) {
    for (int access = 0; access < 30; ++access) ASSERT_NO_FATAL_FAILURE(make_access()) << "interval " << interval;
    pass_barrier();
  }
  EXPECT_GT(listed_, checked_);
  EXPECT_GT(checked_, 200);
}

}  // namespace
}  // namespace b200sim::check
