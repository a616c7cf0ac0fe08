#include "kernels/harness/reference.hpp"

#include <Eigen/Core>
#include <atomic>
#include <cmath>
#include <thread>

namespace b200attn::harness {
namespace {

/// A column for each row of a tensor, which is how the tensor lies in memory.
using Columns = Eigen::MatrixXd;

constexpr int64_t kFewestSamples = 4;
constexpr int64_t kKeysAtOnce = 512;
constexpr int64_t kScoresAtOnce = 1 << 22;

Columns widen(const Case& test, const uint16_t* rows, int64_t count) {
  Columns wide(test.head_dim, count);
  std::transform(rows, rows + wide.size(), wide.data(), [&](uint16_t bits) { return from_bits(test.dtype, bits); });
  return wide;
}

double relative(double squared_error, double squared_norm) {
  return squared_error == 0 ? 0 : std::sqrt(squared_error / squared_norm);
}

}  // namespace

Reference::Reference(const Case& test, const Inputs& inputs, int64_t max_score_count) : test_(test) {
  const int64_t heads = test.batch * test.heads;
  rows_per_head_ = std::min(test.q_len, std::max(kFewestSamples, max_score_count / heads / test.kv_len));
  rows_.resize(heads * rows_per_head_ * test_.head_dim);
  lse_.assign(heads * rows_per_head_, -INFINITY);

  const int64_t block = std::clamp<int64_t>(kScoresAtOnce / test.kv_len, kFewestSamples, 256);
  const int64_t blocks_per_head = (rows_per_head_ + block - 1) / block;
  const int64_t jobs = heads * blocks_per_head;
  std::atomic<int64_t> next_job = 0;
  const auto work = [&] {
    for (int64_t job = next_job++; job < jobs; job = next_job++) {
      const int64_t first = job % blocks_per_head * block;
      compute(inputs, job / blocks_per_head, first, std::min(block, rows_per_head_ - first));
    }
  };
  std::vector<std::jthread> helpers;
  for (int64_t i = 1; i < std::min<int64_t>(jobs, std::thread::hardware_concurrency()); ++i) helpers.emplace_back(work);
  work();
}

int64_t Reference::query_of(int64_t head, int64_t sample) const {
  // One row from each of rows_per_head_ equal spans, at a place that varies so that every lane and warp gets a turn.
  const int64_t first = sample * test_.q_len / rows_per_head_;
  const int64_t end = (sample + 1) * test_.q_len / rows_per_head_;
  return end - 1 - (head * 37 + sample * 11) % (end - first);
}

void Reference::compute(const Inputs& inputs, int64_t head, int64_t first_sample, int64_t samples) {
  const int64_t first_key = head / (test_.heads / test_.kv_heads) * test_.kv_len;
  const int64_t mask_row = test_.mask_heads() == 1 ? head / test_.heads : head;
  const float* biases = inputs.biases.empty() ? nullptr : &inputs.biases[mask_row * test_.kv_len];
  const auto for_each_key_block = [&](const HostTensor& tensor, const auto& use) {
    for (int64_t key = 0; key < test_.kv_len; key += kKeysAtOnce) {
      Columns block =
          widen(test_, &tensor[(first_key + key) * test_.head_dim], std::min(kKeysAtOnce, test_.kv_len - key));
      for (int64_t i = 0; biases != nullptr && i < block.cols(); ++i) {
        if (std::isinf(biases[key + i])) block.col(i).setZero();  // a hidden key may hold NaN
      }
      use(key, block);
    }
  };

  Columns q(test_.head_dim, samples);
  for (int64_t i = 0; i < samples; ++i) {
    q.col(i) = widen(test_, &inputs.q[(head * test_.q_len + query_of(head, first_sample + i)) * test_.head_dim], 1);
  }
  Columns weights(test_.kv_len, samples);
  for_each_key_block(inputs.k, [&](int64_t key, const Columns& k) {
    weights.middleRows(key, k.cols()).noalias() = k.transpose() * q;
  });
  for (int64_t i = 0; i < samples; ++i) {
    const int64_t visible = test_.visible_keys(query_of(head, first_sample + i));
    weights.col(i).tail(test_.kv_len - visible).setZero();
    if (visible == 0) continue;
    auto seen = weights.col(i).head(visible).array();
    seen *= double{test_.scale};
    if (biases != nullptr) seen += Eigen::Map<const Eigen::ArrayXf>(biases, visible).cast<double>();
    const double largest = seen.maxCoeff();
    if (std::isinf(largest)) {
      seen.setZero();
      continue;
    }
    seen = (seen - largest).max(-500.0).exp();  // subnormals would only be slow
    lse_[head * rows_per_head_ + first_sample + i] = largest + std::log(seen.sum());
    seen /= seen.sum();
  }
  Eigen::Map<Columns> output(&rows_[(head * rows_per_head_ + first_sample) * test_.head_dim], test_.head_dim, samples);
  for_each_key_block(inputs.v,
                     [&](int64_t key, const Columns& v) { output.noalias() += v * weights.middleRows(key, v.cols()); });
}

std::string Reference::describe_row(int64_t row) const {
  const int64_t head = row / test_.q_len;
  return "batch " + std::to_string(head / test_.heads) + ", head " + std::to_string(head % test_.heads) + ", row " +
         std::to_string(row % test_.q_len);
}

Accuracy Reference::judge(const HostTensor& output) const {
  const auto is_bad = [&](uint16_t bits) { return !std::isfinite(from_bits(test_.dtype, bits)); };
  if (const auto bad = std::ranges::find_if(output, is_bad); bad != output.end()) {
    const int64_t at = bad - output.begin();
    return {NAN, NAN,
            std::to_string(std::ranges::count_if(output, is_bad)) +
                " values are NaN, infinite or never written, first at " + describe_row(at / test_.head_dim) +
                ", column " + std::to_string(at % test_.head_dim)};
  }

  Accuracy accuracy;
  double squared_error = 0;
  double squared_norm = 0;
  int64_t worst = 0;
  for (int64_t index = 0; index < std::ssize(rows_) / test_.head_dim; ++index) {
    const int64_t head = index / rows_per_head_;
    const int64_t row = head * test_.q_len + query_of(head, index % rows_per_head_);
    const Eigen::Map<const Columns> expected(&rows_[index * test_.head_dim], test_.head_dim, 1);
    const double row_error = (widen(test_, &output[row * test_.head_dim], 1) - expected).squaredNorm();
    const double row_norm = expected.squaredNorm();
    squared_error += row_error;
    squared_norm += row_norm;
    if (relative(row_error, row_norm) > accuracy.worst_row) {
      accuracy.worst_row = relative(row_error, row_norm);
      worst = row;
    }
  }
  accuracy.rel_l2 = relative(squared_error, squared_norm);
  const bool passes = accuracy.rel_l2 < kMaxRelativeError * error_share(test_) &&
                      accuracy.worst_row < kMaxRowError * error_share(test_);
  if (!passes) accuracy.problem = "too far from the reference, worst at " + describe_row(worst);
  return accuracy;
}

std::string Reference::judge_lse(const std::vector<float>& lse) const {
  constexpr double kLowest = -1e30;  // the kernels may raise a bias that is lower, so that it stays finite when scaled
  for (int64_t index = 0; index < std::ssize(lse_); ++index) {
    const int64_t head = index / rows_per_head_;
    const int64_t row = head * test_.q_len + query_of(head, index % rows_per_head_);
    const double expected = lse_[index];
    const double found = lse[row];
    bool close = std::abs(found - expected) <= 1e-3 + 1e-5 * std::abs(expected);
    if (expected < kLowest) close = std::isfinite(found) && found < kLowest;
    if (std::isinf(expected)) close = found == expected;
    if (close) continue;
    return "the log-sum-exp of " + describe_row(row) + " is " + std::to_string(found) + ", not " +
           std::to_string(expected);
  }
  return "";
}

}  // namespace b200attn::harness
