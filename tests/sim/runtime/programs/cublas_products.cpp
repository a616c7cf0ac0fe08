// Products through cuBLAS and cuBLASLt, checked against plain loops: cublas_products NAME
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_fp4.h>
#include <cuda_runtime_api.h>

#include <bit>
#include <cmath>
#include <cstring>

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

/// A handle that is destroyed with its scope.
template <typename Handle, cublasStatus_t (*destroy)(Handle)>
class Owned {
 public:
  template <typename Create, typename... Arguments>
  explicit Owned(Create create, Arguments... arguments) {
    OK(create(&handle_, arguments...));
  }
  ~Owned() { OK(destroy(handle_)); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  Handle operator*() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};
using LtHandle = Owned<cublasLtHandle_t, cublasLtDestroy>;
using Description = Owned<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy>;

struct Layout : Owned<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy> {
  Layout(cudaDataType type, int rows, int columns, int stride, int32_t order = CUBLASLT_ORDER_COL)
      : Owned(cublasLtMatrixLayoutCreate, type, rows, columns, stride) {
    OK(cublasLtMatrixLayoutSetAttribute(**this, CUBLASLT_MATRIX_LAYOUT_ORDER, &order, sizeof order));
  }
};

Owned<cublasHandle_t, cublasDestroy> new_handle() { return Owned<cublasHandle_t, cublasDestroy>(cublasCreate); }

cublasStatus_t sgemm(cublasHandle_t handle, float* c, int m = kM) {
  return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, kN, kK, &kAlpha, filled<float>(1), kStride, filled<float>(2),
                     kStride, &kBeta, c, kStride);
}

void plain() {
  auto* c = filled<float>(3);
  OK(sgemm(*new_handle(), c));
  OK(cudaDeviceSynchronize());
  for (int index = 0; index < kElements; ++index) {
    const int m = index % kStride;
    const int n = index / kStride;
    CHECK(c[index] == (m < kM && n < kN ? 2 * product(false, false, m, n) - value(3, index) : value(3, index)));
  }
  CHECK(sgemm(*new_handle(), c, kStride + 1) == CUBLAS_STATUS_INVALID_VALUE);
}

