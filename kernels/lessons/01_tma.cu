// Lesson 1: TMA and an mbarrier. Doubles a matrix, a box at a time, with no thread touching global memory.
// Run it with `b200sim run 01_tma.cu`.
#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

constexpr int kRows = 32;
constexpr int kColumns = 96;
constexpr int kBoxRows = 16;
constexpr int kBoxColumns = 32;
constexpr int kThreads = 128;

__device__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void init_barrier(uint64_t* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

// Arrives, and keeps the phase open until copies have delivered `bytes`.
__device__ void arrive_expecting(uint64_t* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(barrier)), "r"(bytes)
               : "memory");
}

// Returns once the phase with this parity has ended. The first phase has parity 0.
__device__ void wait(uint64_t* barrier, int parity) {
  asm volatile(
      "{ .reg .pred done;\n"
      "retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra retry; }" ::"r"(shared_address(barrier)),
      "r"(parity)
      : "memory");
}

// Starts to copy the box whose corner is at (row, column). Its bytes are credited to `barrier` as they land.
__device__ void load_box(uint32_t destination, const CUtensorMap* map, int row, int column, uint64_t* barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :
               : "r"(destination), "l"(map), "r"(column), "r"(row), "r"(shared_address(barrier))
               : "memory");
}

// Copies a box the other way, and waits for it.
__device__ void store_box(const CUtensorMap* map, int row, int column, uint32_t source) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               :
               : "l"(map), "r"(column), "r"(row), "r"(source)
               : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
  asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

// Orders this thread's ordinary accesses to shared memory with those of TMA and the tensor core.
__device__ void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Each CTA takes 16 rows, and walks along them.
__global__ void double_matrix(const __grid_constant__ CUtensorMap in_map, const __grid_constant__ CUtensorMap out_map) {
  __shared__ __align__(128) float tile[kBoxRows * kBoxColumns];
  __shared__ uint64_t full;  // a phase ends when a box has landed in `tile`

  if (threadIdx.x == 0) init_barrier(&full, 1);
  __syncthreads();

  const int row = blockIdx.x * kBoxRows;
  for (int box = 0; box < kColumns / kBoxColumns; ++box) {
    const int column = box * kBoxColumns;
    if (threadIdx.x == 0) {
      arrive_expecting(&full, sizeof(tile));
      load_box(shared_address(tile), &in_map, row, column, &full);
    }
    wait(&full, box % 2);

    for (int i = threadIdx.x; i < kBoxRows * kBoxColumns; i += kThreads) tile[i] *= 2;

    fence_async_proxy();
    __syncthreads();
    if (threadIdx.x == 0) store_box(&out_map, row, column, shared_address(tile));
  }
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::printf("CUDA error: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

CUtensorMap make_map(float* matrix, cuuint64_t rows, cuuint64_t columns) {
  // Every list starts with the contiguous dimension.
  const cuuint64_t sizes[] = {columns, rows};
  const cuuint64_t row_bytes[] = {columns * sizeof(float)};
  const cuuint32_t box[] = {kBoxColumns, kBoxRows};
  const cuuint32_t element_steps[] = {1, 1};
  CUtensorMap map;
  const CUresult result =
      cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, matrix, sizes, row_bytes, box, element_steps,
                             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  check(result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue);
  return map;
}

int main() {
  float* in;
  float* out;
  check(cudaMallocManaged(&in, kRows * kColumns * sizeof(float)));
  check(cudaMallocManaged(&out, kRows * kColumns * sizeof(float)));
  for (int i = 0; i < kRows * kColumns; ++i) in[i] = i + 1;

  double_matrix<<<kRows / kBoxRows, kThreads>>>(make_map(in, kRows, kColumns), make_map(out, kRows, kColumns));
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int wrong = 0;
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      const float want = 2 * in[row * kColumns + column];
      const float got = out[row * kColumns + column];
      if (got != want && wrong++ == 0) std::printf("out[%d][%d] is %g and should be %g\n", row, column, got, want);
    }
  }
  std::printf("%d of %d values are wrong\n", wrong, kRows * kColumns);
  return wrong == 0 ? 0 : 1;
}
