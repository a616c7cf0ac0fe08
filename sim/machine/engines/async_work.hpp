#pragma once

#include <deque>
#include <variant>
#include <vector>

#include "sim/machine/engines/tensor_core.hpp"
#include "sim/machine/events.hpp"

namespace b200sim::machine {

class Cluster;

/// The copies and tcgen05 operations that have been issued and not yet performed, and the choice of when each is.
/// Work never completes before every warp that can run has had a turn.
class AsyncWork {
 public:
  explicit AsyncWork(Cluster& cluster) : cluster_(cluster) {}

  void reset();
  void issue(BulkCopy copy);
  void issue(Mma mma);
  void issue(TmemCopy copy);
  void issue(Commit commit);
  AsyncId next_id() { return ++issued_; }

  /// Only for a copy that the cluster has postponed.
  void perform(const BulkCopy& copy);
  /// Performs what has fallen due.
  void end_round();
  /// For when no warp can run. False if there is nothing to perform.
  bool perform_next();
  /// Performs the copies that this wait does not leave pending.
  void finish_bulk_groups(const GroupWait& wait);

  TensorCore tensor_core;

 private:
  struct PendingCopy {
    BulkCopy copy;
    uint64_t due;
    uint32_t group;
  };
  /// One CTA's tcgen05 work. MMAs wait for a commit, so that what runs as one product never depends on the seed.
  struct TensorQueue {
    std::deque<std::variant<Mma, TmemCopy, Commit>> work;
    std::deque<uint64_t> commits_due;
  };

  uint64_t due_round();
  void perform_copy(size_t position);
  void perform_through_commit(TensorQueue& queue);
  template <typename Work>
  void enqueue(const Work& work);

  Cluster& cluster_;
  AsyncId issued_ = 0;
  uint64_t round_ = 0;
  std::deque<PendingCopy> copies_;
  std::vector<TensorQueue> tensor_queues_;
  std::vector<Mma> batch_;
};

}  // namespace b200sim::machine
