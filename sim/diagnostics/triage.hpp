#pragma once

#include <vector>

#include "sim/diagnostics/finding_list.hpp"
#include "sim/diagnostics/policy.hpp"

namespace b200sim::diagnostics {

struct Triage {
  std::vector<Finding> shown;
  std::vector<Finding> silenced;  ///< by an `allow`
};

/// Decides what the user sees of one launch's findings. The policy sets their levels, and then each finding that an
/// error explains becomes a note on that error.
Triage triage(const FindingList& findings, const Policy& policy);

}  // namespace b200sim::diagnostics
