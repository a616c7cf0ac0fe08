// Makes the layout check's findings, with what provenance knows at this moment.
#pragma once

#include "sim/check/operands/explain.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check::operands {

/// Adds the evidence to an explanation: the descriptor decoded, the element wanted beside the element fetched, and who
/// wrote it. `cta` is the CTA whose memory the operand is in.
machine::Finding make_finding(const machine::ClusterView& view, const machine::Mma& mma, uint32_t cta,
                              const CurrentOperand& current, Explanation explanation, Level level);

machine::Finding mismatched_types(const machine::ClusterView& view, const machine::Mma& mma, const MmaOperand& operand,
                                  const TensorCopy& copy);

}  // namespace b200sim::check::operands
