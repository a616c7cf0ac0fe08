#pragma once

#include "kernels/harness/case.hpp"

namespace b200attn::harness {

struct Inputs {
  HostTensor q, k, v;
};

/// Every kernel must pass on these.
std::vector<Choice> input_patterns();
/// Scores so large that a float cannot tell score * scale from its neighbours. The ladder does not take them.
std::vector<Choice> extreme_input_patterns();

Inputs make_inputs(const Case& test);

}  // namespace b200attn::harness
