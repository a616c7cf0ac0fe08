#pragma once

#include "kernels/harness/case.hpp"

namespace b200attn::harness {

struct Inputs {
  HostTensor q, k, v;
  std::vector<float> biases;  ///< [batch, mask_heads, kv_len], with -inf for a hidden key; empty without a mask
};

/// Every kernel must pass on these.
std::vector<Choice> input_patterns();
/// Scores so large that a float cannot tell score * scale from its neighbours. The ladder does not take them.
std::vector<Choice> extreme_input_patterns();

std::vector<Choice> mask_patterns();

std::vector<float> make_biases(const Case& test);
Inputs make_inputs(const Case& test);

}  // namespace b200attn::harness
