// Work that completes in groups: bulk stores, cp.async, wgmma, and tcgen05 operations up to a commit.
#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/check/order/ordering.hpp"

namespace b200sim::check {

class AsyncGroups {
 public:
  /// What a `commit_group` or a `tcgen05.commit` closed.
  struct Group {
    uint32_t last = 0;  ///< operation of the queue
    Site site;
    machine::SharedAddress barrier = 0;
  };
  /// A `tcgen05.commit` on its way.
  struct PendingCommit {
    machine::AsyncId id = 0;
    Access access;
    Channel message;  ///< what its arrival will tell
  };

  /// Some lanes' `cp.async` copies up to `last` are complete for whoever knows the stamp.
  struct CpAsyncCompletion {
    Site site;  ///< a wait, or a `cp.async.mbarrier.arrive`
    uint32_t last = 0;
    uint32_t issued = 0;  ///< by the warp, so far
    Stamp stamp;
  };

  explicit AsyncGroups(Ordering& order) : order_(order) {}
  void reset();

  /// Puts an operation in its thread's queue.
  Access issue(const Site& site, Agent agent);
  void close_group(const Site& site, machine::GroupKind kind);
  void wait(const machine::GroupWait& wait);
  /// The lanes' `cp.async` copies so far are complete when this phase of an mbarrier is.
  void attach_cp_async(const Site& site, Stamp end_of_phase);
  /// The first completion of the copy that `warp` knows of. It stands for the copy in Ordering's questions.
  std::optional<Access> known_completion(const Access& cp_async, WarpId warp) const;
  /// The first wait or arrival since the copy, by any lane of its warp.
  const CpAsyncCompletion* next_completion(const Access& cp_async) const;
  /// Reached when a bulk store has not only read its source but written global memory.
  static Stamp written_out(const Access& store) { return {store.done.component + 1, store.done.value}; }

  Access issue_commit(const machine::Commit& commit);
  void perform_commit(machine::AsyncId id);
  const PendingCommit& performed_commit() const { return performed_; }

  /// The recent groups that include the operation, oldest first.
  std::vector<Group> groups_covering(const Access& access) const;

 private:
  struct Queue {
    Component component = 0;
    uint32_t issued = 0;
    std::deque<Group> groups;

    void close(const Site& site, machine::SharedAddress barrier = 0);
    /// Calls `visit(lanes, group)` with the newest group that the wait does not leave pending, for each of `lanes`.
    template <typename Visit>
    void for_each_awaited(LaneMask lanes, uint32_t may_stay_pending, Visit visit) const;
  };
  /// The bulk stores that some lanes make together. Each is over when all of those lanes have waited for it.
  struct Storers {
    LaneMask lanes = 0;
    machine::PerLane<uint32_t> read{};  ///< the last operation that each lane knows to have read its source
    machine::PerLane<uint32_t> written{};
  };

  uint64_t key(const Site& site, Agent agent) const;
  Queue& queue(const Site& site, Agent agent);
  Queue& queue(const Site& site, const Storers& storers);
  void wait_for_wgmma(const machine::GroupWait& wait);
  void wait_for_stores(const machine::GroupWait& wait);
  void wait_for_cp_async(const machine::GroupWait& wait);
  std::span<const CpAsyncCompletion> completions_since(const Access& cp_async) const;

  Ordering& order_;
  std::unordered_map<uint64_t, Queue> queues_;
  std::vector<std::vector<Storers>> storers_;  ///< for each warp
  std::vector<Channel> warpgroups_;            ///< what the warps knew when they issued their wgmmas
  std::vector<std::vector<CpAsyncCompletion>> cp_async_completions_;  ///< for each warp
  std::deque<PendingCommit> commits_;
  PendingCommit performed_;
};

}  // namespace b200sim::check
