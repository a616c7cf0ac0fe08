// The C API with exceptions and named layouts.
#pragma once

#include <stdexcept>
#include <string>

#include "b200attn/b200attn.h"

namespace b200attn {

using Params = b200attn_params;
using Strides = b200attn_strides;

inline constexpr int kHeadDim = 128;  ///< the default head size, and the ladder's only one

class Error : public std::runtime_error {
 public:
  Error(b200attn_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  b200attn_status status() const { return status_; }

 private:
  b200attn_status status_;
};

/// Contiguous [batch, head, length, head_dim].
constexpr Strides bhld(int64_t heads, int64_t length, int64_t head_dim = kHeadDim) {
  return {heads * length * head_dim, length * head_dim, head_dim};
}

/// Contiguous [batch, length, head, head_dim]. For a fused QKV buffer, count the heads of all three.
constexpr Strides blhd(int64_t heads, int64_t length, int64_t head_dim = kHeadDim) {
  return {length * heads * head_dim, head_dim, heads * head_dim};
}

/// b200attn_forward; throws Error.
inline void forward(const Params& params) {
  const b200attn_status status = b200attn_forward(&params);
  if (status != B200ATTN_SUCCESS) throw Error(status, b200attn_last_error());
}

/// b200attn_workspace_size; throws Error.
inline size_t workspace_size(const Params& params) {
  size_t bytes = 0;
  const b200attn_status status = b200attn_workspace_size(&params, &bytes);
  if (status != B200ATTN_SUCCESS) throw Error(status, b200attn_last_error());
  return bytes;
}

/// b200attn_supports; after false, b200attn_last_error() says why.
inline bool supports(const Params& params) { return b200attn_supports(&params) == B200ATTN_SUCCESS; }

}  // namespace b200attn
