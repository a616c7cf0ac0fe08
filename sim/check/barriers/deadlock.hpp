#pragma once

#include "sim/check/barriers/mbarriers.hpp"

namespace b200sim::check {

/// Adds to the machine's account of who waits for what: what each mbarrier still lacks, and from whom.
void explain_deadlock(machine::Deadlock& deadlock, const Mbarriers& mbarriers, const Ordering& order,
                      const Reporter& reporter);

}  // namespace b200sim::check
