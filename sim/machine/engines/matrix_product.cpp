#include "sim/machine/engines/matrix_product.hpp"

#include <Eigen/Core>

namespace b200sim::machine {
namespace {

using Matrix = Eigen::Map<const Eigen::MatrixXf>;
using Accumulator = Eigen::Map<Eigen::MatrixXf, Eigen::Unaligned, Eigen::OuterStride<>>;

/// A factor's storage as a column-major matrix: K by rows if it is K-major, and rows by K if not.
Matrix stored(const Factor& factor) {
  return factor.major == layout::Major::k ? Matrix(factor.values.data(), factor.depth, factor.rows)
                                          : Matrix(factor.values.data(), factor.rows, factor.depth);
}

template <typename A>
void add_product(Accumulator& d, const A& a, const Factor& b) {
  if (b.major == layout::Major::k) {
    d.noalias() += a * stored(b);
  } else {
    d.noalias() += a * stored(b).transpose();
  }
}

}  // namespace

void multiply(const Factor& a, const Factor& b, float* d, uint32_t stride, const Accumulation& accumulation) {
  if (accumulation.is_exact) {
    multiply_exactly(a, b, d, stride, accumulation);
    return;
  }
  Accumulator sum(d, a.rows, b.rows, Eigen::OuterStride<>(stride));
  if (!accumulation.adds_to_d) sum.setZero();
  if (a.major == layout::Major::k) {
    add_product(sum, stored(a).transpose(), b);
  } else {
    add_product(sum, stored(a), b);
  }
}

}  // namespace b200sim::machine
