// The things that work queues for. Work is booked when it is issued, and issues come in order of time.
#pragma once

#include <algorithm>
#include <array>
#include <deque>

#include "sim/timing/device_table.hpp"

namespace b200sim::timing {

/// Serves one request after another.
struct Port {
  Clock free = 0;
  Clock busy = 0;  ///< in all

  /// Returns when the request is done.
  Clock serve(Clock time, Clock clocks) {
    busy += clocks;
    return free = std::max(time, free) + clocks;
  }
};

/// A port behind a queue, which stalls the issuer when it is full.
struct Engine {
  Port port;
  std::deque<Clock> leaving;

  /// When there is room for a request that is issued at `time`.
  Clock admit(Clock time, uint32_t depth) {
    if (leaving.size() < depth) return time;
    time = std::max(time, leaving.front());
    leaving.pop_front();
    return time;
  }
};

/// Shared memory's banks, which lanes, TMA stores and the tensor core all use. They book different distances ahead and
/// the hardware interleaves them, so this counts the passes made in each window of time and not their order.
class Banks {
 public:
  /// Returns `time` if the passes fit into its window, and else the time of the last.
  Clock book(Clock time, Clock passes) {
    busy_ += passes;
    for (Clock number = time / kWindow;; ++number) {
      Window& window = windows_[number % windows_.size()];
      if (window.number != number) window = {number, 0};
      const Clock taken = std::min(passes, kWindow - window.used);
      window.used += taken;
      passes -= taken;
      if (passes == 0) return number == time / kWindow ? time : number * kWindow + window.used;
    }
  }

  Clock busy() const { return busy_; }

 private:
  static constexpr Clock kWindow = 256;
  struct Window {
    Clock number = 0;
    Clock used = 0;
  };
  std::array<Window, 256> windows_{};
  Clock busy_ = 0;
};

}  // namespace b200sim::timing
