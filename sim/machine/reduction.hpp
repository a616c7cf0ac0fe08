#pragma once

#include <cstdint>

#include "sim/machine/events.hpp"

namespace b200sim::machine {

using Reduction = BulkCopy::Reduction;

/// `*target = *target op *operand`, as atomics and reducing copies compute it. `flushes` applies to f32 sums.
void reduce_into(uint8_t* target, const uint8_t* operand, Reduction reduction, ptx::Type type, bool flushes);

}  // namespace b200sim::machine
