// Runs probes through the CUDA driver API, on a card or on whatever stands in for one.
#pragma once

#include <map>
#include <stdexcept>
#include <string>

#include "tests/conformance/harness/probe.hpp"

struct CUfunc_st;

namespace b200sim::conformance {

/// The kernel failed while running. The process can make no more use of CUDA.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The launch was turned down before it ran.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Device {
 public:
  /// Throws unless device 0 has compute capability 9.0 or 10.0.
  Device();

  /// The card and its driver.
  std::string description() const;
  bool is_sm90() const { return is_sm90_; }
  Words run(const Probe& probe);

 private:
  CUfunc_st* load(const Kernel& kernel);

  int device_ = 0;
  bool is_sm90_ = false;
  std::map<std::string, CUfunc_st*> functions_;  ///< by their text
};

}  // namespace b200sim::conformance
