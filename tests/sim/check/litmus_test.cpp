// Holds Ordering, Flags and GridOrder against a slow oracle, on seeded random programs of signals and fences.
// The oracle has one node for each thread's event, and takes its edges from the PTX ISA's definitions word by word.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bitset>
#include <deque>
#include <random>
#include <set>

#include "sim/check/order/flags.hpp"

namespace b200sim::check {
namespace {

using machine::each_lane;
using machine::MemoryAccess;

constexpr size_t kMostEvents = 1024;
constexpr uint32_t kLanes = 3;  // in the last warp of a CTA, which is the one that the programs use
constexpr uint32_t kFlags = 2;

struct Thread {
  uint32_t cluster;
  uint32_t cta;
  uint32_t warp;
  uint32_t lane;

  bool operator==(const Thread&) const = default;
};

class Oracle {
 public:
  enum class Kind : uint8_t { data, load, store, atomic, fence, barrier };

  /// The event reads the flag's latest write, if it reads.
  size_t add(Thread thread, Kind kind, Order order = Order::weak, Scope scope = Scope::gpu, uint32_t flag = 0) {
    Event event{thread, kind, order, scope, flag};
    for (size_t index = 0; index < events_.size(); ++index) {
      if (events_[index].thread == thread) follow(event, index);
      if (reads(event) && writes(events_[index]) && events_[index].flag == flag) event.source = index;
    }
    events_.push_back(event);
    const size_t last = events_.size() - 1;
    for (size_t read = 0; read <= last; ++read) {
      if (is_acquire_pattern(read, last)) synchronise(read, last);
    }
    return last;
  }

  void barrier(const std::vector<Thread>& threads) {
    std::vector<size_t> arrivals;
    arrivals.reserve(threads.size());
    for (const Thread& thread : threads) arrivals.push_back(add(thread, Kind::barrier));
    for (const Thread& thread : threads) {
      const size_t pass = add(thread, Kind::barrier);
      for (const size_t arrival : arrivals) follow(events_[pass], arrival);
    }
  }

  bool happens_before(size_t first, size_t second) const { return events_[second].past[first]; }

 private:
  struct Event {
    Thread thread;
    Kind kind;
    Order order;
    Scope scope;
    uint32_t flag;
    std::optional<size_t> source = std::nullopt;
    std::bitset<kMostEvents> past = {};
  };

  static bool reads(const Event& event) { return event.kind == Kind::load || event.kind == Kind::atomic; }
  static bool writes(const Event& event) { return event.kind == Kind::store || event.kind == Kind::atomic; }
  static bool reaches(const Event& event, const Thread& other) {
    const bool same_cluster = event.thread.cluster == other.cluster;
    return event.scope == Scope::gpu ||
           (same_cluster && (event.scope == Scope::cluster || event.thread.cta == other.cta));
  }
  static bool are_morally_strong(const Event& a, const Event& b) {
    return reaches(a, b.thread) && reaches(b, a.thread);
  }

  void follow(Event& event, size_t earlier) const { event.past |= events_[earlier].past, event.past.set(earlier); }

  /// An acquire read, or a strong read and then an acquire fence.
  bool is_acquire_pattern(size_t read, size_t last) const {
    return reads(events_[read]) && acquires(events_[last].order) &&
           (read == last || (events_[last].kind == Kind::fence && events_[read].thread == events_[last].thread));
  }
  /// A release write; or a release fence, or a release write to the same flag, and then a strong write.
  bool is_release_pattern(size_t first, size_t write) const {
    const Event& head = events_[first];
    return releases(head.order) && head.thread == events_[write].thread &&
           (head.kind == Kind::fence || (writes(head) && head.flag == events_[write].flag));
  }

  void synchronise(size_t read, size_t last) {
    // The read observes its source, and through each atomic the write before that.
    for (auto write = events_[read].source; write; write = events_[*write].source) {
      if (!are_morally_strong(events_[*write], events_[read])) continue;
      for (size_t first = 0; first <= *write; ++first) {
        if (is_release_pattern(first, *write) && are_morally_strong(events_[first], events_[last]))
          follow(events_[last], first);
      }
    }
  }

