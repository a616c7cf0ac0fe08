// Inputs start as unit-normal noise. A pattern then steers the scores through the last two elements of each row:
// whatever it puts in a query's is multiplied by whatever it puts in a key's.
#include "kernels/harness/inputs.hpp"

#include <cmath>
#include <numbers>
#include <random>
#include <span>

namespace b200attn::harness {
namespace {

constexpr int kKeysPerTile = 128;

/// One row of Q or K, as a pattern sees it.
class Row {
 public:
  Row(uint16_t* elements, int64_t index, int64_t length, const Case& test, std::mt19937_64& random)
      : elements_(elements, test.head_dim), index_(index), length_(length), test_(test), random_(random) {}

  int64_t index() const { return index_; }
  int64_t tile() const { return index_ / kKeysPerTile; }
  bool is_last() const { return index_ == length_ - 1; }
  bool starts_tile() const { return index_ % kKeysPerTile == 0; }
  /// The raw score that doubles a key's weight.
  float doubling() const { return std::numbers::ln2_v<float> / test_.scale; }
  float uniform(float low, float high) { return std::uniform_real_distribution<float>(low, high)(random_); }

  void multiply(float factor) {
    for (uint16_t& element : elements_) element = to_bits(test_.dtype, from_bits(test_.dtype, element) * factor);
  }
  void steer(float first, float second = 0) {
    elements_[test_.head_dim - 2] = to_bits(test_.dtype, first);
    elements_[test_.head_dim - 1] = to_bits(test_.dtype, second);
  }

