#include "sim/timing/waits.hpp"

namespace b200sim::timing {

std::string wait_name(const Recording& recording, const Step& step) {
  static constexpr std::array<const char*, 3> kGroupNames{"bulk copy group", "cp.async group", "wgmma group"};
  switch (step.kind) {
    case Step::Kind::wait: return recording.barriers[step.amount].name;
    case Step::Kind::group_wait:
    case Step::Kind::group_wait_read: return kGroupNames[step.index];
    case Step::Kind::tmem_store_wait: return "tcgen05.st";
    case Step::Kind::copy: return "the TMA queue";
    case Step::Kind::global_store: return "the store queue";
    default: return "the MMA queue";
  }
}

Clock clocks_waited(const Recording& recording, const DeviceTable& table, const Step& step, const StepTime& time) {
  if (step.kind == Step::Kind::block) return 0;
  const bool is_mbarrier =
      step.kind == Step::Kind::wait && recording.barriers[step.amount].kind == trace::Barrier::Kind::mbarrier;
  return time.course.admitted - time.issue - (is_mbarrier ? table.mbarrier_wait : 0);
}

}  // namespace b200sim::timing
