#include "sim/cli/run_compile.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sstream>

#include "sim/host/environment.hpp"
#include "sim/runtime/device_code.hpp"
#include "sim/runtime/settings.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::cli {
namespace {

std::string find_nvcc() {
  if (std::string chosen = host::environment_variable("CUDACXX"); !chosen.empty()) return chosen;
  std::vector<std::string> candidates;
  std::istringstream path(host::environment_variable("PATH"));
  for (std::string folder; std::getline(path, folder, ':');) candidates.push_back(folder + "/nvcc");
  candidates.insert(candidates.end(), {B200SIM_BUILD_NVCC, "/usr/local/cuda/bin/nvcc"});
  for (const std::string& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw runtime::Stop{runtime::kExitBadInput, "a .cu file needs nvcc, and none was found",
                      "install CUDA Toolkit 13, and put its nvcc on PATH or in CUDACXX"};
}

}  // namespace

std::vector<std::string> nvcc_command(const std::string& source, const std::string& program,
                                      const machine::DeviceSpec& device, const std::vector<std::string>& flags) {
  if (access(source.c_str(), R_OK) != 0) {
    throw runtime::Stop{runtime::kExitBadInput, "cannot read " + source + ": " + std::strerror(errno)};
  }
  std::vector<std::string> command{find_nvcc(), "-cudart=shared", "-Xcompiler=-g1", "-o", program, source};
  const auto add_unless_given = [&](const std::string& flag, std::initializer_list<const char*> spellings) {
    const auto overrides = [&](const std::string& given) {
      return std::ranges::any_of(spellings, [&](const char* spelling) { return given.starts_with(spelling); });
    };
    if (std::ranges::none_of(flags, overrides)) command.push_back(flag);
  };
  add_unless_given(runtime::gencode_flag(device), {"-gencode", "--generate-code", "-arch", "--gpu-architecture"});
  add_unless_given("-std=c++20", {"-std", "--std"});
  add_unless_given("-O2", {"-O", "--optimize"});
  add_unless_given("-lineinfo", {"-G", "--device-debug"});
  command.insert(command.end(), flags.begin(), flags.end());
  command.emplace_back("-lcuda");
  return command;
}

}  // namespace b200sim::cli