  std::vector<Event> events_;
};

/// Runs one random program on both, a warp's instruction at a time.
class Litmus {
 public:
  Litmus(uint32_t seed, uint32_t clusters, uint32_t ctas, uint32_t warps) : random_(seed), ctas_(ctas), warps_(warps) {
    for (uint32_t cluster = 0; cluster < clusters; ++cluster) {
      Cluster& added = clusters_.emplace_back(clusters > 1 ? &grid_ : nullptr);
      // With one warp a CTA, the lanes are a whole warp. Otherwise they are always part of one.
      added.order.reset(ctas, (warps - 1) * machine::kWarpSize + kLanes);
      added.flags.reset(cluster);
    }
  }

  void step() {
    cluster_ = pick(clusters_.size());
    site_ = {static_cast<uint16_t>(pick(ctas_)), static_cast<uint16_t>(pick(warps_)),
             pick(2) == 0 ? kEveryLane : 1 + pick(kEveryLane), &op_};
    switch (pick(10)) {
      case 0:
      case 1: touch_data(); break;
      case 2: fence(); break;
      case 3: pick(3) == 0 ? sync_cta() : sync_lanes(); break;
      case 4:
      case 5: touch_flag(Oracle::Kind::store); break;
      case 6: touch_flag(Oracle::Kind::atomic); break;
      default: touch_flag(Oracle::Kind::load);
    }
  }

  uint32_t ordered = 0;  ///< pairs in different warps
  uint32_t unordered = 0;

 private:
  static constexpr LaneMask kEveryLane = (1 << kLanes) - 1;

  struct Cluster {
    explicit Cluster(GridOrder* grid) : flags(order, grid) {}
    Ordering order;
    Flags flags;
  };
  struct Data {
    GridAccess made;
    size_t event;
  };

  uint32_t pick(size_t count) { return random_() % count; }
  Scope pick_scope() { return static_cast<Scope>(std::min(pick(6), 2U)); }
  Thread thread(uint32_t lane) const { return {cluster_, site_.cta, site_.warp, lane}; }
  Ordering& order() { return clusters_[cluster_].order; }
  Flags& flags() { return clusters_[cluster_].flags; }
  void note(std::string_view what, Order order = Order::weak, Scope scope = Scope::gpu) {
    program_ += fmt::format("cluster {} CTA {} warp {} lanes {:03b}: {} order {} scope {}\n", cluster_, site_.cta,
                            site_.warp, site_.lanes, what, static_cast<int>(order), static_cast<int>(scope));
  }

  void touch_data() {
    note(fmt::format("data {}", data_.size()));
    for (const uint32_t lane : each_lane(site_.lanes)) {
      const Site own{site_.cta, site_.warp, machine::lane_bit(lane), &op_};
      const Data later{{order().access(own, true), cluster_, flags().past(own)},
                       oracle_.add(thread(lane), Oracle::Kind::data)};
      for (const Data& earlier : data_) {
        const bool is_ordered =
            (earlier.made.cluster == cluster_ &&
             order().missing_edge(earlier.made.access, later.made.access).what == Missing::nothing) ||
            grid_.missing_edge(earlier.made, later.made) == Missing::nothing;
        ASSERT_EQ(is_ordered, oracle_.happens_before(earlier.event, later.event))
            << "from data " << &earlier - data_.data() << " to lane " << lane << " of the last line:\n"
            << program_;
        if (earlier.made.cluster != cluster_ || earlier.made.access.warp != later.made.access.warp)
          ++(is_ordered ? ordered : unordered);
      }
      data_.push_back(later);
    }
  }

  void fence() {
    const auto direction = std::array{Order::acquire, Order::release, Order::acq_rel, Order::acq_rel}[pick(4)];
    const machine::Fence event{site_, machine::Fence::Kind::memory, ptx::Space::generic, direction, pick_scope()};
    note("fence", event.order, event.scope);
    order().fence(event);
    flags().fence(event);
    for (const uint32_t lane : each_lane(site_.lanes))
      oracle_.add(thread(lane), Oracle::Kind::fence, event.order, event.scope);
  }

