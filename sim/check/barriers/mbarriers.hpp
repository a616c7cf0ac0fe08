// The order that mbarriers give, and the rules of their phases.
#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/check/order/async_groups.hpp"
#include "sim/check/report/reporter.hpp"

namespace b200sim::check {

using machine::SharedAddress;

struct Mbarrier {
  /// All that one warp's instruction gave to one phase.
  struct Share {
    Site site;
    Stamp known_by;
    uint32_t times = 0;
    uint32_t arrivals = 0;
    uint32_t expected_bytes = 0;
    uint32_t copied_bytes = 0;  ///< counted at issue
  };
  using Phase = std::vector<Share>;

  /// A warp's latest dealings with the barrier.
  struct User {
    Access last_use;
    Site wait;  ///< the latest that succeeded
    uint32_t wait_epoch = 0;
    uint32_t parity = 0;
    uint64_t phases_seen = 0;
    bool saw_nothing_new = false;  ///< that wait passed at once: on a fresh barrier, or on a phase seen before
  };

  SharedAddress address = 0;
  bool is_live = false;
  Access init;
  bool init_is_fenced = false;
  uint32_t count = 0;
  Component component = 0;
  uint32_t earlier_phases = 0;  ///< before the latest init
  uint64_t phase = 0;
  std::optional<uint64_t> phases_waited_for;  ///< the most that any wait has seen
  uint32_t copies_in_flight = 0;
  Channel gathered;   ///< from all arrivals so far
  Channel published;  ///< the same, when the last phase ended
  std::array<Phase, 3> recent;
  std::vector<User> users;  ///< by warp
  Site remote_arrival;

  Phase& shares(uint64_t of_phase) { return recent[of_phase % recent.size()]; }
  const Phase& shares(uint64_t of_phase) const { return recent[of_phase % recent.size()]; }
  Stamp end_of(uint64_t of_phase) const { return {component, static_cast<uint32_t>(earlier_phases + of_phase + 1)}; }
};

class Mbarriers {
 public:
  Mbarriers(Ordering& order, AsyncGroups& work, Reporter& reporter) : order_(order), work_(work), reporter_(reporter) {}
  void reset() {
    barriers_.clear();
    has_relaxed_waits_ = false;
  }

  void init(const Site& site, SharedAddress address, uint32_t count);
  void invalidate(const Site& site, SharedAddress address);
  void fence_inits(const Site& site);
  /// Null if there is no live barrier, which the machine reports.
  Mbarrier* use(const Site& site, SharedAddress address);
  /// Returns the stamp of the copy's completion: the end of the phase that is now in progress.
  Stamp issue_copy(const machine::BulkCopy& copy);
  void update(const machine::MbarrierUpdate& update);
  void end_phase(SharedAddress address);
  void wait_succeeded(const machine::MbarrierWait& wait);

  bool has_relaxed_waits() const { return has_relaxed_waits_; }
  const Mbarrier* find(SharedAddress address) const;
  const Mbarrier* find_by_component(Component component) const;
  /// Points at the warp's latest wait that saw nothing new, if there is one: its parity may be wrong. A producer's
  /// first wait passes on a fresh barrier by design, so that counts only for a reader.
  bool note_suspect_wait(const Access& access, Finding& finding) const;

 private:
  void check_init(const Mbarrier& barrier, const Access& use);
  /// True if it reported a use that may still be going on.
  bool check_idle(const Mbarrier& barrier, const Site& site, std::string_view instruction);
  void check_previous_phase(Mbarrier& barrier, const Site& site, const Clock& clock, std::string_view what);
  void check_scope(const Mbarrier& barrier, const Site& site, machine::Scope scope, const Site& other);
  void check_waiters(const Mbarrier& barrier);
  void report_too_few_bytes(const Mbarrier& barrier);

  Ordering& order_;
  AsyncGroups& work_;
  Reporter& reporter_;
  std::unordered_map<SharedAddress, Mbarrier> barriers_;
  Site last_update_;
  bool has_relaxed_waits_ = false;
};

/// A phase's expected bytes, then its copies, a line for each instruction.
std::string describe_bytes(const Mbarrier::Phase& phase, const Reporter& reporter);

}  // namespace b200sim::check
