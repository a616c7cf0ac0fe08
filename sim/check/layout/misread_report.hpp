#pragma once

#include "sim/check/layout/diagnosis.hpp"
#include "sim/machine/observer.hpp"

namespace b200sim::check::operands {

/// Adds the evidence to a diagnosis: the descriptor decoded, the element wanted beside the element fetched, and who
/// wrote it. It reads the provenance as it is now. `cta` is the CTA whose memory the subject is in.
machine::Finding make_finding(const machine::ClusterView& view, const machine::Mma& mma, uint32_t cta,
                              const Subject& subject, Diagnosis diagnosis);

/// A swizzled copy that does not begin where its pattern does.
machine::Finding misaligned_copy(const machine::ClusterView& view, const machine::BulkCopy& copy);

}  // namespace b200sim::check::operands
