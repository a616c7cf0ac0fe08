// Lesson 8: block scales. C[128][128] = A[128][128] * B[128][128]^T in MXFP8: the elements are 8-bit floats, and each
// run of 32 along k has a scale of its own, a power of two.
// Run it with `b200sim run 08_block_scales.cu`.
#include <cuda.h>
#include <cuda_fp8.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

constexpr int kTileM = 128;
constexpr int kTileN = 128;
constexpr int kTileK = 128;  // 128 bytes: one atom wide, so a tile is one box
constexpr int kStepK = 32;   // what one MMA sums over, and what one scale covers
constexpr int kSteps = kTileK / kStepK;
constexpr int kAtomBytes = 8 * kTileK;
constexpr int kThreads = 128;
static_assert(kTileM == kTileN, "A and B share their layout");

// Tensor memory, in columns: the accumulator, then four columns of scales for each operand.
constexpr int kAScaleColumn = kTileN;
constexpr int kBScaleColumn = kAScaleColumn + 4;
constexpr int kTmemColumns = 256;

// The scales go to TMEM as 32 lanes of 16 bytes. A row's four scales share one cell: lane row % 32, column row / 32.
__device__ int scale_offset(int row, int step) { return row % 32 * 16 + row / 32 * 4 + step; }

// Run by one thread. Starts to copy 32 rows of 16 bytes from shared memory into each quarter of the lanes.
__device__ void copy_scales(uint32_t destination, uint32_t source) {
  constexpr uint64_t kSbo = 8 * 16;
  constexpr uint64_t kVersion = 1;
  const uint64_t descriptor = (source & 0x3ffff) >> 4 | (kSbo >> 4) << 32 | kVersion << 46;
  asm volatile("tcgen05.cp.cta_group::1.32x128b.warpx4 [%0], %1;" ::"r"(destination), "l"(descriptor) : "memory");
}

// A and B are E4M3 (type 0) and K-major, and the scales are UE8M0. `byte` picks one of the four scales in a cell.
__device__ uint32_t instruction(uint32_t byte) {
  return byte << 4 | (kTileN / 8) << 17 | 1 << 23 | (kTileM / 128) << 27 | byte << 29;
}

// Run by one thread. Starts step `step` of D = (A * its scales) * (B * its scales).
__device__ void scaled_mma(uint32_t d, uint64_t a, uint64_t b, uint32_t a_scales, uint32_t b_scales, int step) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %6, 0;\n"
      "tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale.scale_vec::1X [%0], %1, %2, %3, [%4], [%5], p; }"
      :
      : "r"(d), "l"(a), "l"(b), "r"(instruction(step)), "r"(a_scales), "r"(b_scales), "r"(step)
      : "memory");
}

// From lessons 1 to 5.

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

// Orders this thread's ordinary accesses to shared memory with those of TMA and the tensor core.
__device__ void fence_async_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Run by one whole warp. Writes the address of the columns to `*base`, in shared memory.
__device__ void allocate_tmem(uint32_t* base, int columns) {
  asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;"
               :
               : "r"(shared_address(base)), "r"(columns)
               : "memory");
  asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
}

__device__ void free_tmem(uint32_t base, int columns) {
  asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(base), "r"(columns) : "memory");
}

// Run by a whole warp. Each thread gets 8 columns of its own lane.
__device__ void load_tmem(uint32_t address, float (&v)[8]) {
  asm volatile("tcgen05.ld.sync.aligned.32x32b.x8.b32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8];"
               : "=f"(v[0]), "=f"(v[1]), "=f"(v[2]), "=f"(v[3]), "=f"(v[4]), "=f"(v[5]), "=f"(v[6]), "=f"(v[7])
               : "r"(address)
               : "memory");
  asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory");
}

// A barrier orders tcgen05 instructions only if these stand on either side of it.
__device__ void fence_before_sync() { asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory"); }
__device__ void fence_after_sync() { asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory"); }

__device__ void sync_cta() {
  fence_before_sync();
  __syncthreads();
  fence_after_sync();
}

// A K-major operand with the 128-byte swizzle, which has no use for LBO. Start and SBO are in units of 16 bytes.
__device__ uint64_t describe(uint32_t start) {
  constexpr uint64_t kSbo = kAtomBytes;
  constexpr uint64_t kVersion = 1;
  constexpr uint64_t kSwizzle128 = 2;
  return (start & 0x3ffff) >> 4 | (kSbo >> 4) << 32 | kVersion << 46 | kSwizzle128 << 61;
}

// Arrives on `barrier` once every MMA that this thread has issued has finished.
__device__ void commit(uint64_t* barrier) {
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];"
               :
               : "r"(shared_address(barrier))
               : "memory");
}

// Run by warps 0 to 3. Each thread moves its own row of the accumulator to `row`, in global memory.
__device__ void write_row(uint32_t accumulator, float* row) {
  const uint32_t lanes = (threadIdx.x / 32 * 32) << 16;
#pragma unroll
  for (int column = 0; column < kTileN; column += 8) {
    float v[8];
    load_tmem(accumulator + lanes + column, v);
    *reinterpret_cast<float4*>(row + column) = {v[0], v[1], v[2], v[3]};
    *reinterpret_cast<float4*>(row + column + 4) = {v[4], v[5], v[6], v[7]};
  }
}

