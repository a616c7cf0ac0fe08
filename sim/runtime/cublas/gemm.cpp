#include "sim/runtime/cublas/gemm.hpp"

#include <cuda_fp8.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "sim/runtime/cuda/library_calls.hpp"

namespace b200sim::cublas {
namespace {

/// Calls `visit` with a value of the type's C++ type.
template <typename Visit>
auto with_type(cudaDataType type, Visit visit) {
  switch (type) {
    case CUDA_R_64F: return visit(double{});
    case CUDA_R_32F: return visit(float{});
    case CUDA_R_16F: return visit(Eigen::half{});
    case CUDA_R_16BF: return visit(Eigen::bfloat16{});
    case CUDA_R_8F_E4M3: return visit(__nv_fp8_e4m3{});
    case CUDA_R_8F_E5M2: return visit(__nv_fp8_e5m2{});
    case CUDA_R_8I: return visit(int8_t{});
    case CUDA_R_32I: return visit(int32_t{});
    default: unsupported("cuBLAS for the cudaDataType " + std::to_string(type));
  }
}

size_t element_bytes(cudaDataType type) {
  return with_type(type, [](auto value) { return sizeof value; });
}

/// Calls `visit(element, row, column)` in the order of memory.
template <typename T, typename Visit>
void for_each_element(const Matrix& matrix, int64_t batch, Visit visit) {
  T* const first = static_cast<T*>(const_cast<void*>(matrix.data)) + batch * matrix.batch_stride;
  const bool by_rows = matrix.is_row_major;
  for (int64_t outer = 0; outer < (by_rows ? matrix.rows : matrix.columns); ++outer) {
    for (int64_t inner = 0; inner < (by_rows ? matrix.columns : matrix.rows); ++inner) {
      visit(first[outer * matrix.leading_stride + inner], by_rows ? outer : inner, by_rows ? inner : outer);
    }
  }
}

Eigen::MatrixXd load(const Matrix& matrix, int64_t batch) {
  Eigen::MatrixXd values(matrix.rows, matrix.columns);
  with_type(matrix.type, [&]<typename T>(T) {
    for_each_element<T>(matrix, batch, [&](const T& element, int64_t row, int64_t column) {
      values(row, column) = static_cast<double>(element);
    });
  });
  return values;
}

void store(const Matrix& matrix, int64_t batch, const Eigen::MatrixXd& values) {
  with_type(matrix.type, [&]<typename T>(T) {
    for_each_element<T>(matrix, batch, [&](T& element, int64_t row, int64_t column) {
      double value = values(row, column);
      if constexpr (std::is_integral_v<T>) {
        value = std::clamp<double>(std::nearbyint(value), std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
      }
      element = static_cast<T>(value);
    });
  });
}

Matrix scalar(const void* data, cudaDataType type = CUDA_R_32F) { return {data, type, 1, 1, 1}; }
double value_of(const Matrix& scalar) { return scalar.data != nullptr ? load(scalar, 0)(0, 0) : 1; }

void compute(const Gemm& gemm, double alpha, double beta) {
  alpha *= value_of(scalar(gemm.scale_a)) * value_of(scalar(gemm.scale_b));
  beta *= value_of(scalar(gemm.scale_c));
  for (int64_t batch = 0; batch < gemm.batches; ++batch) {
    // A term with a factor of 0 is not read, so it may hold anything.
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(gemm.d.rows, gemm.d.columns);
    if (alpha != 0) result.noalias() = alpha * load(gemm.a, batch) * load(gemm.b, batch);
    if (beta != 0) result += beta * load(gemm.c, batch);
    if (gemm.bias.data != nullptr) result.colwise() += load(gemm.bias, batch).col(0);
    if (gemm.relu) result = result.cwiseMax(0);
    store(gemm.d, batch, result *= value_of(scalar(gemm.scale_d)));
  }
}

int64_t inner_extent(const Matrix& matrix) { return matrix.is_row_major ? matrix.columns : matrix.rows; }

device::Operand operand(const char* name, const Matrix& matrix, int64_t batches, bool is_written = false) {
  const size_t bytes = element_bytes(matrix.type);
  const size_t lines = matrix.is_row_major ? matrix.rows : matrix.columns;
  const size_t depth = matrix.batch_stride != 0 ? batches : 1;
  return {name,
          {matrix.data, inner_extent(matrix) * bytes, lines, matrix.leading_stride * bytes, depth,
           matrix.batch_stride * bytes},
          is_written};
}

bool is_valid(const Gemm& gemm) {
  for (const Matrix* matrix : {&gemm.a, &gemm.b, &gemm.c, &gemm.d}) {
    if (matrix->rows < 0 || matrix->columns < 0 || matrix->leading_stride < inner_extent(*matrix)) return false;
  }
  return gemm.alpha != nullptr && gemm.beta != nullptr && gemm.batches >= 0 && gemm.a.columns == gemm.b.rows &&
         gemm.a.rows == gemm.d.rows && gemm.b.columns == gemm.d.columns && gemm.c.rows == gemm.d.rows &&
         gemm.c.columns == gemm.d.columns;
}

}  // namespace

cublasStatus_t submit(const Gemm& gemm, cudaStream_t stream) {
  if (!is_valid(gemm)) return CUBLAS_STATUS_INVALID_VALUE;
  if (gemm.batches == 0 || gemm.d.rows == 0 || gemm.d.columns == 0) return CUBLAS_STATUS_SUCCESS;
  const Matrix alpha = scalar(gemm.alpha, gemm.scalar_type);
  const Matrix beta = scalar(gemm.beta, gemm.scalar_type);
  device::LibraryCall call{gemm.call};
  if (gemm.scalars_on_device) {
    call.operands = {operand("alpha", alpha, 1), operand("beta", beta, 1)};
    call.compute = [=] { compute(gemm, value_of(alpha), value_of(beta)); };
  } else {
    call.compute = [gemm, alpha = value_of(alpha), beta = value_of(beta)] { compute(gemm, alpha, beta); };
  }
  if (gemm.scalars_on_device || value_of(alpha) != 0) {
    call.operands.push_back(operand("matrix A", gemm.a, gemm.batches));
    call.operands.push_back(operand("matrix B", gemm.b, gemm.batches));
  }
  if (gemm.scalars_on_device || value_of(beta) != 0) call.operands.push_back(operand("matrix C", gemm.c, gemm.batches));
  if (gemm.bias.data != nullptr) call.operands.push_back(operand("bias", gemm.bias, gemm.batches));
  for (const void* scale : {gemm.scale_a, gemm.scale_b, gemm.scale_c, gemm.scale_d}) {
    if (scale != nullptr) call.operands.push_back(operand("scale", scalar(scale), 1));
  }
  call.operands.push_back(operand("result", gemm.d, gemm.batches, true));
  return b200simSubmitLibraryCall(stream, &call) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                                : CUBLAS_STATUS_EXECUTION_FAILED;
}

void unsupported(const std::string& what) { b200simUnsupported(what.c_str()); }

const char* status_name(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "CUBLAS_STATUS_SUCCESS";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case CUBLAS_STATUS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
    case CUBLAS_STATUS_MAPPING_ERROR: return "CUBLAS_STATUS_MAPPING_ERROR";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "CUBLAS_STATUS_EXECUTION_FAILED";
    default: return "a status that b200sim's cuBLAS never returns";
  }
}

}  // namespace b200sim::cublas

/// Where the generated fallbacks lead.
extern "C" void b200sim_stop_at_call(const char* name) {
  b200sim::cublas::unsupported(std::string("the cuBLAS function ") + name);
}
