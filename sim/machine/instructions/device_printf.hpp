#pragma once

#include <string>

#include "sim/machine/op.hpp"

namespace b200sim::machine {

/// One thread's C string, from a generic address.
std::string read_string(Warp& warp, const Site& site, uint32_t lane, uint64_t address);

struct Printed {
  std::string text;
  int arguments = 0;
};

/// What `vprintf(format, arguments)` prints for one thread.
Printed format_printf(Warp& warp, const Site& site, uint32_t lane, uint64_t format, uint64_t arguments);

}  // namespace b200sim::machine
