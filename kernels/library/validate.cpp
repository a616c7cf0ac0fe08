#include "kernels/library/validate.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <sstream>

namespace b200attn {
namespace {

constexpr int64_t kMaxCount = int64_t{1} << 30;   // leaves the kernels' 32-bit coordinates room to round up
constexpr int64_t kMaxStride = int64_t{1} << 39;  // a tensor map holds strides below 2^40 bytes
constexpr int kTileRows = 128;
constexpr int kFirstTwoTileStage = 5;

template <typename Value>
[[noreturn]] void refuse(b200attn_status status, const std::string& argument, Value value, const std::string& rule) {
  std::ostringstream message;
  message << argument << " is " << value << ": " << rule;
  throw Error(status, message.str());
}

struct Dimension {
  const char* name;
  int64_t size;
  int64_t stride;
};
using Dimensions = std::array<Dimension, 3>;

Dimensions dimensions(const Strides& strides, int64_t batch, int64_t heads, int64_t rows) {
  return {{{"batch", batch, strides.batch}, {"head", heads, strides.head}, {"row", rows, strides.row}}};
}

void validate_options(const Params& params) {
  if (params.stage < 0 || params.stage > B200ATTN_LAST_STAGE) {
    refuse(B200ATTN_INVALID_ARGUMENT, "stage", params.stage,
           "it must be 0 (general) or 1 to " + std::to_string(B200ATTN_LAST_STAGE));
  }
  if (params.causal < B200ATTN_NOT_CAUSAL || params.causal > B200ATTN_CAUSAL_BOTTOM_RIGHT) {
    refuse(B200ATTN_INVALID_ARGUMENT, "causal", params.causal, "it must be 0 (none), 1 (top left) or 2 (bottom right)");
  }
  if (params.dtype != B200ATTN_BF16 && params.dtype != B200ATTN_FP16) {
    refuse(B200ATTN_UNSUPPORTED, "dtype", params.dtype, "only BF16 (0) and FP16 (1) are supported");
  }
  if (params.head_dim != 64 && params.head_dim != 128) {
    refuse(B200ATTN_UNSUPPORTED, "head_dim", params.head_dim, "only 64 and 128 are supported");
  }
  if (!std::isfinite(params.scale * std::numbers::log2e_v<float>)) {
    refuse(B200ATTN_INVALID_ARGUMENT, "scale", params.scale, "it must be finite, and stay so times log2(e)");
  }
  if (params.scale < FLT_MIN) {
    refuse(B200ATTN_UNSUPPORTED, "scale", params.scale, "it must be positive, and at least 2^-126");
  }
}

void validate_sizes(const Params& params) {
  const std::pair<const char*, int64_t> sizes[] = {{"batch", params.batch},
                                                   {"heads", params.heads},
                                                   {"kv_heads", params.kv_heads},
                                                   {"q_len", params.q_len},
                                                   {"kv_len", params.kv_len}};
  for (const auto& [name, size] : sizes) {
    if (size < 0) refuse(B200ATTN_INVALID_ARGUMENT, name, size, "it must not be negative");
    if (size > kMaxCount) refuse(B200ATTN_UNSUPPORTED, name, size, "it must be at most 2^30");
  }
  if (output_is_empty(params)) return;
  if (params.kv_heads == 0 || params.heads % params.kv_heads != 0) {
    refuse(B200ATTN_INVALID_ARGUMENT, "kv_heads", params.kv_heads,
           "it must divide heads (" + std::to_string(params.heads) + ")");
  }
  if (params.kv_len == 0) refuse(B200ATTN_UNSUPPORTED, "kv_len", 0, "there must be at least one key");
  const int64_t q_tiles = (params.q_len + kTileRows - 1) / kTileRows;
  if (params.batch * params.heads > kMaxCount / q_tiles) {
    refuse(B200ATTN_UNSUPPORTED, "batch * heads", params.batch * params.heads,
           "times the 128-row tiles in q_len, it must be at most 2^30");
  }
}

void validate_stride_range(const std::string& argument, int64_t stride) {
  if (stride >= 0 && stride < kMaxStride) return;
  refuse(B200ATTN_UNSUPPORTED, argument, stride, "it must be at least 0 and below 2^39 elements");
}

void validate_strides(const std::string& tensor, const Dimensions& all) {
  for (const auto& [name, size, stride] : all) {
    if (size == 1) continue;
    const std::string argument = tensor + "_strides." + name;
    validate_stride_range(argument, stride);
    if (stride % 8 != 0) {
      refuse(B200ATTN_UNSUPPORTED, argument, stride, "it must be a multiple of 8 elements (16 bytes)");
    }
  }
}

void validate_output_rows_are_distinct(Dimensions all, int64_t head_dim) {
  std::ranges::sort(all, {}, &Dimension::stride);
  __int128 spanned = head_dim;
  for (const auto& [name, size, stride] : all) {
    if (size == 1) continue;
    if (stride < spanned) {
      refuse(B200ATTN_INVALID_ARGUMENT, std::string("o_strides.") + name, stride,
             "output rows must not overlap, so it must step over all the dimensions with smaller strides");
    }
    spanned += static_cast<__int128>(size - 1) * stride;
  }
}

void validate_key_mask(const Params& params) {
  if (params.key_mask_dtype < B200ATTN_BF16 || params.key_mask_dtype > B200ATTN_BOOL) {
    refuse(B200ATTN_INVALID_ARGUMENT, "key_mask_dtype", params.key_mask_dtype,
           "it must be BF16 (0), FP16 (1), FP32 (2) or BOOL (3)");
  }
  const Dimension both[] = {{"key_mask_batch_stride", params.batch, params.key_mask_batch_stride},
                            {"key_mask_head_stride", params.heads, params.key_mask_head_stride}};
  for (const auto& [name, size, stride] : both) {
    if (size > 1) validate_stride_range(name, stride);
  }
}

void validate_alignment(const char* name, const void* pointer, uintptr_t bytes) {
  if (reinterpret_cast<uintptr_t>(pointer) % bytes == 0) return;
  refuse(B200ATTN_UNSUPPORTED, name, pointer, "it must be " + std::to_string(bytes) + "-byte aligned");
}

void validate_for_ladder(const Params& params) {
  const std::string stage = "stage " + std::to_string(params.stage);
  const auto require = [&](bool holds, const char* argument, int64_t value, const std::string& rule) {
    if (!holds) refuse(B200ATTN_UNSUPPORTED, argument, value, stage + " " + rule + " (the general kernel takes any)");
  };
  const int q_multiple = params.stage < kFirstTwoTileStage ? kTileRows : 2 * kTileRows;
  require(params.q_len % q_multiple == 0, "q_len", params.q_len, "needs a multiple of " + std::to_string(q_multiple));
  require(params.kv_len % kTileRows == 0, "kv_len", params.kv_len, "needs a multiple of 128");
  require(params.kv_heads == params.heads, "kv_heads", params.kv_heads, "needs as many KV heads as query heads");
  require(params.causal == B200ATTN_NOT_CAUSAL, "causal", params.causal, "has no mask");
  const auto only_general = [&](bool holds, const char* argument, const auto& value, const std::string& rule) {
    if (!holds) refuse(B200ATTN_UNSUPPORTED, argument, value, stage + " " + rule + " (use the general kernel)");
  };
  only_general(params.dtype == B200ATTN_BF16, "dtype", params.dtype, "needs BF16");
  only_general(params.head_dim == kHeadDim, "head_dim", params.head_dim, "needs 128");
  only_general(params.key_mask == nullptr, "key_mask", "given", "has no mask");
  only_general(params.lse == nullptr, "lse", "given", "does not write the log-sum-exp");
}

}  // namespace

void validate_shape(const Params& params) {
  validate_options(params);
  validate_sizes(params);
  if (output_is_empty(params)) return;
  const Dimensions output = dimensions(params.o_strides, params.batch, params.heads, params.q_len);
  validate_strides("q", dimensions(params.q_strides, params.batch, params.heads, params.q_len));
  validate_strides("k", dimensions(params.k_strides, params.batch, params.kv_heads, params.kv_len));
  validate_strides("v", dimensions(params.v_strides, params.batch, params.kv_heads, params.kv_len));
  validate_strides("o", output);
  validate_output_rows_are_distinct(output, params.head_dim);
  if (params.key_mask != nullptr) validate_key_mask(params);
  if (params.stage != B200ATTN_GENERAL) validate_for_ladder(params);
}

void validate_pointers(const Params& params) {
  const std::pair<const char*, const void*> pointers[] = {
      {"q", params.q}, {"k", params.k}, {"v", params.v}, {"o", params.o}};
  for (const auto& [name, pointer] : pointers) {
    if (pointer == nullptr) refuse(B200ATTN_INVALID_ARGUMENT, name, "null", "it must point to device memory");
    validate_alignment(name, pointer, 16);
  }
  constexpr uintptr_t kElementBytes[] = {2, 2, 4, 1};  // by b200attn_dtype
  if (params.key_mask != nullptr) validate_alignment("key_mask", params.key_mask, kElementBytes[params.key_mask_dtype]);
  validate_alignment("lse", params.lse, sizeof(float));
  validate_alignment("workspace", params.workspace, 16);
  if (params.o == params.k || params.o == params.v || params.o == params.q) {
    refuse(B200ATTN_INVALID_ARGUMENT, "o", params.o, "it must not be one of the inputs");
  }
}

void validate_workspace_size(const Params& params, size_t needed) {
  if (params.workspace_bytes >= needed) return;
  refuse(B200ATTN_INVALID_ARGUMENT, "workspace_bytes", params.workspace_bytes,
         "this call needs " + std::to_string(needed) + ", as b200attn_workspace_size says, or no workspace");
}

}  // namespace b200attn
