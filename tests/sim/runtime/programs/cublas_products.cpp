// Products through cuBLAS and cuBLASLt, checked against plain loops: cublas_products NAME
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <cmath>

#include "tests/sim/runtime/programs/scenario.hpp"

namespace {

constexpr int kM = 16;
constexpr int kN = 32;
constexpr int kK = 48;
constexpr int kStride = 64;  // between columns, or rows
constexpr int kElements = kStride * kStride;
constexpr float kAlpha = 2;
constexpr float kBeta = -1;

/// Small integers, which every type holds exactly.
float value(int seed, int index) { return static_cast<float>((index * seed + index / 7) % 5 - 2); }

template <typename T>
T* filled(int seed) {
  void* memory = nullptr;
  OK(cudaMallocManaged(&memory, sizeof(T) * 2 * kElements));
  for (int index = 0; index < 2 * kElements; ++index) static_cast<T*>(memory)[index] = T(value(seed, index));
  return static_cast<T*>(memory);
}

int at(bool is_row_major, int row, int column) {
  return is_row_major ? row * kStride + column : column * kStride + row;
}

/// Of the matrices from the seeds 1 and 2.
float product(bool a_by_rows, bool b_by_rows, int m, int n, int offset = 0) {
  float sum = 0;
  for (int k = 0; k < kK; ++k) sum += value(1, offset + at(a_by_rows, m, k)) * value(2, offset + at(b_by_rows, k, n));
  return sum;
}

cublasHandle_t new_handle() {
  cublasHandle_t handle = nullptr;
  OK(cublasCreate(&handle));
  return handle;
}

cublasStatus_t sgemm(cublasHandle_t handle, float* c, int m = kM) {
  return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, kN, kK, &kAlpha, filled<float>(1), kStride, filled<float>(2),
                     kStride, &kBeta, c, kStride);
}

void plain() {
  auto* c = filled<float>(3);
  OK(sgemm(new_handle(), c));
  OK(cudaDeviceSynchronize());
  for (int index = 0; index < kElements; ++index) {
    const int m = index % kStride;
    const int n = index / kStride;
    CHECK(c[index] == (m < kM && n < kN ? 2 * product(false, false, m, n) - value(3, index) : value(3, index)));
  }
  CHECK(sgemm(new_handle(), c, kStride + 1) == CUBLAS_STATUS_INVALID_VALUE);
}

void batched_and_transposed() {
  constexpr float kZero = 0;
  auto* c = filled<float>(3);
  c[0] = NAN;  // beta is 0, so this is not read
  OK(cublasGemmStridedBatchedEx(new_handle(), CUBLAS_OP_T, CUBLAS_OP_N, kM, kN, kK, &kAlpha, filled<__nv_bfloat16>(1),
                                CUDA_R_16BF, kStride, kElements, filled<__nv_bfloat16>(2), CUDA_R_16BF, kStride,
                                kElements, &kZero, c, CUDA_R_32F, kStride, kElements, 2, CUBLAS_COMPUTE_32F,
                                CUBLAS_GEMM_DEFAULT));
  OK(cudaDeviceSynchronize());
  for (int index = 0; index < 2 * kM * kN; ++index) {
    const int offset = index / (kM * kN) * kElements;
    const int m = index % kM;
    const int n = index / kM % kN;
    CHECK(c[offset + at(false, m, n)] == 2 * product(true, false, m, n, offset));
  }
}

void lt_with_bias_and_relu() {
  const auto layout = [](cudaDataType type, int rows, int columns, int32_t order) {
    cublasLtMatrixLayout_t made = nullptr;
    OK(cublasLtMatrixLayoutCreate(&made, type, rows, columns, kStride));
    OK(cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order));
    return made;
  };
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t description = nullptr;
  OK(cublasLtCreate(&handle));
  OK(cublasLtMatmulDescCreate(&description, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& setting) {
    OK(cublasLtMatmulDescSetAttribute(description, attribute, static_cast<const void*>(&setting), sizeof setting));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, filled<float>(4));
  auto* d = filled<float>(1);
  cublasLtMatrixLayout_t result = layout(CUDA_R_32F, kM, kN, CUBLASLT_ORDER_COL);
  OK(cublasLtMatmul(handle, description, &kAlpha, filled<__half>(1), layout(CUDA_R_16F, kM, kK, CUBLASLT_ORDER_ROW),
                    filled<__half>(2), layout(CUDA_R_16F, kN, kK, CUBLASLT_ORDER_COL), &kBeta, filled<float>(3), result,
                    d, result, nullptr, nullptr, 0, nullptr));
  OK(cudaDeviceSynchronize());
  for (int index = 0; index < kM * kN; ++index) {
    const int m = index % kM;
    const int n = index / kM;
    const int place = at(false, m, n);
    CHECK(d[place] == std::fmax(0.0F, 2 * product(true, true, m, n) - value(3, place) + value(4, m)));
  }
}

void wrong_stream() {
  cudaStream_t stream = nullptr;
  auto* c = filled<float>(3);
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaMemsetAsync(c, 0, sizeof(float), stream));
  OK(sgemm(new_handle(), c));
}

void timed() {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  float milliseconds = 0;
  OK(cudaEventCreate(&start) | cudaEventCreate(&end) | cudaEventRecord(start));
  OK(sgemm(new_handle(), filled<float>(3)));
  OK(cudaEventRecord(end) | cudaEventSynchronize(end));
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  std::puts(std::isnan(milliseconds) ? "no time" : "a time");
}

}  // namespace

int main(int, char** arguments) {
  const Scenarios scenarios{{"plain", plain},
                            {"batched_and_transposed", batched_and_transposed},
                            {"lt_with_bias_and_relu", lt_with_bias_and_relu},
                            {"wrong_stream", wrong_stream},
                            {"timed", timed},
                            {"unsupported", [] { cublasSscal(new_handle(), 1, &kAlpha, filled<float>(1), 1); }}};
  scenarios.at(arguments[1])();
}
