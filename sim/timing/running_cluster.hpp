// A recording part of the way through its replay, and what each of its steps does to the time.
#pragma once

#include <array>
#include <vector>

#include "sim/timing/replay.hpp"

namespace b200sim::timing {

class RunningCluster;

struct RunningWarp {
  /// One of the kinds of commit group: when the work issued so far will have read its source, and be complete.
  struct Groups {
    Course open;
    std::deque<Course> committed;
  };

  RunningCluster* cluster = nullptr;
  Scheduler* scheduler = nullptr;
  uint32_t index = 0;  ///< in the recording
  uint32_t cta = 0;

  const Step* step = nullptr;  ///< the next
  const Step* steps_end = nullptr;
  const Block* block = nullptr;
  const Instruction* instruction = nullptr;  ///< the next
  const Instruction* instructions_end = nullptr;

  Clock issued = 0;           ///< when the latest instruction was
  Clock next_issue = 0;       ///< no sooner than this
  Clock ordered_ready = 0;    ///< and an ordered instruction no sooner than this
  Clock result_ready = 0;     ///< of the latest instruction
  bool is_in_events = false;  ///< `instruction` has issued, and waits in one of its steps
  std::vector<Clock> ready;   ///< for each Value

  Clock tmem_loaded = 0;
  Clock tmem_stored = 0;
  Clock tensor_done = 0;
  Course last_copy;
  std::array<Groups, 3> groups;

  RunningWarp* next_in_line = nullptr;
};

class RunningCluster {
 public:
  RunningCluster(const Recording& recording, const DeviceTable& table, SmGroup& sms, Timeline* timeline);

  /// Does the warp's next step, which is no block. False if it is a wait whose phase has signals still to be issued:
  /// then the warp is parked, and comes back in `woken`.
  bool take_step(RunningWarp& warp);

  std::vector<RunningWarp> warps;
  std::vector<RunningWarp*> woken;
  uint32_t live_warps = 0;
  Clock end = 0;
  Timeline* const timeline;  ///< or null

 private:
  struct PhaseState {
    uint32_t missing = 0;
    Clock end = 0;
  };

  Course course_of(RunningWarp& warp, const Step& step);
  Course run_operation(RunningWarp& warp, const Step& step);
  Clock end_of_wait(const Step& step, Clock time) const;
  void send(uint32_t signal, uint32_t from_cta, Clock time);

  const Recording& recording_;
  const DeviceTable& table_;
  SmGroup& sms_;
  std::vector<PhaseState> phases_;
  std::vector<RunningWarp*> parked_;
};

}  // namespace b200sim::timing
