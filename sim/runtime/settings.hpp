#pragma once

#include <cstdint>
#include <string>

#include "sim/diagnostics/policy.hpp"
#include "sim/machine/device_spec.hpp"
#include "sim/machine/launch.hpp"

namespace b200sim::runtime {

/// The options of a run. They reach the stand-in libraries as B200SIM_* environment variables.
struct Settings {
  std::string device{machine::kB200.id};
  uint32_t sms = 0;  ///< 0 for all that the card has
  uint32_t jobs = 0;
  uint64_t seed = 0;
  uint64_t max_instructions = machine::RunOptions{}.instruction_limit;
  bool no_check = false;
  bool strict = false;
  bool all_findings = false;
  bool all_configs = false;  ///< sim/python reads it
  std::string allow;         ///< codes, with commas between them
  std::string deny;
  std::string suppressions;  ///< a file
  bool exact_mma = false;
  bool timing = false;
  bool no_sample = false;
  bool counters = false;
  std::string trace;
  std::string json;
  std::string dump_ptx;
  std::string ptx_from;

  /// Throws Stop at a value that it cannot read.
  static Settings from_environment();
  void export_to_environment() const;

  /// Throws Stop if there is no such card.
  machine::DeviceSpec device_spec() const;
  /// Throws Stop at an unknown code, or a suppressions file that it cannot read.
  diagnostics::Policy policy() const;
};

/// Set by `b200sim run`: the file to which every process of the run appends its records.
inline constexpr const char* kJournalVariable = "B200SIM_JOURNAL";
/// Beside the journal, under --ptx-from: a character for each module that is loaded, which says if it had a file.
inline constexpr const char* kPtxLookupsSuffix = ".ptx-from";
/// Each process writes its own trace, named by the journal, this and the time.
inline constexpr const char* kTraceSuffix = ".trace-";
inline constexpr const char* kPtxFound = "+";
inline constexpr const char* kPtxNotFound = "-";
/// Set by `b200sim run`: the identity of its stderr.
inline constexpr const char* kStderrVariable = "B200SIM_STDERR";

}  // namespace b200sim::runtime
