#include "kernels/cli/options.hpp"

#include <fmt/core.h>

#include <charconv>
#include <numeric>

#include "kernels/harness/inputs.hpp"
#include "kernels/harness/layouts.hpp"

namespace b200attn::cli {
namespace {

std::optional<int> find_stage(std::string word) {
  std::ranges::replace(word, '-', '_');
  int number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error == std::errc() && end == word.data() + word.size() && number >= 1 && number <= B200ATTN_LAST_STAGE) {
    return number;
  }
  for (int stage = 0; stage <= B200ATTN_LAST_STAGE; ++stage) {
    if (word == b200attn_stage_name(stage)) return stage;
  }
  return std::nullopt;
}

std::vector<int> stage_range(int first, int last) {
  std::vector<int> stages(last - first + 1);
  std::iota(stages.begin(), stages.end(), first);
  return stages;
}

std::vector<int> parse_stages(const std::string& word) {
  if (const auto stage = find_stage(word)) return {*stage};
  if (const size_t dash = word.find('-'); dash != std::string::npos) {
    const auto first = find_stage(word.substr(0, dash));
    const auto last = find_stage(word.substr(dash + 1));
    if (first && last && *first >= 1 && *first <= *last) return stage_range(*first, *last);
  }
  std::string names;
  for (int stage = 0; stage <= B200ATTN_LAST_STAGE; ++stage) names += fmt::format(", {}", b200attn_stage_name(stage));
  throw std::invalid_argument(
      fmt::format("--kernel {}: expected a stage from 1 to {}, a range such as 5-7, or one of all{}", word,
                  int{B200ATTN_LAST_STAGE}, names));
}

bool device_runs(int stage) {
  Params params = b200attn_default_params(1, 1, 1, 256, 128);
  params.stage = stage;
  return supports(params);
}

std::vector<int> all_stages() {
  if (device_runs(B200ATTN_GENERAL) && !device_runs(1)) {
    fmt::print("Leaving out stages 1 to {}, which need a B200.\n", int{B200ATTN_LAST_STAGE});
    return {B200ATTN_GENERAL};
  }
  std::vector<int> stages = stage_range(1, B200ATTN_LAST_STAGE);
  stages.push_back(B200ATTN_GENERAL);
  return stages;
}

std::vector<std::string> expand_inputs(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const std::string& word : words) {
    if (word != "all") {
      names.push_back(word);
      continue;
    }
    for (const harness::Choice& pattern : harness::input_patterns()) names.push_back(pattern.name);
  }
  return names;
}

b200attn_dtype find_dtype(const std::string& name) {
  return static_cast<b200attn_dtype>(std::ranges::find(kDtypeNames, name) - kDtypeNames.begin());
}

/// Whether the case asks for something that no stage of the ladder does at any length.
bool is_beyond_ladder(const harness::Case& test) {
  return test.causal != B200ATTN_NOT_CAUSAL || test.kv_heads != test.heads || test.head_dim != kHeadDim ||
         test.dtype != B200ATTN_BF16 || test.mask != "none" || test.lse;
}

/// Replaces each case by one copy for each value.
template <typename Value, typename Set>
void vary(std::vector<harness::Case>& cases, const std::vector<Value>& values, const Set& set) {
  if (values.empty()) return;
  std::vector<harness::Case> varied;
  for (const harness::Case& test : cases) {
    for (const Value& value : values) set(varied.emplace_back(test), value);
  }
  cases = varied;
}

}  // namespace

std::vector<harness::Case> expand_cases(const Options& options, const harness::Case& defaults) {
  using harness::Case;
  Case base = defaults;
  base.batch = options.batch.value_or(base.batch);
  base.heads = options.heads.value_or(base.heads);
  base.kv_heads = options.kv_heads.value_or(base.heads);
  base.lse = options.lse;
  base.causal = options.causal;
  base.seed = options.seed;

  std::vector<Case> cases = {base};
  vary(cases, options.q_lens, [](Case& test, int64_t length) { test.q_len = test.kv_len = length; });
  vary(cases, options.kv_lens, [](Case& test, int64_t length) { test.kv_len = length; });
  vary(cases, options.layouts, [](Case& test, const std::string& name) { test.layout = name; });
  vary(cases, expand_inputs(options.inputs), [](Case& test, const std::string& name) { test.input = name; });
  vary(cases, options.head_dims, [](Case& test, int64_t size) { test.head_dim = size; });
  vary(cases, options.dtypes, [](Case& test, const std::string& name) { test.dtype = find_dtype(name); });
  vary(cases, options.masks, [](Case& test, const std::string& name) { test.mask = name; });
  vary(cases, options.mask_dtypes, [](Case& test, const std::string& name) { test.mask_dtype = find_dtype(name); });
  for (Case& test : cases) test.scale = options.scale.value_or(test.usual_scale());
  return cases;
}

std::vector<int> choose_stages(const Options& options, const std::vector<harness::Case>& cases) {
  std::vector<std::string> words = options.kernels;
  if (words.empty()) words = {std::ranges::any_of(cases, is_beyond_ladder) ? "general" : "all"};
  std::vector<int> stages;
  for (const std::string& word : words) {
    std::ranges::copy(word == "all" ? all_stages() : parse_stages(word), std::back_inserter(stages));
  }

  // A bad shape is named even where there is no GPU.
  std::string device_problem;
  for (const harness::Case& test : cases) {
    harness::make_biases(test);  // refuses a mask that its dtype cannot hold
    for (const int stage : stages) {
      Params params = harness::make_params(test, stage);
      float unread = 0;  // b200attn_supports only asks whether these two pointers are null
      if (test.mask != "none") params.key_mask = &unread;
      if (test.lse) params.lse = &unread;
      const b200attn_status status = b200attn_supports(&params);
      if (status == B200ATTN_UNSUPPORTED_DEVICE) {
        device_problem = b200attn_last_error();
      } else if (status != B200ATTN_SUCCESS) {
        throw Error(status, b200attn_last_error());
      }
    }
  }
  if (!device_problem.empty()) throw Error(B200ATTN_UNSUPPORTED_DEVICE, device_problem);
  return stages;
}

}  // namespace b200attn::cli
