#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/machine/device_spec.hpp"
#include "sim/machine/finding.hpp"
#include "sim/machine/global_memory.hpp"
#include "sim/machine/kernel.hpp"

namespace b200sim::machine {

class Tool;

struct RunOptions {
  /// 0 runs warps in order and completes asynchronous work as late as it can. Others shuffle both.
  uint64_t seed = 0;
  uint32_t jobs = 0;                         ///< host threads; 0 for one a core
  uint64_t instruction_limit = 400'000'000;  ///< warp instructions of one CTA; 0 for no limit
  bool exact_mma = false;                    ///< accumulate as the tensor core does, bit for bit; much slower
  /// Called now and then, from any thread but never from two at once, with the share of the clusters done.
  std::function<void(double)> progress;
};

struct Launch {
  const Kernel* kernel = nullptr;
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> requested_cluster;  ///< the launch attribute
  uint64_t dynamic_shared_bytes = 0;
  std::vector<uint8_t> parameters;               ///< laid out as Kernel::parameters says
  std::optional<uint32_t> dynamic_shared_limit;  ///< cudaFuncAttributeMaxDynamicSharedMemorySize
  bool allow_large_cluster = false;              ///< cudaFuncAttributeNonPortableClusterSizeAllowed
  DeviceSpec device = kB200;
  const GlobalMemory* memory = nullptr;
  RunOptions options;

  Dim3 cluster() const;
  uint64_t cluster_count() const { return grid.count() / cluster().count(); }
  uint32_t warps_per_cta() const { return (block.count() + kWarpSize - 1) / kWarpSize; }
  /// One past the last shared offset that a CTA may use.
  uint32_t shared_end() const;
};

struct LaunchResult {
  enum class Outcome : uint8_t {
    finished,
    refused,      ///< the configuration is invalid and nothing ran
    faulted,      ///< stopped by an error finding; on a card the context would be lost, or would hang
    unsupported,  ///< stopped at something that b200sim does not implement: see `refusal`
    malformed,    ///< stopped at invalid PTX: see `refusal`
  };
  Outcome outcome = Outcome::finished;
  std::string refusal;
  FindingList findings;  ///< as the checks made them; diagnostics::triage decides what is shown
  std::string output;    ///< device printf, in cluster order
  uint64_t warp_instructions = 0;
  double host_seconds = 0;
  bool sampled = false;  ///< some clusters were skipped, so the kernel's results were not computed

  // For tools to fill in.
  std::optional<double> estimated_seconds;
  std::string summary;                               ///< for people
  std::map<std::string, std::string> json_sections;  ///< key and JSON text, for the launch's entry in the report
};

/// What a card returns for a launch that was refused or faulted.
diagnostics::CudaError cuda_error(const LaunchResult& result);

/// Runs a kernel to its end. One seed gives one result at any number of jobs.
LaunchResult run(const Launch& launch, std::span<Tool* const> tools = {});

}  // namespace b200sim::machine
