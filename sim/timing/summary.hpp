// An estimate explained, for people and for programs.
#pragma once

#include <string>

#include "sim/timing/estimate.hpp"
#include "sim/timing/roles.hpp"

namespace b200sim::timing {

struct Summary {
  std::string text;
  std::string json;
};

/// `clusters_run` of the launch's were executed.
Summary summarise(const machine::Launch& launch, const Estimate& estimate, const Roles& roles, uint64_t clusters_run);

}  // namespace b200sim::timing
