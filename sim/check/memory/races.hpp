// Judges two overlapping accesses by the ordering rules of the PTX ISA, and words what is missing.
#pragma once

#include <string>

#include "sim/check/barriers/mbarriers.hpp"
#include "sim/check/memory/shadow.hpp"
#include "sim/check/order/flags.hpp"

namespace b200sim::check {

/// Two accesses, in the order in which this run made them, and where they overlap.
struct Conflict {
  const Access& earlier;
  const Access& later;
  bool in_tmem = false;
  uint32_t cta = 0;
  uint32_t position = 0;  ///< a shared offset, or a column
  uint32_t tmem_lane = 0;
  /// What else has touched the overlap.
  struct History {
    const Shadow* shadow = nullptr;
    uint32_t cell = 0;
    Parts parts = 0;

    template <typename Test>
    bool has(Test test) const {
      return shadow->any_access(cell, parts, test);
    }
  } history;
  bool has_mma_between = false;  ///< the warp of `earlier` has since issued an MMA that reads tensor memory
};

inline bool is_plain_store(const Access& access) {
  return access.agent == Agent::thread &&
         access.site.op->info.is(machine::OpClass::store, machine::OpClass::matrix_store);
}

/// A warp's `tcgen05.ld`s have two counters: those that it has waited for, and then those whose registers it has used.
inline Stamp when_used(Stamp load_done) { return {load_done.component + 1, load_done.value}; }

class Races {
 public:
  Races(Ordering& order, const AsyncGroups& work, const Flags& flags, const Mbarriers& mbarriers, Reporter& reporter)
      : order_(order), work_(work), flags_(flags), mbarriers_(mbarriers), reporter_(reporter) {}

  void judge_shared(const Conflict& conflict);
  /// True only if judge_shared would find nothing for any pair of their lanes.
  bool follows_cp_async(const Access& cp_async, const Access& later) const;
  void judge_tmem(const Conflict& conflict);

 private:
  void judge_thread_access(const Conflict& conflict);
  void judge_async_access(const Conflict& conflict);
  /// True if the missing edge does not matter, because of the values that the two leave or find.
  bool is_harmless(const Conflict& conflict, Missing missing);
  Level level_of_weak_signal(const Conflict& conflict, Missing missing) const;
  /// False if no lane has fenced.
  bool judge_proxy(const Conflict& conflict, LaneMask unordered_lanes);
  void judge_load_store(const Conflict& conflict);
  void judge_fence_after(const Conflict& conflict, Stamp needed);

  // In race_reports.cpp.
  template <typename Describe>
  void report(Code code, Level level, const Conflict& conflict, Describe describe);
  std::string place(const Conflict& conflict) const;
  std::string describe_last_wait(const Mbarrier& barrier, const Access& waiter) const;
  void explain_completion(const Conflict& conflict, Finding& finding) const;
  void explain_group(const Conflict& conflict, Finding& finding) const;
  void report_unordered(const Conflict& conflict);
  void report_equal_stores(const Conflict& conflict);
  void report_in_flight(const Conflict& conflict);
  void report_weak_signal(const Conflict& conflict, Level level, Missing missing);
  void report_proxy(const Conflict& conflict, Level level, LaneMask unfenced);
  void report_lanes(const Conflict& conflict, Level level, MissingEdge edge);
  void report_unwaited(const Conflict& conflict, Level level);
  void report_tcgen05_fence(const Conflict& conflict, bool before);
  void report_live_mbarrier(const Conflict& conflict);

  Ordering& order_;
  const AsyncGroups& work_;
  const Flags& flags_;
  const Mbarriers& mbarriers_;
  Reporter& reporter_;
};

}  // namespace b200sim::check
