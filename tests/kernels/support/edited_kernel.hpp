#pragma once

#include <string>

#include "tests/kernels/support/run_b200attn.hpp"

namespace b200sim::test {

struct SourceEdit {
  std::string file;  ///< from the repository's root
  std::string from;  ///< must occur exactly once
  std::string to;
};

/// Runs b200attn as if it had been rebuilt after the edit. `arguments` must pick the one kernel that `kernel_file`
/// holds, and must pass without the edit.
AttentionRun simulate_edited(const std::string& kernel_file, const SourceEdit& edit,
                             const std::string& simulator_options, const std::string& arguments);

}  // namespace b200sim::test
