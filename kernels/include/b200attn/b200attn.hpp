// The C API with exceptions and named layouts.
#pragma once

#include <stdexcept>
#include <string>

#include "b200attn/b200attn.h"

namespace b200attn {

using Params = b200attn_params;
using Strides = b200attn_strides;

inline constexpr int kHeadDim = 128;

class Error : public std::runtime_error {
 public:
  Error(b200attn_status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  b200attn_status status() const { return status_; }

 private:
  b200attn_status status_;
};

/// Contiguous [batch, head, length, 128].
constexpr Strides bhld(int64_t heads, int64_t length) {
  return {heads * length * kHeadDim, length * kHeadDim, kHeadDim};
}

/// Contiguous [batch, length, head, 128]. For a fused QKV buffer, count the heads of all three.
constexpr Strides blhd(int64_t heads, int64_t length) {
  return {length * heads * kHeadDim, kHeadDim, heads * kHeadDim};
}

/// b200attn_forward; throws Error.
inline void forward(const Params& params) {
  const b200attn_status status = b200attn_forward(&params);
  if (status != B200ATTN_SUCCESS) throw Error(status, b200attn_last_error());
}

/// b200attn_supports; after false, b200attn_last_error() says why.
inline bool supports(const Params& params) { return b200attn_supports(&params) == B200ATTN_SUCCESS; }

}  // namespace b200attn
