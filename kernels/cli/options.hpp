// What the command line asks for, and the kernels and cases that it comes to.
#pragma once

#include <optional>

#include "kernels/harness/case.hpp"

namespace b200attn::cli {

/// By b200attn_dtype.
inline const std::vector<std::string> kDtypeNames = {"bf16", "f16", "f32", "bool"};

struct Options {
  std::vector<std::string> kernels;
  std::optional<int64_t> batch, heads, kv_heads;
  std::vector<int64_t> q_lens, kv_lens;
  std::vector<std::string> layouts = {"bhld"};
  std::vector<std::string> inputs = {"normal"};
  std::vector<int64_t> head_dims;
  std::vector<std::string> dtypes, masks, mask_dtypes;
  bool lse = false;
  b200attn_causal causal = B200ATTN_NOT_CAUSAL;
  std::optional<float> scale;
  uint64_t seed = 0;
  std::optional<int> repeats, warmups;
  std::string json_path;
};

/// Every combination of the listed values. What the options leave out comes from `defaults`.
std::vector<harness::Case> expand_cases(const Options& options, const harness::Case& defaults);

/// The stages to run, with the general kernel as 0. Throws unless the library takes each of them on every case.
std::vector<int> choose_stages(const Options& options, const std::vector<harness::Case>& cases);

/// Each returns whether every kernel passed.
bool verify(const Options& options);
bool bench(const Options& options);

}  // namespace b200attn::cli
