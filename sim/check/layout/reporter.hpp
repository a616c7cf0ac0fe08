#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sim/check/layout/provenance.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check::operands {

/// Passes one cluster's findings on, each cause once, and holds back those that a later read would refute.
class Reporter {
 public:
  Reporter(machine::ClusterView& view, std::span<const Provenance> memories) : view_(view), memories_(memories) {}

  /// Returns whether the finding is an error.
  bool report(machine::Finding finding);

  /// A kernel that takes its steps out of order raises the same doubt at every tile; it is followed up once.
  bool is_first_doubt(const machine::Site& mma, machine::SharedAddress address) {
    return doubts_.emplace(mma.op, address).second;
  }
  /// With an accumulation, only a read that `note_read` credits to it refutes the finding.
  void report_unless_read(machine::SharedAddress address, std::optional<Time> accumulation, machine::Finding finding);
  void note_read(machine::SharedAddress address, Time accumulation) {
    std::erase_if(held_,
                  [&](const Held& held) { return held.address == address && held.accumulation == accumulation; });
  }
  void before_overwrite(machine::SharedAddress first, uint32_t bytes) {
    if (!held_.empty()) settle(first, bytes);
  }

 private:
  struct Held {
    machine::SharedAddress address;
    std::optional<Time> accumulation;
    machine::Finding finding;
  };
  struct Reported {
    std::string message;
    uint32_t line;
    machine::Level level;

    bool operator==(const Reported&) const = default;
  };

  void settle(machine::SharedAddress first, uint32_t bytes);

  machine::ClusterView& view_;
  std::span<const Provenance> memories_;
  std::set<std::pair<const machine::Op*, machine::SharedAddress>> doubts_;
  std::vector<Held> held_;
  std::vector<Reported> reported_;
};

}  // namespace b200sim::check::operands
