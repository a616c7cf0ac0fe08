// Happens-before between the clusters of a launch, which meet only at flags in global memory.
//
// A vector clock with a component for every warp of the grid would be too large. So this keeps a graph of the signals
// instead, and searches it only for the few accesses that do overlap.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "sim/check/order/frontier.hpp"

namespace b200sim::check {

/// A cluster's position in launch order.
using ClusterId = uint64_t;
/// Numbers the values that all flags take, from 1, in the order in which they are written.
using Version = uint32_t;

/// Which of its cluster's receipts come before an access.
struct GridPast {
  ClusterId cluster = 0;
  uint32_t number = 0;  ///< among the cluster's
  Frontier frontier;
  /// The cluster's first `own_receipts` include all those of the access's own warp. 0 if it has none.
  uint32_t own_receipts = 0;
  WarpId own_warp = 0;
  /// No version in this past is later, and every signal that follows the access is.
  Version time = 0;
};

/// An access anywhere in the grid.
struct GridAccess {
  Access access;
  ClusterId cluster = 0;
  const GridPast* past = nullptr;  ///< null if nothing from another cluster comes before it

  Version time() const { return past != nullptr ? past->time : 0; }
};

/// Any thread may call these.
class GridOrder {
 public:
  /// A strong write, with all that it passes on.
  struct Signal {
    ClusterId cluster = 0;
    Site site;
    Frontier frontier;
    uint32_t bytes = 0;
    bool is_release = false;
    bool is_atomic = false;  ///< it passes on what the flag held, too
  };
  /// A strong read of a flag, or the fence that acquires it later.
  struct Receipt {
    WarpId warp = 0;
    LaneMask lanes = 0;
    uint32_t epoch = 0;
    Version version = 0;
    ClockKind strength = ClockKind::executed;  ///< the last kind of order whose conditions it meets
  };

  /// `addresses` has the flag of each of the site's lanes.
  void send(Signal signal, const machine::PerLane<uint64_t>& addresses);
  /// A store that passes nothing on.
  void overwrite(LaneMask lanes, const machine::PerLane<uint64_t>& addresses);
  /// What each lane's flag holds now, or 0 if it holds no signal. False if none does.
  bool find_versions(LaneMask lanes, const machine::PerLane<uint64_t>& addresses, machine::PerLane<Version>& versions);
  /// Whether the flag still holds `version`, or what atomics have made of it.
  bool holds(uint64_t address, Version version);
  /// Returns the number of receipts that the cluster has now.
  uint32_t receive(ClusterId cluster, const Receipt& receipt);

  Missing missing_edge(const GridAccess& earlier, const GridAccess& later);
  /// Whether a chain between the two has a fence of this kind, at the end where it is needed.
  bool is_fenced(ClockKind kind, const GridAccess& earlier, const GridAccess& later);
  /// Whether a release at GPU scope has followed each of `earlier`'s lanes, and not only some lane of its warp.
  bool is_released_in_each_lane(const GridAccess& earlier, const GridAccess& later);
  /// Whether a read that comes before `later` saw the strong write `earlier` at this address.
  bool was_observed(const GridAccess& earlier, const GridAccess& later, uint64_t address);
  /// The first signal of a chain from one to the other.
  std::optional<Site> first_signal(const GridAccess& earlier, const GridAccess& later);

 private:
  struct Sent {
    Signal signal;
    uint32_t receipts = 0;  ///< that its cluster had by then
  };
  /// A store starts a sequence, and each atomic extends it. To read a version is to read all before it in its sequence.
  struct VersionInfo {
    uint64_t address = 0;
    uint32_t signal = 0;
    Version previous = 0;
    Version sequence = 0;  ///< its first version
  };
  struct Flag {
    Version version = 0;
    Version last_release = 0;
  };
  struct ClusterHistory {
    std::vector<Version> sent;
    std::vector<Receipt> receipts;
  };
  /// The kind of clock that each part of a chain must be in: up to the first signal, in between, and from the last.
  struct Chain {
    ClockKind first;
    ClockKind middle;
    ClockKind last;
    bool needs_each_lane = false;  ///< of the earlier access; otherwise any lane of its warp will do
  };
  /// A walk back from one past, newest version first. It stops as soon as it has an answer, and resumes for the next.
  struct Search {
    std::unordered_map<Version, Version> newest;  ///< reached in each sequence
    std::priority_queue<Version> open;
    std::unordered_set<Version> seen;
    std::unordered_set<uint32_t> followed;  ///< signals
  };

  Version add_version(uint64_t address, uint32_t signal, Version previous);
  void reach(Search& search, Version version) const;
  void follow_next(Search& search, ClockKind kind) const;
  Search& search_from(const GridAccess& later, Chain chain);
  /// The first version on a chain from one to the other, or 0. It may be limited to one flag.
  Version find_chain(const GridAccess& earlier, const GridAccess& later, Chain chain,
                     std::optional<uint64_t> flag = std::nullopt);

  std::mutex mutex_;
  std::vector<Sent> signals_;
  std::vector<VersionInfo> versions_{1};
  std::unordered_map<uint64_t, Flag> flags_;
  std::unordered_map<ClusterId, ClusterHistory> clusters_;
  std::map<std::tuple<ClusterId, uint32_t, LaneMask, ClockKind, ClockKind>, Search> searches_;
};

}  // namespace b200sim::check
