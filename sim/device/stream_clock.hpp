// Happens-before between whole pieces of work: launches, copies, fills and host functions.
//
// A timeline is a chain of work in which each piece completes after the one before: a stream, or one branch of a graph
// that is launched on it. Work is numbered in order of submission, so one number for each timeline says all that is
// known to have completed. If kernel 7 is on stream A, and stream B waits for an event recorded after it, then B's
// next kernel starts with the clock {A: 7}.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace b200sim::device {

/// The stream's handle, and the branch.
using Timeline = std::pair<uint64_t, uint32_t>;

/// Identifies one piece of work.
struct Stamp {
  Timeline timeline;
  uint64_t number = 0;
};

/// A vector clock.
class StreamClock {
 public:
  bool includes(const Stamp& stamp) const {
    const auto found = latest_.find(stamp.timeline);
    return found != latest_.end() && found->second >= stamp.number;
  }
  void add(const Stamp& stamp) {
    uint64_t& latest = latest_[stamp.timeline];
    latest = std::max(latest, stamp.number);
  }
  void join(const StreamClock& other) {
    for (const auto& [timeline, number] : other.latest_) add({timeline, number});
  }

 private:
  friend class HostClock;
  std::map<Timeline, uint64_t> latest_;
};

/// What the host has waited for, which is therefore before everything that it submits from now on. Only timelines with
/// other work are stored, so that the clocks of a long program stay short.
class HostClock {
 public:
  Stamp new_stamp(const Timeline& timeline) {
    unfinished_.try_emplace(timeline, Progress{.waited_for = count_}).first->second.submitted = count_ + 1;
    return {timeline, ++count_};
  }
  uint64_t last_number() const { return count_; }
  bool includes(const Stamp& stamp) const {
    const auto found = unfinished_.find(stamp.timeline);
    return found == unfinished_.end() || found->second.waited_for >= stamp.number;
  }
  void join(const StreamClock& clock) {
    for (const auto& [timeline, number] : clock.latest_) {
      const auto found = unfinished_.find(timeline);
      if (found == unfinished_.end()) continue;
      found->second.waited_for = std::max(found->second.waited_for, number);
      if (number >= found->second.submitted) unfinished_.erase(found);
    }
  }
  /// Drops the entries that this clock implies.
  void shorten(StreamClock& clock) const {
    std::erase_if(clock.latest_, [this](const auto& entry) { return includes({entry.first, entry.second}); });
  }
  StreamClock all_submitted() const {
    StreamClock clock;
    for (const auto& [timeline, progress] : unfinished_) clock.add({timeline, progress.submitted});
    return clock;
  }

 private:
  struct Progress {
    uint64_t waited_for = 0;
    uint64_t submitted = 0;
  };
  uint64_t count_ = 0;
  std::map<Timeline, Progress> unfinished_;
};

}  // namespace b200sim::device
