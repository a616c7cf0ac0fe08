// What a device did with a group of probes. The file is zstd-compressed text: `zstdcat` shows it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tests/conformance/harness/probe.hpp"

namespace b200sim::conformance {

/// The result's words in hexadecimal, or why there is none: "!fault ...", "!refused ..." or "!failed ...".
/// A fault or a refusal is the device's answer. A failure is no answer at all.
using Outcome = std::string;

Outcome to_outcome(const Words& result);
/// Empty if the outcome is not a result.
Words to_words(const Outcome& outcome);

struct Recording {
  std::string device;
  std::string command;
  std::string date;
  std::vector<std::pair<std::string, Outcome>> outcomes;  ///< by probe name
};

void save_recording(const Recording& recording, const std::string& path);
/// Throws if the file is missing, damaged or of a newer version.
Recording load_recording(const std::string& path);

}  // namespace b200sim::conformance
