// Decides which findings of a cluster are worth the user's attention: one for each cause.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "sim/check/order/access.hpp"
#include "sim/check/report/rules.hpp"
#include "sim/layout/text.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check {

using layout::counted;
using machine::Finding;

class Reporter {
 public:
  explicit Reporter(bool strict) : strict_(strict) {}
  void begin_cluster(machine::ClusterView& view);
  void end_cluster();

  bool strict() const { return strict_; }
  const machine::ClusterView& view() const { return *view_; }
  /// The code of the error that threw the cluster's hand-offs out of step; empty if there was none.
  std::string_view origin() const { return origin_; }
  bool has_race() const { return has_race_; }

  /// Calls `describe(finding)` only if the finding will be reported. It has a location for each site with an op.
  template <typename Describe>
  void report(const Rule& rule, Level level, const Site& site, const Site& other, Describe describe) {
    if (!admit(rule, level, site, other)) return;
    Finding finding = start(rule, level, site, other);
    describe(finding);
    send(std::move(finding));
  }

  /// "warp 3", with its CTA if the cluster has several.
  std::string warp_name(const Site& site) const { return warps_name(site.cta, uint64_t{1} << site.warp); }
  std::string warps_name(uint32_t cta, uint64_t warps) const;
  std::string shared_name(machine::SharedAddress address, uint32_t element_bytes = 0) const;
  std::string barrier_name(machine::SharedAddress address) const { return shared_name(address, 8); }

 private:
  bool admit(const Rule& rule, Level level, const Site& site, const Site& other);
  Finding start(const Rule& rule, Level level, const Site& site, const Site& other) const;
  void send(Finding finding);

  bool strict_;
  machine::ClusterView* view_ = nullptr;
  std::unordered_set<uint64_t> blamed_;  ///< a rule, a level and a source line
  std::string_view origin_;
  bool has_race_ = false;
  /// A read of what nothing wrote is often a race whose write is yet to come, so these wait for the cluster's end.
  std::vector<Finding> unwritten_;
};

/// The kernel's own line, as "attention.cu:120", or the PTX line.
std::string line_of(const Site& site);
/// A hash of the whole chain of source lines behind an op.
uint64_t line_key(const Site& site);
/// "column 3", "columns 0-31"
std::string column_range(uint32_t first, uint32_t count);
/// "a TMA load", "an MMA"
std::string_view noun_of(const Access& access);
/// The same with "the".
std::string the(const Access& access);

}  // namespace b200sim::check