  void sync_lanes() {
    note("syncwarp");
    order().sync_lanes(site_);
    std::vector<Thread> threads;
    for (const uint32_t lane : each_lane(site_.lanes)) threads.push_back(thread(lane));
    oracle_.barrier(threads);
  }

  void sync_cta() {
    site_.lanes = kEveryLane;
    note("syncthreads");
    Channel barrier;
    std::vector<Thread> threads;
    for (site_.warp = 0; site_.warp < warps_; ++site_.warp) {
      order().signal(site_, barrier, Order::release, Scope::cta);
      for (const uint32_t lane : each_lane(kEveryLane)) threads.push_back(thread(lane));
    }
    for (site_.warp = 0; site_.warp < warps_; ++site_.warp) order().observe(site_, barrier, Order::acquire, Scope::cta);
    oracle_.barrier(threads);
  }

  void touch_flag(Oracle::Kind kind) {
    const bool reads = kind != Oracle::Kind::store;
    const bool writes = kind != Oracle::Kind::load;
    // Lanes that write one flag together have no order among themselves, so one writes.
    if (writes) site_.lanes = machine::lane_bit(pick(kLanes));
    const bool acquire = reads && pick(3) != 0;
    const uint32_t flag = pick(kFlags);
    // Flags follows a release through its thread's later, weaker writes only in the usual case: see docs/ordering.md.
    const std::tuple writer(cluster_, site_.cta, site_.warp, site_.lanes, flag);
    const bool has_released = writes && releasers_.contains(writer);
    const bool release = has_released || (writes && pick(3) != 0);
    if (release) releasers_.insert(writer);
    const auto strength =
        std::array{Order::relaxed, Order::acquire, Order::release, Order::acq_rel}[acquire + 2 * release];
    machine::PerLane<uint64_t> addresses;
    addresses.fill(0x10000 + 256 * flag);
    auto access_kind = MemoryAccess::Kind::read;
    if (writes) access_kind = reads ? MemoryAccess::Kind::atomic : MemoryAccess::Kind::write;
    const MemoryAccess event{site_, ptx::Space::global, access_kind, strength, has_released ? Scope::gpu : pick_scope(),
                             4,     &addresses};
    note(fmt::format("{}{} flag {}", reads ? "read" : "", writes ? "write" : "", flag), strength, event.scope);
    if (reads) flags().read(event);
    if (writes) flags().write(event);
    for (const uint32_t lane : each_lane(site_.lanes)) oracle_.add(thread(lane), kind, strength, event.scope, flag);
  }

  std::mt19937 random_;
  uint32_t ctas_;
  uint16_t warps_;
  machine::Op op_;
  GridOrder grid_;
  std::deque<Cluster> clusters_;
  Oracle oracle_;
  std::vector<Data> data_;
  std::set<std::tuple<uint32_t, uint16_t, uint16_t, LaneMask, uint32_t>> releasers_;
  std::string program_;
  uint32_t cluster_ = 0;
  Site site_;
};

void run_programs(uint32_t clusters, uint32_t ctas, uint32_t warps) {
  constexpr uint32_t kPrograms = 500;
  constexpr uint32_t kSteps = 50;
  uint32_t ordered = 0;
  uint32_t unordered = 0;
  for (uint32_t seed = 0; seed < kPrograms; ++seed) {
    Litmus litmus(seed, clusters, ctas, warps);
    for (uint32_t step = 0; step < kSteps; ++step) ASSERT_NO_FATAL_FAILURE(litmus.step()) << "seed " << seed;
    ordered += litmus.ordered;
    unordered += litmus.unordered;
  }
  // Both answers must be common, or agreement would show little.
  EXPECT_GT(ordered, kPrograms);
  EXPECT_GT(unordered, kPrograms);
}

TEST(Litmus, WarpsOfOneCta) { run_programs(1, 1, 3); }
TEST(Litmus, CtasOfOneCluster) { run_programs(1, 3, 1); }
TEST(Litmus, ClustersOfOneWarp) { run_programs(3, 1, 1); }
TEST(Litmus, ClustersOfSeveralCtasAndWarps) { run_programs(2, 2, 2); }

}  // namespace
}  // namespace b200sim::check
