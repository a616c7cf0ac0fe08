// The calls of cuBLAS that test programs use for a reference product.
#include "sim/runtime/cublas/gemm.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
};

namespace {

using b200sim::cublas::Matrix;

template <typename T>
cublasStatus_t set(cublasHandle_t handle, T cublasContext::* field, T value) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  handle->*field = value;
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t get(cublasHandle_t handle, T cublasContext::* field, T* value) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (value == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *value = handle->*field;
  return CUBLAS_STATUS_SUCCESS;
}

struct Argument {
  const void* data;
  cudaDataType type;
  int64_t leading_stride;
  int64_t batch_stride = 0;

  /// With the extents that it has after the operation.
  Matrix as(cublasOperation_t operation, int64_t rows, int64_t columns) const {
    return {data, type, rows, columns, leading_stride, batch_stride, operation != CUBLAS_OP_N};
  }
};

cudaDataType scalar_type(cublasComputeType_t compute) {
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return CUDA_R_16F;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC: return CUDA_R_64F;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return CUDA_R_32I;
    default: return CUDA_R_32F;
  }
}

cublasStatus_t multiply(const char* call, cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                        int n, int k, const void* alpha, Argument a, Argument b, const void* beta, Argument c,
                        cudaDataType scalars, int batches = 1) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const Matrix result = c.as(CUBLAS_OP_N, m, n);
  return b200sim::cublas::submit({call, a.as(op_a, m, k), b.as(op_b, k, n), result, result, batches, alpha, beta,
                                  scalars, handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE},
                                 handle->stream);
}

cublasStatus_t copy_lines(int lines, int length, int bytes, const void* source, int source_stride, void* target,
                          int target_stride, cudaMemcpyKind kind) {
  if (lines < 0 || length < 0 || bytes <= 0 || source_stride <= 0 || target_stride <= 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const auto size = static_cast<size_t>(bytes);
  const cudaError_t error =
      cudaMemcpy2D(target, target_stride * size, source, source_stride * size, length * size, lines, kind);
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_MAPPING_ERROR;
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (handle == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  delete handle;
  cudaDeviceSynchronize();  // as cuBLAS does
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasGetVersion(cublasHandle_t, int* version) {
  if (version == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *version = CUBLAS_VERSION;
  return CUBLAS_STATUS_SUCCESS;
}
const char* cublasGetStatusName(cublasStatus_t status) { return b200sim::cublas::status_name(status); }
const char* cublasGetStatusString(cublasStatus_t status) { return b200sim::cublas::status_name(status); }

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return set(handle, &cublasContext::stream, stream);
}
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream) {
  return get(handle, &cublasContext::stream, stream);
}
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
  return set(handle, &cublasContext::pointer_mode, mode);
}
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode) {
  return get(handle, &cublasContext::pointer_mode, mode);
}
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return set(handle, &cublasContext::math_mode, mode);
}
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  return get(handle, &cublasContext::math_mode, mode);
}
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void*, size_t) {
  return handle != nullptr ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasSetVector(int n, int bytes, const void* x, int incx, void* y, int incy) {
  return copy_lines(n, 1, bytes, x, incx, y, incy, cudaMemcpyHostToDevice);
}
cublasStatus_t cublasGetVector(int n, int bytes, const void* x, int incx, void* y, int incy) {
  return copy_lines(n, 1, bytes, x, incx, y, incy, cudaMemcpyDeviceToHost);
}
cublasStatus_t cublasSetMatrix(int rows, int columns, int bytes, const void* a, int lda, void* b, int ldb) {
  return copy_lines(columns, rows, bytes, a, lda, b, ldb, cudaMemcpyHostToDevice);
}
cublasStatus_t cublasGetMatrix(int rows, int columns, int bytes, const void* a, int lda, void* b, int ldb) {
  return copy_lines(columns, rows, bytes, a, lda, b, ldb, cudaMemcpyDeviceToHost);
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                           const float* alpha, const float* a, int lda, const float* b, int ldb, const float* beta,
                           float* c, int ldc) {
  return multiply("cublasSgemm", handle, op_a, op_b, m, n, k, alpha, {a, CUDA_R_32F, lda}, {b, CUDA_R_32F, ldb}, beta,
                  {c, CUDA_R_32F, ldc}, CUDA_R_32F);
}
cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                         int n, int k, const float* alpha, const float* a, int lda, long long stride_a,
                                         const float* b, int ldb, long long stride_b, const float* beta, float* c,
                                         int ldc, long long stride_c, int batches) {
  return multiply("cublasSgemmStridedBatched", handle, op_a, op_b, m, n, k, alpha, {a, CUDA_R_32F, lda, stride_a},
                  {b, CUDA_R_32F, ldb, stride_b}, beta, {c, CUDA_R_32F, ldc, stride_c}, CUDA_R_32F, batches);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                           const double* alpha, const double* a, int lda, const double* b, int ldb, const double* beta,
                           double* c, int ldc) {
  return multiply("cublasDgemm", handle, op_a, op_b, m, n, k, alpha, {a, CUDA_R_64F, lda}, {b, CUDA_R_64F, ldb}, beta,
                  {c, CUDA_R_64F, ldc}, CUDA_R_64F);
}
cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                         int n, int k, const double* alpha, const double* a, int lda,
                                         long long stride_a, const double* b, int ldb, long long stride_b,
                                         const double* beta, double* c, int ldc, long long stride_c, int batches) {
  return multiply("cublasDgemmStridedBatched", handle, op_a, op_b, m, n, k, alpha, {a, CUDA_R_64F, lda, stride_a},
                  {b, CUDA_R_64F, ldb, stride_b}, beta, {c, CUDA_R_64F, ldc, stride_c}, CUDA_R_64F, batches);
}

