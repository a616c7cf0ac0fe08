// Lesson 3: one MMA and its two descriptors. C[128][128] = A[128][16] * B[128][16]^T, from BF16 into FP32.
// Run it with `b200sim run 03_one_mma.cu`.
#include <cuda_bf16.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

constexpr int kTileM = 128;
constexpr int kTileN = 128;
constexpr int kStepK = 16;  // what one MMA sums over
constexpr int kThreads = 128;

// The tensor core reads atoms: 8 rows of 8 elements, in 128 bytes. We store a whole column of atoms, then the next.
constexpr int kAtomBytes = 8 * 16;
constexpr int kSbo = kAtomBytes;               // from an atom to the one 8 rows further down
constexpr int kLbo = kTileM / 8 * kAtomBytes;  // from an atom to the one 8 elements further along k
static_assert(kTileM == kTileN, "A and B share their layout");

// Where the tensor core will look for an element, in bytes from the operand's start.
__device__ int offset_of(int row, int k) { return row / 8 * kSbo + k / 8 * kLbo + row % 8 * 16 + k % 8 * 2; }

// Where an operand lies in shared memory. The address and both offsets are stored in units of 16 bytes.
__device__ uint64_t describe(uint32_t start, uint64_t lbo, uint64_t sbo) {
  constexpr uint64_t kVersion = 1;
  return (start & 0x3ffff) >> 4 | (lbo >> 4) << 16 | (sbo >> 4) << 32 | kVersion << 46;
}

__device__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// The instruction descriptor: D is FP32, A and B are BF16 and K-major, then N and M.
constexpr uint32_t kInstruction = 1 << 4 | 1 << 7 | 1 << 10 | (kTileN / 8) << 17 | (kTileM / 16) << 24;

// Run by one thread. Starts D = A * B, or D += A * B.
__device__ void mma(uint32_t d, uint64_t a, uint64_t b, bool accumulate) {
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %4, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, p; }"
               :
               : "r"(d), "l"(a), "l"(b), "r"(kInstruction), "r"(static_cast<int>(accumulate))
               : "memory");
}

// Arrives on `barrier` once every MMA that this thread has issued has finished.
__device__ void commit(uint64_t* barrier) {
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];"
               :
               : "r"(shared_address(barrier))
               : "memory");
}

// From lessons 1 and 2.

__device__ void init_barrier(uint64_t* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(barrier)), "r"(arrivals) : "memory");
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

__global__ void one_mma(const __nv_bfloat16* a, const __nv_bfloat16* b, float* c) {
  __shared__ __align__(128) __nv_bfloat16 a_tile[kTileM * kStepK];
  __shared__ __align__(128) __nv_bfloat16 b_tile[kTileN * kStepK];
  __shared__ uint64_t done;  // the MMA has finished
  __shared__ uint32_t accumulator;

  if (threadIdx.x < 32) allocate_tmem(&accumulator, kTileN);
  if (threadIdx.x == 0) init_barrier(&done, 1);

  const int row = threadIdx.x;
  for (int k = 0; k < kStepK; ++k) {
    a_tile[offset_of(row, k) / 2] = a[row * kStepK + k];
    b_tile[offset_of(row, k) / 2] = b[row * kStepK + k];
  }
  fence_async_proxy();
  sync_cta();

  if (threadIdx.x == 0) {
    mma(accumulator, describe(shared_address(a_tile), kLbo, kSbo), describe(shared_address(b_tile), kLbo, kSbo), false);
    commit(&done);
  }
  __syncwarp();
  wait(&done, 0);
  fence_after_sync();
  write_row(accumulator, c + row * kTileN);

  sync_cta();
  if (threadIdx.x < 32) free_tmem(accumulator, kTileN);
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::printf("CUDA error: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

// Small whole numbers, so that every product and sum is exact.
__nv_bfloat16* random_matrix(size_t elements) {
  static uint32_t state = 1;
  __nv_bfloat16* matrix;
  check(cudaMallocManaged(&matrix, elements * sizeof(__nv_bfloat16)));
  for (size_t i = 0; i < elements; ++i) {
    state = state * 1664525 + 1013904223;
    matrix[i] = static_cast<float>(state >> 29) - 4;
  }
  return matrix;
}

int main() {
  __nv_bfloat16* a = random_matrix(kTileM * kStepK);
  __nv_bfloat16* b = random_matrix(kTileN * kStepK);
  float* c;
  check(cudaMallocManaged(&c, kTileM * kTileN * sizeof(float)));

  one_mma<<<1, kThreads>>>(a, b, c);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int wrong = 0;
  for (int row = 0; row < kTileM; ++row) {
    for (int column = 0; column < kTileN; ++column) {
      float want = 0;
      for (int i = 0; i < kStepK; ++i)
        want += __bfloat162float(a[row * kStepK + i]) * __bfloat162float(b[column * kStepK + i]);
      const float got = c[row * kTileN + column];
      if (got != want && wrong++ == 0) std::printf("c[%d][%d] is %g and should be %g\n", row, column, got, want);
    }
  }
  std::printf("%d of %d values are wrong\n", wrong, kTileM * kTileN);
  return wrong == 0 ? 0 : 1;
}
