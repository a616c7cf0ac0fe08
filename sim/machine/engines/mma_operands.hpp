#pragma once

#include <optional>
#include <utility>

#include "sim/machine/cluster.hpp"
#include "sim/machine/engines/tensor_core.hpp"

namespace b200sim::machine {

/// Decodes an MMA's descriptors; `a_bits` is empty when A is not in shared memory. Observers see an MMA that reaches
/// outside shared memory before it faults, so that they can say which field led it there.
inline void describe_shared_operands(Cluster& cluster, Mma& mma, std::optional<uint64_t> a_bits, uint64_t b_bits) {
  std::optional<Fault> outside;
  const auto describe = [&](uint64_t bits, std::string_view name, MmaOperand& operand) {
    try {
      describe_shared_operand(cluster, mma.site, mma.family, bits, name, operand);
    } catch (Fault& fault) {
      if (info(fault.code).kind != diagnostics::Kind::bounds) throw;
      if (!outside) outside = std::move(fault);
    }
  };
  if (a_bits) describe(*a_bits, "A", mma.a);
  describe(b_bits, "B", mma.b);
  if (!outside) return;
  mma.id = cluster.async.next_id();
  cluster.notify(&Observer::on_mma_issue, mma);
  throw *std::move(outside);
}

}  // namespace b200sim::machine
