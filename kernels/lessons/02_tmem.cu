// Lesson 2: tensor memory, there and back. Warps 0 to 3 put a matrix into TMEM, and warps 4 to 7 take it out.
// Run it with `b200sim run 02_tmem.cu`.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

constexpr int kRows = 128;    // one to a lane
constexpr int kColumns = 64;  // a power of two from 32 to 512
constexpr int kThreads = 256;

__device__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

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

// Run by a whole warp. Each thread starts to write 8 columns of its own lane.
__device__ void store_tmem(uint32_t address, const float* v) {
  asm volatile("tcgen05.st.sync.aligned.32x32b.x8.b32 [%0], {%1, %2, %3, %4, %5, %6, %7, %8};"
               :
               : "r"(address), "f"(v[0]), "f"(v[1]), "f"(v[2]), "f"(v[3]), "f"(v[4]), "f"(v[5]), "f"(v[6]), "f"(v[7])
               : "memory");
}

__device__ void wait_for_stores() { asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory"); }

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

__global__ void round_trip(const float* in, float* out) {
  __shared__ uint32_t tmem_base;
  const int warp = threadIdx.x / 32;

  if (warp == 0) allocate_tmem(&tmem_base, kColumns);
  sync_cta();

  // Warp w reaches lanes 32 * (w % 4) and the 31 after it, so warps w and w + 4 share their lanes.
  const int first_lane = 32 * (warp % 4);
  const uint32_t address = tmem_base + (first_lane << 16);
  const int row = first_lane + threadIdx.x % 32;

  if (warp < 4) {
    for (int column = 0; column < kColumns; column += 8) store_tmem(address + column, &in[row * kColumns + column]);
    wait_for_stores();
  }
  sync_cta();

  if (warp >= 4) {
    for (int column = 0; column < kColumns; column += 8) {
      float v[8];
      load_tmem(address + column, v);
      for (int i = 0; i < 8; ++i) out[row * kColumns + column + i] = v[i];
    }
  }
  sync_cta();
  if (warp == 0) free_tmem(tmem_base, kColumns);
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::printf("CUDA error: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

int main() {
  float* in;
  float* out;
  check(cudaMallocManaged(&in, kRows * kColumns * sizeof(float)));
  check(cudaMallocManaged(&out, kRows * kColumns * sizeof(float)));
  for (int i = 0; i < kRows * kColumns; ++i) in[i] = i + 1;

  round_trip<<<1, kThreads>>>(in, out);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int wrong = 0;
  for (int row = 0; row < kRows; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      const float want = in[row * kColumns + column];
      const float got = out[row * kColumns + column];
      if (got != want && wrong++ == 0) std::printf("out[%d][%d] is %g and should be %g\n", row, column, got, want);
    }
  }
  std::printf("%d of %d values are wrong\n", wrong, kRows * kColumns);
  return wrong == 0 ? 0 : 1;
}