cublasStatus_t cublasHgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                           const __half* alpha, const __half* a, int lda, const __half* b, int ldb, const __half* beta,
                           __half* c, int ldc) {
  return multiply("cublasHgemm", handle, op_a, op_b, m, n, k, alpha, {a, CUDA_R_16F, lda}, {b, CUDA_R_16F, ldb}, beta,
                  {c, CUDA_R_16F, ldc}, CUDA_R_16F);
}
cublasStatus_t cublasHgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                         int n, int k, const __half* alpha, const __half* a, int lda,
                                         long long stride_a, const __half* b, int ldb, long long stride_b,
                                         const __half* beta, __half* c, int ldc, long long stride_c, int batches) {
  return multiply("cublasHgemmStridedBatched", handle, op_a, op_b, m, n, k, alpha, {a, CUDA_R_16F, lda, stride_a},
                  {b, CUDA_R_16F, ldb, stride_b}, beta, {c, CUDA_R_16F, ldc, stride_c}, CUDA_R_16F, batches);
}

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                             const float* alpha, const void* a, cudaDataType type_a, int lda, const void* b,
                             cudaDataType type_b, int ldb, const float* beta, void* c, cudaDataType type_c, int ldc) {
  return multiply("cublasSgemmEx", handle, op_a, op_b, m, n, k, alpha, {a, type_a, lda}, {b, type_b, ldb}, beta,
                  {c, type_c, ldc}, CUDA_R_32F);
}
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType type_a, int lda, const void* b,
                            cudaDataType type_b, int ldb, const void* beta, void* c, cudaDataType type_c, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  return multiply("cublasGemmEx", handle, op_a, op_b, m, n, k, alpha, {a, type_a, lda}, {b, type_b, ldb}, beta,
                  {c, type_c, ldc}, scalar_type(compute));
}
cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType type_a, int lda,
                                          long long stride_a, const void* b, cudaDataType type_b, int ldb,
                                          long long stride_b, const void* beta, void* c, cudaDataType type_c, int ldc,
                                          long long stride_c, int batches, cublasComputeType_t compute,
                                          cublasGemmAlgo_t) {
  return multiply("cublasGemmStridedBatchedEx", handle, op_a, op_b, m, n, k, alpha, {a, type_a, lda, stride_a},
                  {b, type_b, ldb, stride_b}, beta, {c, type_c, ldc, stride_c}, scalar_type(compute), batches);
}
