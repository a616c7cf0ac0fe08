#include "tests/outside/programs/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

namespace outside {
namespace {

constexpr int kBf16SignificandBits = 8;
constexpr int kF16SmallestExponent = -24;
/// How far a sum in f32 may be from the exact one, as a share of the sum of its terms' magnitudes.
constexpr double kSumTolerance = 2e-6;

float round_for_both_types(float value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  const float unit = std::ldexp(1.0F, std::max(exponent - kBf16SignificandBits, kF16SmallestExponent));
  return std::round(value / unit) * unit;
}

Matrix random_matrix(int rows, int columns, Order order, uint32_t seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Matrix matrix{rows, columns, order, std::vector<float>(static_cast<size_t>(rows) * columns)};
  std::ranges::generate(matrix.values, [&] { return round_for_both_types(normal(random)); });
  return matrix;
}

size_t index_of(const Matrix& matrix, size_t row, size_t column) {
  return matrix.order == Order::row_major ? row * matrix.columns + column : column * matrix.rows + row;
}

double element(const Matrix& matrix, size_t row, size_t column) { return matrix.values[index_of(matrix, row, column)]; }

}  // namespace

void require_success(int status, const char* step) {
  if (status == 0) return;
  std::printf("wrong: %s failed with status %d\n", step, status);
  std::exit(kWrong);
}

Gemm::Gemm(int argc, char** argv, Order order_a, Order order_b, Order order_c) {
  if (argc != 4) {
    std::printf("usage: %s M N K\n", argv[0]);
    std::exit(kWrong);
  }
  m = std::stoi(argv[1]);
  n = std::stoi(argv[2]);
  k = std::stoi(argv[3]);
  a = random_matrix(m, k, order_a, 1);
  b = random_matrix(k, n, order_b, 2);
  c = random_matrix(m, n, order_c, 3);
}

int Gemm::judge(const std::vector<float>& d, int significand_bits) const {
  double squared_error = 0;
  double squared_norm = 0;
  for (int row = 0; row < m; ++row) {
    for (int column = 0; column < n; ++column) {
      double expected = beta * element(c, row, column);
      double magnitude = std::abs(expected);
      for (int i = 0; i < k; ++i) {
        const double term = alpha * element(a, row, i) * element(b, i, column);
        expected += term;
        magnitude += std::abs(term);
      }
      const double result = d[index_of(c, row, column)];
      const double error = std::abs(result - expected);
      if (std::isnan(error) || error > kSumTolerance * magnitude + std::ldexp(std::abs(expected), -significand_bits)) {
        std::printf("wrong: D[%d, %d] is %g, and should be %g\n", row, column, result, expected);
        return kWrong;
      }
      squared_error += error * error;
      squared_norm += expected * expected;
    }
  }
  std::printf("right: relative L2 error %.1e\n", std::sqrt(squared_error / squared_norm));
  return 0;
}

std::vector<uint32_t> random_keys(size_t count) {
  std::vector<uint32_t> keys(count);
  std::ranges::generate(keys, std::mt19937(count));
  return keys;
}

int judge_exactly(const std::vector<uint32_t>& result, const std::vector<uint32_t>& expected) {
  if (result == expected) {
    std::printf("right: exactly\n");
    return 0;
  }
  const auto first_difference = std::ranges::mismatch(result, expected).in1;
  std::printf("wrong: from element %td on\n", first_difference - result.begin());
  return kWrong;
}

}  // namespace outside
