// The rules on arguments. Each function throws an Error that names the argument and the rule it breaks.
#pragma once

#include "b200attn/b200attn.hpp"

namespace b200attn {

/// Sizes, strides and options, for the kernel that `params.stage` names.
void validate_shape(const Params& params);
void validate_pointers(const Params& params);
void validate_workspace_size(const Params& params, size_t needed);

inline bool output_is_empty(const Params& params) {
  return params.batch == 0 || params.heads == 0 || params.q_len == 0;
}

}  // namespace b200attn
