// Judges two accesses to the same bytes of global memory, and words what is missing between them.
#pragma once

#include <optional>

#include "sim/check/global/global_shadow.hpp"
#include "sim/check/report/reporter.hpp"

namespace b200sim::check {

struct GlobalConflict {
  explicit GlobalConflict(const Overlap& found)
      : overlap(found), earlier(found.access_of(found.earlier)), later(found.access_of(found.later)) {}

  /// The narrowest scope that includes both threads.
  Scope distance() const {
    if (earlier.cluster != later.cluster) return Scope::gpu;
    return earlier.access.site.cta == later.access.site.cta ? Scope::cta : Scope::cluster;
  }

  Overlap overlap;
  GridAccess earlier;
  GridAccess later;
};

/// What lies between the two accesses. A cluster's clocks can say, and so can the grid's signals.
class Relation {
 public:
  virtual ~Relation() = default;
  /// From `earlier`, which is the conflict's own or else its issue.
  virtual MissingEdge missing_edge(const GridAccess& earlier, const GlobalConflict& conflict) = 0;
  virtual bool is_fenced(ClockKind kind, const GlobalConflict& conflict) = 0;
  virtual bool is_released_in_each_lane(const GlobalConflict& conflict) = 0;
  /// Whether a strong read before the later access saw the earlier one's value.
  virtual bool was_observed(const GlobalConflict& conflict) = 0;
  virtual std::optional<Site> first_signal(const GlobalConflict&) { return std::nullopt; }
};

class GridRelation final : public Relation {
 public:
  explicit GridRelation(GridOrder& order) : order_(order) {}

  MissingEdge missing_edge(const GridAccess& earlier, const GlobalConflict& conflict) override {
    return {order_.missing_edge(earlier, conflict.later)};
  }
  bool is_fenced(ClockKind kind, const GlobalConflict& conflict) override {
    return order_.is_fenced(kind, conflict.earlier, conflict.later);
  }
  bool is_released_in_each_lane(const GlobalConflict& conflict) override {
    return order_.is_released_in_each_lane(conflict.earlier, conflict.later);
  }
  bool was_observed(const GlobalConflict& conflict) override {
    return order_.was_observed(conflict.earlier, conflict.later, conflict.overlap.address());
  }
  std::optional<Site> first_signal(const GlobalConflict& conflict) override {
    return order_.first_signal(conflict.earlier, conflict.later);
  }

 private:
  GridOrder& order_;
};

struct GlobalVerdict {
  Code code;
  Level level;
  MissingEdge edge;
  bool is_duplicate = false;  ///< the two store equal bytes
};

/// `edge` is the relation's. `are_equal` says that both accesses store the same bytes; it matters only without an edge.
std::optional<GlobalVerdict> judge_global(const GlobalConflict& conflict, Relation& relation, MissingEdge edge,
                                          bool are_equal, const machine::Kernel& kernel);

/// Fills in all of the finding but its code and level.
void describe_global(const GlobalConflict& conflict, const GlobalVerdict& verdict, Relation& relation,
                     const machine::Launch& launch, Finding& finding);

}  // namespace b200sim::check
