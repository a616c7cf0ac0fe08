// The checks that `b200sim run` makes by default. docs/findings.md lists what they report.
#pragma once

#include <memory>

#include "sim/machine/observer.hpp"

namespace b200sim::check {

struct Options {
  /// Also report what the letter of the ISA forbids but working kernels do.
  bool strict = false;
};

std::unique_ptr<machine::Tool> make_checker(const Options& options);

}  // namespace b200sim::check
