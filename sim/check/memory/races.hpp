// Judges two overlapping accesses by the ordering rules of the PTX ISA, and words what is missing.
#pragma once

#include <string>

#include "sim/check/barriers/mbarriers.hpp"

namespace b200sim::check {

/// Two accesses, in the order in which this run made them, and where they overlap.
struct Conflict {
  const Access& earlier;
  const Access& later;
  bool in_tmem = false;
  uint32_t cta = 0;
  uint32_t position = 0;  ///< a shared offset, or a column
  uint32_t tmem_lane = 0;
  bool loaded_since = false;  ///< another warp has run `tcgen05.ld` on what `earlier` stored
};

class Races {
 public:
  Races(Ordering& order, const AsyncWork& work, const Mbarriers& mbarriers, Reporter& reporter)
      : order_(order), work_(work), mbarriers_(mbarriers), reporter_(reporter) {}

  void judge_shared(const Conflict& conflict);
  void judge_tmem(const Conflict& conflict);

 private:
  void judge_thread_access(const Conflict& conflict);
  void judge_proxy(const Conflict& conflict, bool is_fenced);
  void judge_lanes(const Conflict& conflict, Level level);
  void judge_load_store(const Conflict& conflict);
  void judge_fence_after(const Conflict& conflict, Stamp needed);

  // In race_reports.cpp.
  template <typename Describe>
  void report(Code code, Level level, const Conflict& conflict, Describe describe);
  std::string place(const Conflict& conflict) const;
  std::string describe_last_wait(const Mbarrier& barrier, const Access& waiter) const;
  void explain_completion(const Conflict& conflict, Finding& finding) const;
  void report_unordered(const Conflict& conflict);
  void report_in_flight(const Conflict& conflict);
  void report_unreleased(const Conflict& conflict, Level level);
  void report_proxy(const Conflict& conflict, Level level, LaneMask unfenced);
  void report_lanes(const Conflict& conflict, Level level, LaneMask silent);
  void report_unaware_lanes(const Conflict& conflict, LaneMask unaware);
  void report_unwaited(const Conflict& conflict, Level level);
  void report_tcgen05_fence(const Conflict& conflict, bool before);
  void report_live_mbarrier(const Conflict& conflict);

  Ordering& order_;
  const AsyncWork& work_;
  const Mbarriers& mbarriers_;
  Reporter& reporter_;
};

}  // namespace b200sim::check
