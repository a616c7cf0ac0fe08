// The order that `bar` and `barrier.cluster` give, and the misuse of a barrier's id.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "sim/check/order/ordering.hpp"
#include "sim/check/report/reporter.hpp"

namespace b200sim::check {

class NamedBarriers {
 public:
  NamedBarriers(Ordering& order, Reporter& reporter) : order_(order), reporter_(reporter) {}
  void reset(uint32_t ctas);

  void arrive(const machine::BarrierUse& use);
  void complete(uint32_t cta, uint32_t id);
  /// True for the last warp to pass a barrier at which the whole CTA has waited.
  bool pass(const machine::BarrierUse& use);
  /// Threads that have exited count as arrived wherever everyone is waited for.
  void exit(const Site& site);

  /// All that the CTA's threads knew when they exited.
  const Clock& exited(uint32_t cta) const { return exited_[cta].executed(); }

 private:
  struct Arrival {
    Access access;
    uint32_t threads = 0;
  };
  struct Barrier {
    std::unique_ptr<Channel> gathered = std::make_unique<Channel>();  ///< these two change places when it completes
    std::unique_ptr<Channel> published = std::make_unique<Channel>();
    std::vector<Arrival> arrivals;
    std::vector<Arrival> previous;
    bool has_had_waiter = false;
    std::function<void()> held_report;
    uint32_t passes = 0;  ///< since it last completed
  };

  Barrier& barrier(uint32_t cta, uint32_t id);
  void check(Barrier& barrier, uint32_t id, const Arrival& arrival);
  void report_substitute(uint32_t id, const Site& late, const Site& earlier);
  void report_second_arrival(Level level, uint32_t id, const Site& first, const Site& second);

  Ordering& order_;
  Reporter& reporter_;
  std::vector<std::unique_ptr<Barrier>> barriers_;  ///< each made at its first use, since most are never used
  std::vector<Channel> exited_;
};

}  // namespace b200sim::check
