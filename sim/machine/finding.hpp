#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/diagnostics/finding_list.hpp"
#include "sim/machine/op.hpp"

namespace b200sim::machine {

using diagnostics::Code;
using diagnostics::describe_bits;
using diagnostics::Finding;
using diagnostics::FindingList;
using diagnostics::Level;
using diagnostics::Location;

struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  uint64_t count() const { return uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

/// "(2, 0, 1)"
std::string to_string(const Dim3& value);

/// Where an op came from. `block`, `warp` and `lanes` are left for the caller.
Location locate(const Op& op, std::string label = {});

/// Thrown when execution cannot go on. It ends the launch with an error finding at `site`.
struct Fault {
  Site site;
  Code code;
  std::string message;
  std::vector<std::string> notes = {};
  std::vector<std::string> advice = {};
};

}  // namespace b200sim::machine
