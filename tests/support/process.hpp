#pragma once

#include <string>
#include <vector>

namespace b200sim::test {

struct ProcessResult {
  int status = 0;  ///< the exit code, or 128 + the signal
  std::string out;
  std::string err;
};

/// Runs a command, found on PATH, to its end. Put `env NAME=VALUE` first to set variables.
ProcessResult run_process(const std::vector<std::string>& command);

}  // namespace b200sim::test
