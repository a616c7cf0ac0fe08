// Every rule that these checks report. docs/findings.md explains each.
#pragma once

#include <string_view>

#include "sim/machine/finding.hpp"

namespace b200sim::check {

enum class Level : uint8_t {
  error,
  warning,
  strict,  ///< a warning under --strict, and otherwise nothing
};

struct Rule {
  /// Once a pipeline's hand-offs have gone wrong, most of what follows in its cluster only echoes that.
  enum class Part : uint8_t {
    alone,   ///< is reported whatever came before
    echo,    ///< is dropped after such an error
    origin,  ///< is dropped likewise, and as an error is one
  };
  machine::FindingKind kind;
  std::string_view code;
  Part part;
};

namespace rule {

using enum machine::FindingKind;
using enum Rule::Part;

inline constexpr Rule kThreadRace{race, "data-race", echo};
inline constexpr Rule kPipelineRace{race, "data-race", origin};  ///< the same, in a kernel with mbarriers
inline constexpr Rule kMissingHandOff{race, "missing-hand-off", origin};
inline constexpr Rule kCopyInFlight{race, "copy-in-flight", origin};
inline constexpr Rule kMmaInFlight{race, "mma-in-flight", origin};
inline constexpr Rule kOverlappingMmas{race, "overlapping-mmas", origin};
inline constexpr Rule kMissingProxyFence{race, "missing-proxy-fence", echo};
inline constexpr Rule kUnreleasedAccess{race, "unreleased-access", echo};
inline constexpr Rule kMissingSyncwarp{race, "missing-syncwarp", echo};
inline constexpr Rule kMissingWaitSt{race, "missing-wait-st", echo};
inline constexpr Rule kMissingWaitLd{race, "missing-wait-ld", echo};
inline constexpr Rule kMissingFenceBefore{race, "missing-fence-before", echo};
inline constexpr Rule kMissingFenceAfter{race, "missing-fence-after", echo};
inline constexpr Rule kPeerExited{race, "peer-exited", echo};
inline constexpr Rule kPeerNotStarted{race, "peer-not-started", echo};
inline constexpr Rule kExitInFlight{race, "exit-in-flight", echo};

inline constexpr Rule kInitNotOrdered{barrier, "init-not-ordered", origin};
inline constexpr Rule kPhaseOverrun{barrier, "phase-overrun", origin};
inline constexpr Rule kPhaseSkipped{barrier, "phase-skipped", origin};
inline constexpr Rule kEarlyArrival{barrier, "early-arrival", echo};
inline constexpr Rule kTooFewBytes{barrier, "too-few-bytes", origin};
inline constexpr Rule kLiveMbarrier{barrier, "live-mbarrier", origin};
inline constexpr Rule kMbarrierInUse{barrier, "mbarrier-in-use", origin};
inline constexpr Rule kNarrowScope{barrier, "narrow-scope", echo};
inline constexpr Rule kThreadCountMismatch{barrier, "thread-count-mismatch", origin};
inline constexpr Rule kBarrierIdShared{barrier, "barrier-id-shared", origin};

inline constexpr Rule kForeignLanes{tmem, "foreign-lanes", alone};
inline constexpr Rule kLaneWraps{tmem, "lane-wraps", alone};
inline constexpr Rule kUnallocatedColumns{tmem, "unallocated-columns", origin};
inline constexpr Rule kFreeInUse{tmem, "free-in-use", origin};
inline constexpr Rule kLeak{tmem, "leak", alone};
inline constexpr Rule kAllocationGrows{tmem, "allocation-grows", alone};

inline constexpr Rule kUnwrittenShared{uninitialized, "unwritten-shared", echo};
inline constexpr Rule kUnwrittenTmem{uninitialized, "unwritten-tmem", echo};

}  // namespace rule
}  // namespace b200sim::check
