// Inputs and right answers for the outside programs, worked out on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace outside {

/// A program's exit status when its result is wrong or a call fails. b200sim's own are 1 to 3.
constexpr int kWrong = 10;

/// Exits with kWrong, naming the step, unless `status` is 0: success to both CUDA and CUTLASS.
void require_success(int status, const char* step);

enum class Order : uint8_t { row_major, column_major };

struct Matrix {
  int rows = 0;
  int columns = 0;
  Order order = Order::row_major;
  std::vector<float> values;
};

/// D = alpha A B + beta C. The inputs are unit-normal, rounded so that f16 and bf16 both hold them exactly.
struct Gemm {
  /// The command line is `M N K`.
  Gemm(int argc, char** argv, Order order_a, Order order_b, Order order_c);

  /// Compares D, stored like C, with float64, prints the relative L2 error, and returns the exit status. Each element
  /// must be within the rounding of an f32 sum, and of an output type with `significand_bits`.
  int judge(const std::vector<float>& d, int significand_bits) const;

  int m = 0;
  int n = 0;
  int k = 0;
  float alpha = 1.5F;
  float beta = 0.5F;
  Matrix a;
  Matrix b;
  Matrix c;
};

std::vector<uint32_t> random_keys(size_t count);

/// Prints whether the two are equal, and returns the exit status.
int judge_exactly(const std::vector<uint32_t>& result, const std::vector<uint32_t>& expected);

}  // namespace outside
