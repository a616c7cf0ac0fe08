#include "tests/support/timing_tools.hpp"

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace b200sim::test {

bool has_timing_tools() {
  const ProcessResult run = run_process({tool("b200sim"), "run", "--timing", "--no-check", "--", tool("b200attn"),
                                         "verify", "--kernel", "1", "--batch", "1", "--heads", "1", "--seq", "128"});
  return run.err.find("is not on PATH") == std::string::npos;
}

}  // namespace b200sim::test
