// The one operation behind both stand-in libraries: D = alpha * A * B + beta * C.
#pragma once

// Whatever cuBLAS declares and this folder defines is exported.
#pragma GCC visibility push(default)
#include <cublasLt.h>
#include <cublas_v2.h>
#pragma GCC visibility pop

#include <cstdint>
#include <string>

namespace b200sim::cublas {

/// A batch of matrices in device memory. The strides count elements.
struct Matrix {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t leading_stride = 0;
  int64_t batch_stride = 0;
  bool is_row_major = false;

  /// The same memory, seen as the product uses it.
  Matrix after(cublasOperation_t operation) const {
    if (operation == CUBLAS_OP_N) return *this;
    return {data, type, columns, rows, leading_stride, batch_stride, !is_row_major};
  }
};

struct Gemm {
  const char* call;  ///< for reports
  Matrix a;
  Matrix b;
  Matrix c;
  Matrix d;
  int64_t batches = 1;

  const void* alpha = nullptr;
  const void* beta = nullptr;
  cudaDataType scalar_type = CUDA_R_32F;
  bool scalars_on_device = false;

  /// Each is one float in device memory, or null.
  const void* scale_a = nullptr;
  const void* scale_b = nullptr;
  const void* scale_c = nullptr;
  const void* scale_d = nullptr;
  Matrix bias;  ///< a column, added to each of D's; its data may be null
  bool relu = false;
};

/// Puts the product on the stream. It is computed in double precision, and rounded once.
cublasStatus_t submit(const Gemm& gemm, cudaStream_t stream);

/// Ends the run with exit status 3.
[[noreturn]] void unsupported(const std::string& what);

const char* status_name(cublasStatus_t status);

}  // namespace b200sim::cublas
