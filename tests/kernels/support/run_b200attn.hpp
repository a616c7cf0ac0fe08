#pragma once

#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"

namespace b200sim::test {

struct AttentionRun {
  ProcessResult process;
  nlohmann::json report;      ///< b200attn's, or null if it wrote none
  nlohmann::json simulation;  ///< b200sim's
};

/// Both take options as one string, split at spaces.
AttentionRun run_b200attn(const std::string& arguments);
AttentionRun simulate_b200attn(const std::string& simulator_options, const std::string& arguments);

/// Exit 0, this many results that all passed, and no finding of any severity.
void expect_clean(const AttentionRun& run, size_t results);

}  // namespace b200sim::test
