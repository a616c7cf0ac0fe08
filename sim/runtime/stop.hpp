#pragma once

#include <string>

namespace b200sim::runtime {

inline constexpr int kExitFindings = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitUnsupported = 3;

/// Thrown when the whole run cannot go on.
struct Stop {
  int status = kExitBadInput;
  std::string message;
  std::string advice = {};
};

}  // namespace b200sim::runtime
