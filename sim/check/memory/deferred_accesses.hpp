// Most accesses to shared memory need no check. Between two __syncthreads(), an access can race only with what happens
// between the same two. So a load of words that nothing has written since the last barrier is only listed. So is a
// store to words that nothing has touched, and an atomic on words that only atomics have touched. If those words are
// then used in any other way, the list is entered in the shadow after all. At the next barrier it is dropped.
#pragma once

#include <vector>

#include "sim/check/order/access.hpp"
#include "sim/machine/events.hpp"
#include "sim/machine/launch.hpp"

namespace b200sim::check {

class DeferredAccesses {
 public:
  void reset(const machine::Launch& launch);
  /// Every thread's accesses so far have come before all that any thread does from now on.
  /// True if the shadow has some of them, and may forget all that it has.
  bool pass_barrier();
  /// The shadow must see every later store, since it holds something that one would erase.
  void keep_stores() { defers_stores_ = false; }

  /// False if the access has to be checked now.
  bool defer(const machine::MemoryAccess& event, const Access& access);
  /// For any access that is checked, before it is. Calls `enter(event, access)` for the list, if that may matter.
  template <typename Enter>
  void prepare_for(const machine::AddressRange& range, const Access& access, Enter enter) {
    if (!defers_loads_ || !note_checked(range, access)) return;
    machine::PerLane<uint64_t> addresses;
    for (const Entry& entry : list_) enter(event_of(entry, addresses), access_of(entry));
    drop_list();
  }

 private:
  using Kind = machine::MemoryAccess::Kind;

  static constexpr size_t kLongestList = 1 << 14;

  /// A bit for each of 64 words of 4 bytes. A bit may be set without cause, which only costs time.
  struct Words {
    uint64_t listed = 0;
    uint64_t held = 0;  ///< by `cp.async` or an mbarrier, which a barrier does not end
    // Since the last barrier:
    uint64_t written = 0;
    uint64_t used = 0;  ///< by anything but an atomic
  };
  struct Entry {
    Site site;
    uint32_t epoch;
    uint32_t place;  ///< the first lane's address, or the index in `scattered_` of them all
    machine::AddressRange::Pattern pattern;
    uint8_t lane_bytes;
    Kind kind;
  };

  /// Calls `visit(words, bits)` for these bytes.
  template <typename Visit>
  void visit_words(uint32_t offset, uint32_t bytes, Visit visit);
  /// Marks the words that `for_each_part` visits, unless an earlier access to one of them might race with this one.
  template <Kind kind, typename ForEachPart>
  bool claim(ForEachPart for_each_part);
  template <Kind kind>
  bool claim(const machine::MemoryAccess& event);
  /// True if the list must be entered first.
  bool note_checked(const machine::AddressRange& range, const Access& access);
  machine::MemoryAccess event_of(const Entry& entry, machine::PerLane<uint64_t>& addresses) const;
  static Access access_of(const Entry& entry);
  void drop_list();

  bool defers_loads_ = false;
  bool defers_stores_ = false;
  bool has_only_threads_ = false;  ///< nothing else has touched shared memory, or will by the async proxy
  bool is_shadow_used_ = false;    ///< since the last barrier
  std::vector<Words> words_;
  std::vector<Entry> list_;
  std::vector<machine::PerLane<uint32_t>> scattered_;
};

}  // namespace b200sim::check