 private:
  std::span<uint16_t> elements_;
  int64_t index_, length_;
  const Case& test_;
  std::mt19937_64& random_;
};

struct Pattern {
  const char* name;
  const char* help;
  void (*query)(Row&);
  void (*key)(Row&);
  bool extreme = false;
};

void leave(Row&) {}
void count_in_doublings(Row& query) { query.steer(query.doubling()); }

/// A tile's first key scores `slope` log2 units more than the one before, and the others trail it by up to 4.
void climb(Row& query, float slope) { query.steer(slope * query.doubling(), query.uniform(1, 4) * query.doubling()); }
void staircase(Row& key) {
  key.multiply(0.005f);
  key.steer(key.tile(), key.starts_tile() ? 0 : key.uniform(-1, 0));
}

void span_exp2_range(Row& key) {
  key.multiply(0.005f);
  const float levels[] = {key.uniform(-3, 0), key.uniform(-129, -125), key.uniform(-300, 0), -1e30f, 7.875f};
  // Five levels against groups of 16 keys: each level meets both kinds of exp2. The highest waits for the second tile.
  const int64_t level = key.index() % 5;
  key.steer(key.starts_tile() || (level == 4 && key.tile() == 0) ? 0 : levels[level]);
}

constexpr Pattern kPatterns[] = {
    {"normal", "unit-normal values", leave, leave},
    {"k-times-32", "K scaled by 32", leave, [](Row& key) { key.multiply(32); }},
    {"k-times-64", "K scaled by 64", leave, [](Row& key) { key.multiply(64); }},
    {"very-negative", "every raw score below -1e5", [](Row& query) { query.steer(0, 320); },
     [](Row& key) { key.steer(0, -320); }},
    {"dominant-first", "the first key outweighs the others by 2^40", count_in_doublings,
     [](Row& key) { key.steer(key.index() == 0 ? 40 : 0); }},
    {"dominant-last", "the last key does", count_in_doublings, [](Row& key) { key.steer(key.is_last() ? 40 : 0); }},
    {"equal", "all scores are equal", [](Row& query) { query.multiply(0); }, leave},
    {"rising-under", "row maxima rise by 7.9 log2 units a tile, just under the rebase threshold",
     [](Row& query) { climb(query, 7.9f); }, staircase},
    {"rising-over", "by 8.1, just over it", [](Row& query) { climb(query, 8.1f); }, staircase},
    {"one-row-jumps", "one row of each warp rises by 20 a tile while the others fall",
     [](Row& query) { climb(query, query.index() % 32 == 5 ? 20 : -3); }, staircase},
    {"exp2-range", "exponents from -1e30, through either side of -127, up to the threshold", count_in_doublings,
     span_exp2_range},
    {"enormous", "raw scores around 1e12 and -1e12", [](Row& query) { query.steer(query.index() % 2 ? 1e6f : -1e6f); },
     [](Row& key) {
       key.multiply(0);
       key.steer(1e6f * std::floor(key.uniform(1, 3 + key.tile())));
     },
     true},
    {"sunken-start", "a first tile of scores near -1e30, then scores below -1e5",
     [](Row& query) { query.steer(0, 320); }, [](Row& key) { key.steer(0, key.tile() == 0 ? -3e27f : -320); }, true},
};

std::vector<Choice> list_patterns(bool extreme) {
  std::vector<Choice> choices;
  for (const Pattern& pattern : kPatterns) {
    if (pattern.extreme == extreme) choices.push_back({pattern.name, pattern.help});
  }
  return choices;
}

HostTensor normal_samples(b200attn_dtype dtype) {
  std::mt19937_64 fixed;
  std::normal_distribution<float> normal;
  HostTensor drawn(1 << 16);
  for (size_t i = 0; i < drawn.size(); i += 2) {
    drawn[i] = to_bits(dtype, normal(fixed));
    drawn[i + 1] = drawn[i] ^ 0x8000;  // a mean of exactly 0, or long rows of V would all average to it
  }
  return drawn;
}

/// Draws from 65,536 normal samples, which is as many as 16 bits can tell apart and far quicker than sampling afresh.
HostTensor normal_noise(int64_t elements, b200attn_dtype dtype, std::mt19937_64& random) {
  static const HostTensor by_dtype[] = {normal_samples(B200ATTN_BF16), normal_samples(B200ATTN_FP16)};
  const HostTensor& samples = by_dtype[dtype];
  HostTensor noise(elements);
  for (size_t i = 0; i < noise.size(); i += 4) {
    const uint64_t bits = random();
    for (int part = 0; part < 4; ++part) noise[i + part] = samples[bits >> (16 * part) & 0xffff];
  }
  return noise;
}

void repeat_first_batch(HostTensor& tensor, int64_t batch) {
  const size_t size = tensor.size() / batch;
  for (int64_t b = 1; b < batch; ++b) std::copy_n(tensor.data(), size, &tensor[b * size]);
}

void spoil_hidden_keys(const Case& test, Inputs& inputs) {
  if (inputs.biases.empty()) return;
  for (int64_t row = 0; row < test.batch * test.kv_heads * test.kv_len; ++row) {
    if (!std::isinf(inputs.biases[row / test.kv_len / test.kv_heads * test.kv_len + row % test.kv_len])) continue;
    for (HostTensor* tensor : {&inputs.k, &inputs.v})
      std::fill_n(&(*tensor)[row * test.head_dim], test.head_dim, 0xffff);
  }
}

}  // namespace

std::vector<Choice> input_patterns() { return list_patterns(false); }
std::vector<Choice> extreme_input_patterns() { return list_patterns(true); }

Inputs make_inputs(const Case& test) {
  const auto* pattern = std::ranges::find(kPatterns, test.input, &Pattern::name);
  if (pattern == std::end(kPatterns)) throw std::invalid_argument("there is no input pattern named " + test.input);

  std::mt19937_64 random(test.seed);
  const auto make = [&](int64_t heads, int64_t length, void (*shape)(Row&)) {
    const int64_t rows = test.batch * heads * length;
    HostTensor tensor = normal_noise(rows * test.head_dim, test.dtype, random);
    for (int64_t index = 0; index < rows; ++index) {
      Row row(&tensor[index * test.head_dim], index % length, length, test, random);
      shape(row);
    }
    return tensor;
  };
  Inputs inputs{make(test.heads, test.q_len, pattern->query), make(test.kv_heads, test.kv_len, pattern->key),
                make(test.kv_heads, test.kv_len, leave), make_biases(test)};
  if (test.layout == "broadcast") {
    repeat_first_batch(inputs.k, test.batch);
    repeat_first_batch(inputs.v, test.batch);
  } else if (test.mask_heads() == 1) {  // a key that one batch or head hides is of no use to another
    spoil_hidden_keys(test, inputs);
  }
  return inputs;
}

}  // namespace b200attn::harness