void batched_and_transposed() {
  constexpr float kZero = 0;
  auto* c = filled<float>(3);
  c[0] = NAN;  // beta is 0, so this is not read
  OK(cublasGemmStridedBatchedEx(*new_handle(), CUBLAS_OP_T, CUBLAS_OP_N, kM, kN, kK, &kAlpha, filled<__nv_bfloat16>(1),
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
  const LtHandle handle(cublasLtCreate);
  const Description description(cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& setting) {
    OK(cublasLtMatmulDescSetAttribute(*description, attribute, static_cast<const void*>(&setting), sizeof setting));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSB, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_RELU_BIAS);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, filled<float>(4));
  auto* d = filled<float>(1);
  const Layout result(CUDA_R_32F, kM, kN, kStride);
  OK(cublasLtMatmul(*handle, *description, &kAlpha, filled<__half>(1),
                    *Layout(CUDA_R_16F, kM, kK, kStride, CUBLASLT_ORDER_ROW), filled<__half>(2),
                    *Layout(CUDA_R_16F, kN, kK, kStride), &kBeta, filled<float>(3), *result, d, *result, nullptr,
                    nullptr, 0, nullptr));
  OK(cudaDeviceSynchronize());
  for (int index = 0; index < kM * kN; ++index) {
    const int m = index % kM;
    const int n = index / kM;
    const int place = at(false, m, n);
    CHECK(d[place] == std::fmax(0.0F, 2 * product(true, true, m, n) - value(3, place) + value(4, m)));
  }
}

/// Where cuBLAS keeps the factor of a block of a row, among `blocks` a row.
int scale_place(int row, int block, int blocks) {
  return (row / 128 * (blocks / 4) + block / 4) * 512 + row % 32 * 16 + row % 128 / 32 * 4 + block % 4;
}

constexpr int kScaledM = 256;
constexpr int kScaledK = 256;

/// Rows of NVFP4 or MXFP8, with K contiguous. Elements are -2 to 2, and factors 1/2 to 2.
struct BlockScaled {
  bool is_fp4;
  int seed;
  int block = is_fp4 ? 16 : 32;
  uint8_t* elements = managed(kScaledM * kScaledK);
  uint8_t* scales = managed(kScaledM * kScaledK / block);

  static uint8_t* managed(size_t bytes) {
    void* memory = nullptr;
    OK(cudaMallocManaged(&memory, bytes));
    return static_cast<uint8_t*>(std::memset(memory, 0, bytes));
  }
  int exponent(int row, int k) const { return (row / 3 + k / block + seed) % 3 - 1; }
  float at(int row, int k) const { return std::ldexp(value(seed, row * kScaledK + k), exponent(row, k)); }
  void fill() const {
    for (int index = 0; index < kScaledM * kScaledK; ++index) {
      const int row = index / kScaledK;
      const int k = index % kScaledK;
      if (is_fp4) elements[index / 2] |= __nv_fp4_e2m1(value(seed, index)).__x << index % 2 * 4;
      if (!is_fp4) elements[index] = __nv_fp8_e4m3(value(seed, index)).__x;
      scales[scale_place(row, k / block, kScaledK / block)] =
          is_fp4 ? 0x38 + 8 * exponent(row, k) : 127 + exponent(row, k);
    }
  }
};

/// Once into floats, and once into the inputs' own format.
void lt_block_scaled(bool is_fp4) {
  const BlockScaled a{is_fp4, 1};
  const BlockScaled b{is_fp4, 2};
  const BlockScaled narrow{is_fp4, 0};
  a.fill();
  b.fill();
  const cudaDataType type = is_fp4 ? CUDA_R_4F_E2M1 : CUDA_R_8F_E4M3;
  const int32_t mode = is_fp4 ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 : CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
  const LtHandle handle(cublasLtCreate);
  const Description description(cublasLtMatmulDescCreate, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& setting) {
    OK(cublasLtMatmulDescSetAttribute(*description, attribute, static_cast<const void*>(&setting), sizeof setting));
  };
  const auto multiply = [&](void* d, cudaDataType d_type) {
    constexpr float kOne = 1;
    constexpr float kZero = 0;
    return cublasLtMatmul(*handle, *description, &kOne, a.elements, *Layout(type, kScaledK, kScaledM, kScaledK),
                          b.elements, *Layout(type, kScaledK, kN, kScaledK), &kZero, nullptr,
                          *Layout(CUDA_R_32F, kScaledM, kN, kScaledM), d, *Layout(d_type, kScaledM, kN, kScaledM),
                          nullptr, nullptr, 0, nullptr);
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode);
  auto* d = filled<float>(3);
  CHECK(multiply(d, CUDA_R_32F) == CUBLAS_STATUS_INVALID_VALUE);  // it has no scale factors yet
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, a.scales);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, b.scales);
  OK(multiply(d, CUDA_R_32F));
  set(CUBLASLT_MATMUL_DESC_D_OUT_SCALE_MODE, mode);
  set(CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER, narrow.scales);
  OK(multiply(narrow.elements, type));
  OK(cudaDeviceSynchronize());
  for (int index = 0; index < kScaledM * kN; ++index) {
    const int m = index % kScaledM;
    const int n = index / kScaledM;
    float sum = 0;
    for (int k = 0; k < kScaledK; ++k) sum += a.at(m, k) * b.at(n, k);
    CHECK(d[index] == sum);

    const uint8_t bits = narrow.scales[scale_place(n, m / a.block, kScaledM / a.block)];
    const float scale = is_fp4 ? static_cast<float>(std::bit_cast<__nv_fp8_e4m3>(bits)) : std::ldexp(1.0F, bits - 127);
    const float element = is_fp4 ? static_cast<float>(std::bit_cast<__nv_fp4_e2m1>(
                                       static_cast<uint8_t>(narrow.elements[index / 2] >> m % 2 * 4 & 15)))
                                 : static_cast<float>(std::bit_cast<__nv_fp8_e4m3>(narrow.elements[index]));
    float largest = 0;
    for (int other = 0; other < a.block; ++other)
      largest = std::fmax(largest, std::fabs(d[index - m % a.block + other]));
    CHECK(std::fabs(element * scale - sum) <= largest / (is_fp4 ? 5 : 14));
  }
}

void wrong_stream() {
  cudaStream_t stream = nullptr;
  auto* c = filled<float>(3);
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaMemsetAsync(c, 0, sizeof(float), stream));
  OK(sgemm(*new_handle(), c));
}

void timed() {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  float milliseconds = 0;
  OK(cudaEventCreate(&start) | cudaEventCreate(&end) | cudaEventRecord(start));
  OK(sgemm(*new_handle(), filled<float>(3)));
  OK(cudaEventRecord(end) | cudaEventSynchronize(end));
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  std::puts(std::isnan(milliseconds) ? "no time" : "a time");
}

}  // namespace

int main(int, char** arguments) {
  const Scenarios scenarios{{"plain", plain},
                            {"batched_and_transposed", batched_and_transposed},
                            {"lt_with_bias_and_relu", lt_with_bias_and_relu},
                            {"lt_nvfp4", [] { lt_block_scaled(true); }},
                            {"lt_mxfp8", [] { lt_block_scaled(false); }},
                            {"wrong_stream", wrong_stream},
                            {"timed", timed},
                            {"unsupported", [] { cublasSscal(*new_handle(), 1, &kAlpha, filled<float>(1), 1); }}};
  scenarios.at(arguments[1])();
}
