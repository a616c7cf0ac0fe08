// Probes that run one instruction, or a few, in each thread, on many combinations of operands.
#pragma once

#include <initializer_list>

#include "tests/conformance/harness/probe.hpp"

namespace b200sim::conformance {

struct Form {
  /// An opcode, or whole statements, with alternatives in parentheses. Results are named d and e, and sources a, b,
  /// c and f. A `#` stands for T.
  std::string pattern;
  /// The types of the results and of the sources: "pred = T T". T is the last type of the first opcode, D the type
  /// before that, and W is T at twice the width.
  std::string signature;
};

/// One probe's registers.
struct Signature {
  std::vector<std::string> results;
  std::vector<std::string> sources;
};

Signature parse_signature(const std::string& signature, const std::string& statement);

/// One row of sources for each thread: every combination of the types' first edge values, then some random ones.
using OperandRows = std::vector<std::array<uint64_t, 4>>;
OperandRows operand_rows(const std::vector<std::string>& types);

/// The statement may use 16 bytes of its own at the global address %w2, and at the shared address %r2.
Kernel instruction_kernel(const std::string& statement, const Signature& signature);

/// The result holds each row's d and e, in one word each or two. `rows` must give whole warps.
Probe instruction_probe(const std::string& statement, const Signature& signature,
                        std::function<OperandRows()> rows = {});

Probes instruction_probes(std::initializer_list<Form> forms);

}  // namespace b200sim::conformance
