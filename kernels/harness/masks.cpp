// Masks on keys. Each differs from batch to batch.
#include <random>

#include "kernels/harness/inputs.hpp"

namespace b200attn::harness {
namespace {

constexpr float kHidden = -INFINITY;

struct MaskedKey {
  int64_t batch, index, length;
  float uniform;  ///< a random number in [0, 1)

  /// The length of this batch's sequence. Batch 1 has a single key and batch 2 none.
  int64_t real_keys() const {
    if (batch == 2) return 0;
    return batch == 1 ? 1 : (length + 2) / 3 + batch;
  }
  bool is_left_padding() const { return index < length - real_keys(); }
};

struct MaskPattern {
  const char* name;
  const char* help;
  float (*bias)(MaskedKey);
};

constexpr MaskPattern kMaskPatterns[] = {
    {"none", "no mask on keys", nullptr},
    {"right", "padding after each sequence; batch 1 has one key and batch 2 none. Hidden keys hold NaN",
     [](MaskedKey key) { return key.index < key.real_keys() ? 0 : kHidden; }},
    {"left", "the same padding, before each sequence",
     [](MaskedKey key) { return key.is_left_padding() ? kHidden : 0; }},
    {"holes", "half of the keys hidden, at random", [](MaskedKey key) { return key.uniform < 0.5f ? kHidden : 0; }},
    {"lowest", "left padding, marked by a finite -3e38 (not with --mask-dtype bool or f16)",
     [](MaskedKey key) { return key.is_left_padding() ? -3e38f : 0; }},
    {"bias", "a random bias for each key of each head (not with --mask-dtype bool)",
     [](MaskedKey key) { return 8 * key.uniform - 4; }},
};

}  // namespace

std::vector<Choice> mask_patterns() {
  std::vector<Choice> choices;
  for (const MaskPattern& pattern : kMaskPatterns) choices.push_back({pattern.name, pattern.help});
  return choices;
}

std::vector<float> make_biases(const Case& test) {
  const auto* pattern = std::ranges::find(kMaskPatterns, test.mask, &MaskPattern::name);
  if (pattern == std::end(kMaskPatterns)) throw std::invalid_argument("there is no mask named " + test.mask);
  if (pattern->bias == nullptr) return {};
  const bool is_bool = test.mask_dtype == B200ATTN_BOOL;
  if ((test.mask == "bias" && is_bool) || (test.mask == "lowest" && (is_bool || test.mask_dtype == B200ATTN_FP16))) {
    throw std::invalid_argument("the mask's dtype cannot hold the values of the mask named " + test.mask);
  }

  std::mt19937_64 random(test.seed + 1);
  std::vector<float> biases(test.batch * test.mask_heads() * test.kv_len);
  for (int64_t i = 0; i < std::ssize(biases); ++i) {
    const float uniform = std::uniform_real_distribution<float>()(random);
    const float bias = pattern->bias({i / test.kv_len / test.mask_heads(), i % test.kv_len, test.kv_len, uniform});
    biases[i] = from_bf16(to_bf16(bias));  // so that it is the same in each dtype
  }
  return biases;
}

}  // namespace b200attn::harness
