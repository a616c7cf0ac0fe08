#pragma once

#include <string>
#include <vector>

namespace b200sim::host {

struct ProcessResult {
  int status = 0;  ///< the exit code, or 128 + the signal
  std::string out;
  std::string err;
};

/// Runs a command, found on PATH, to its end, with no shell and no input. Put `env NAME=VALUE` first to set variables.
/// Throws std::system_error if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command);
/// The same for a tool that is no CUDA program, and so must not get the stand-in libraries. If it cannot be started,
/// the status is not 0.
ProcessResult run_tool(std::vector<std::string> command);

}  // namespace b200sim::host
