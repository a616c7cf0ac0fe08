// Runs the user's program. Unlike host::run_process, it leaves the program the terminal and answers for its signals.
#pragma once

#include <string>
#include <vector>

namespace b200sim::cli {

struct Ending {
  int status = 0;            ///< the exit code, or 128 + the signal
  int signal = 0;            ///< that killed the process
  bool interrupted = false;  ///< by the user: `signal` is then the one that b200sim received
};

enum class Output { own, to_stderr };

/// Runs a command, found on PATH, to its end, and passes Ctrl-C on to all that it started.
/// Throws runtime::Stop if it cannot start.
Ending run_and_wait(const std::vector<std::string>& command, Output output);

}  // namespace b200sim::cli
