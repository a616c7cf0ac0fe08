#pragma once

#include <string>
#include <vector>

#include "sim/runtime/settings.hpp"

namespace b200sim::cli {

struct RunRequest {
  runtime::Settings settings;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> command;  ///< the program or .cu file, and its arguments
};

/// Where the stand-in libraries are: beside this program, in the build tree or an installation. Throws runtime::Stop.
std::string stand_in_folder();

/// Returns the exit status.
int run_program(const RunRequest& request);

}  // namespace b200sim::cli