__global__ void scaled_product(const __grid_constant__ CUtensorMap a_map, const __grid_constant__ CUtensorMap b_map,
                               const uint8_t* a_scales, const uint8_t* b_scales, float* c) {
  __shared__ __align__(1024) uint8_t a_tile[kTileM * kTileK];
  __shared__ __align__(1024) uint8_t b_tile[kTileN * kTileK];
  __shared__ __align__(128) uint8_t a_scale_tile[kTileM * kSteps];
  __shared__ __align__(128) uint8_t b_scale_tile[kTileN * kSteps];
  __shared__ uint64_t full;  // TMA has delivered A and B
  __shared__ uint64_t done;  // the MMAs have finished
  __shared__ uint32_t tmem;

  if (threadIdx.x < 32) allocate_tmem(&tmem, kTmemColumns);
  if (threadIdx.x == 0) {
    init_barrier(&full, 1);
    init_barrier(&done, 1);
  }
  const int row = threadIdx.x;
  for (int step = 0; step < kSteps; ++step) {
    a_scale_tile[scale_offset(row, step)] = a_scales[row * kSteps + step];
    b_scale_tile[scale_offset(row, step)] = b_scales[row * kSteps + step];
  }
  fence_async_proxy();
  sync_cta();

  if (threadIdx.x == 0) {
    arrive_expecting(&full, sizeof(a_tile) + sizeof(b_tile));
    load_box(shared_address(a_tile), &a_map, 0, 0, &full);
    load_box(shared_address(b_tile), &b_map, 0, 0, &full);
    wait(&full, 0);
    fence_after_sync();

    // The MMAs run after these copies with no wait between, since one thread issues both.
    copy_scales(tmem + kAScaleColumn, shared_address(a_scale_tile));
    copy_scales(tmem + kBScaleColumn, shared_address(b_scale_tile));
    for (int step = 0; step < kSteps; ++step) {
      scaled_mma(tmem, describe(shared_address(a_tile) + step * 32), describe(shared_address(b_tile) + step * 32),
                 tmem + kAScaleColumn, tmem + kBScaleColumn, step);
    }
    commit(&done);
  }
  __syncwarp();
  wait(&done, 0);
  fence_after_sync();
  write_row(tmem, c + row * kTileN);

  sync_cta();
  if (threadIdx.x < 32) free_tmem(tmem, kTmemColumns);
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::printf("CUDA error: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

CUtensorMap make_map(__nv_fp8_e4m3* matrix, cuuint64_t rows, cuuint64_t columns) {
  // Every list starts with the contiguous dimension.
  const cuuint64_t sizes[] = {columns, rows};
  const cuuint64_t row_bytes[] = {columns * sizeof(__nv_fp8_e4m3)};
  const cuuint32_t box[] = {kTileK, kTileM};
  const cuuint32_t element_steps[] = {1, 1};
  CUtensorMap map;
  const CUresult result =
      cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 2, matrix, sizes, row_bytes, box, element_steps,
                             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  check(result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue);
  return map;
}

// Small whole numbers and scales from 1/4 to 2, so that every product and sum is exact.
struct ScaledMatrix {
  __nv_fp8_e4m3* elements;
  uint8_t* scales;

  explicit ScaledMatrix(uint32_t state) {
    check(cudaMallocManaged(&elements, kTileM * kTileK));
    check(cudaMallocManaged(&scales, kTileM * kSteps));
    const auto next = [&] { return state = state * 1664525 + 1013904223; };
    for (int i = 0; i < kTileM * kTileK; ++i) elements[i] = __nv_fp8_e4m3(static_cast<float>(next() >> 29) - 4);
    for (int i = 0; i < kTileM * kSteps; ++i) scales[i] = 125 + (next() >> 30);
  }

  float value(int row, int k) const {
    return std::ldexp(static_cast<float>(elements[row * kTileK + k]), scales[row * kSteps + k / kStepK] - 127);
  }
};

int main() {
  const ScaledMatrix a(1);
  const ScaledMatrix b(2);
  float* c;
  check(cudaMallocManaged(&c, kTileM * kTileN * sizeof(float)));

  scaled_product<<<1, kThreads>>>(make_map(a.elements, kTileM, kTileK), make_map(b.elements, kTileN, kTileK), a.scales,
                                  b.scales, c);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int wrong = 0;
  for (int row = 0; row < kTileM; ++row) {
    for (int column = 0; column < kTileN; ++column) {
      float want = 0;
      for (int k = 0; k < kTileK; ++k) want += a.value(row, k) * b.value(column, k);
      const float got = c[row * kTileN + column];
      if (got != want && wrong++ == 0) std::printf("c[%d][%d] is %g and should be %g\n", row, column, got, want);
    }
  }
  std::printf("%d of %d values are wrong\n", wrong, kTileM * kTileN);
  return wrong == 0 ? 0 : 1;
}
