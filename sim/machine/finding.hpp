#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/machine/op.hpp"

namespace b200sim::machine {

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  uint64_t count() const { return uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

/// "(2, 0, 1)"
std::string to_string(const Dim3& value);

enum class FindingKind : uint8_t { layout, race, deadlock, barrier, tmem, bounds, uninitialized, launch };
enum class Severity : uint8_t { error, warning };

std::string_view to_string(FindingKind kind);
std::string_view to_string(Severity severity);

struct SourceFrame {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
  std::string function;  ///< the inlined function that this line is in; empty for the kernel itself
};

struct Location {
  std::string label;                ///< what happens here
  std::vector<SourceFrame> frames;  ///< the kernel's own line first, then each inlined call; none without -lineinfo
  uint32_t ptx_line = 0;
  std::string ptx;
  Dim3 block;
  uint32_t warp = 0;
  LaneMask lanes = 0;
};

/// Where an op came from. `block`, `warp` and `lanes` are left for the caller.
Location locate(const Op& op, std::string label = {});

struct Finding {
  FindingKind kind = FindingKind::launch;
  Severity severity = Severity::error;
  std::string code;                          ///< the rule, stable and in lower case: "out-of-bounds"
  std::string message;                       ///< one line that stands alone
  std::vector<Location> locations;           ///< the offending one first
  std::vector<std::string> notes;            ///< facts; each may have several lines
  std::vector<std::string> advice;           ///< how to mend it
  std::map<std::string, std::string> facts;  ///< for programs
  std::string kernel;                        ///< filled in by the machine
  uint64_t occurrences = 1;

  /// Findings of one cause are reported once: those with the same code and the same source lines.
  std::string cause() const;
};

/// Adds the finding, or counts it under an earlier one of the same cause. True if it was new.
bool add_finding(std::vector<Finding>& findings, Finding finding);

/// Thrown when execution cannot go on. It ends the launch with an error finding at `site`.
struct Fault {
  Site site;
  FindingKind kind;
  std::string code;
  std::string message;
  std::vector<std::string> notes = {};
  std::vector<std::string> advice = {};
};

}  // namespace b200sim::machine
