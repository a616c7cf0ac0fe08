// A run's processes append a line of JSON for each thing that happens, so that a crash loses nothing.
// The report is made from these records when the run ends.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sim/machine/launch.hpp"
#include "sim/runtime/report/terminal.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {

inline constexpr int kReportVersion = 1;

std::string journal_record(const machine::Finding& finding);
std::string journal_record(const machine::Launch& launch, const machine::LaunchResult& result);
std::string journal_record(const Stop& stop);

struct Report {
  uint64_t errors = 0;  ///< distinct causes
  uint64_t warnings = 0;
  uint64_t launches = 0;
  uint64_t sampled_launches = 0;
  bool lacks_source_lines = false;
  std::optional<int> stop_status;
  std::string json;

  /// The last lines of a run: the count, and what the reader must not overlook.
  std::string closing(const Palette& palette) const;
  /// False if the closing would only say that all is well.
  bool needs_attention() const { return errors + warnings + sampled_launches > 0; }
};

/// A record that a dying process left unfinished is passed over.
Report make_report(const std::string& journal, const machine::DeviceSpec& device);

}  // namespace b200sim::runtime
