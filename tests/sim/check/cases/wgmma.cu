// Hopper's MMA, D[64, 8] = A[64, 16] * B[16, 8], on the simulated H100.
#include "tests/sim/check/cases/common.cuh"

namespace {

/// Unswizzled and K-major.
struct Operands {
  alignas(128) uint4 a[128];
  uint4 b[16];

  __device__ void clear() {
    a[threadIdx.x] = {};
    if (threadIdx.x < 16) b[threadIdx.x] = {};
  }
  __device__ static uint64_t descriptor(const uint4* start, uint64_t rows) {
    return shared_address(start) >> 4 | rows << 16 | uint64_t{8} << 32;
  }
  __device__ void multiply(float (&d)[4]) const {
    PTX("wgmma.fence.sync.aligned;" ::);
    PTX("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;" : "+f"(d[0]),
        "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(descriptor(a, 64)), "l"(descriptor(b, 8)));
    PTX("wgmma.commit_group.sync.aligned;" ::);
  }
  /// With `pair` in all four of A's registers, and no fence.
  __device__ void multiply_registers(float (&d)[4], uint32_t pair) const {
    PTX("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, {%4, %4, %4, %4}, %5, 1, 1, 1, 0;" : "+"
                                                                                                                    "f"(d[0]),
        "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(pair), "l"(descriptor(b, 8)));
    PTX("wgmma.commit_group.sync.aligned;" ::);
  }
};

}  // namespace

// As in CUTLASS, one thread's wait frees the operands for its whole warpgroup.
CASE(wgmma_operand_refilled, 4) {
  __shared__ Operands operands;
  __shared__ Mbarrier full;
  operands.clear();
  tma::fence_async_proxy();
  init_for_cta(full, 1);
  float d[4] = {};
  operands.multiply(d);
  if (fixed) PTX("wgmma.wait_group.sync.aligned 0;" ::);
  if (!fixed) PTX("wgmma.wait_group.sync.aligned 1;" ::);
  if (threadIdx.x == 0) expect_and_load(operands.b, global, sizeof operands.b, full);
  mbarrier::wait(full, 0);
  PTX("wgmma.wait_group.sync.aligned 0;" ::);
  global[128 + threadIdx.x] = d[0];
}

CASE(wgmma_of_another_warpgroup, 8) {
  __shared__ Operands operands;
  if (threadIdx.x < 128) operands.clear();
  tma::fence_async_proxy();
  __syncthreads();
  float d[4] = {};
  operands.multiply(d);
  PTX("wgmma.wait_group.sync.aligned 0;" ::);
  if (fixed) __syncthreads();
  if (threadIdx.x == 255) operands.b[0].x = 1;
  keep(&operands);
  global[threadIdx.x] = d[0];
}

CASE(wgmma_without_proxy_fence, 4) {
  __shared__ Operands operands;
  operands.clear();
  if (fixed) tma::fence_async_proxy();
  __syncthreads();
  float d[4] = {};
  operands.multiply(d);
  PTX("wgmma.wait_group.sync.aligned 0;" ::);
  global[threadIdx.x] = d[0];
}

CASE(wgmma_accumulator_read_early, 4) {
  __shared__ Operands operands;
  operands.clear();
  tma::fence_async_proxy();
  __syncthreads();
  float first[4] = {};
  float second[4] = {};
  operands.multiply(first);
  operands.multiply(second);
  if (fixed) PTX("wgmma.wait_group.sync.aligned 1;" ::);
  if (!fixed) PTX("wgmma.wait_group.sync.aligned 2;" ::);
  global[threadIdx.x] = first[0];
  PTX("wgmma.wait_group.sync.aligned 0;" ::);
  global[128 + threadIdx.x] = second[0];
}

CASE(wgmma_accumulator_rescaled_without_fence, 4) {
  __shared__ Operands operands;
  operands.clear();
  tma::fence_async_proxy();
  __syncthreads();
  float d[4] = {};
  operands.multiply(d);
  PTX("wgmma.wait_group.sync.aligned 0;" ::);
  PTX("mul.f32 %0, %0, 0.5;" : "+f"(d[2]) :);
  if (fixed) PTX("wgmma.fence.sync.aligned;" ::);
  operands.multiply_registers(d, 0);
  PTX("wgmma.wait_group.sync.aligned 0;" ::);
  global[threadIdx.x] = d[0];
}

CASE(wgmma_a_reloaded_in_flight, 4) {
  __shared__ Operands operands;
  if (threadIdx.x < 16) operands.b[threadIdx.x] = {};
  tma::fence_async_proxy();
  __syncthreads();
  float d[4] = {};
#pragma unroll 1
  for (uint32_t step = 1; step <= blockDim.x / 64; ++step) {
    const uint32_t a = global[128 * step + threadIdx.x];
    PTX("wgmma.fence.sync.aligned;" ::);
    operands.multiply_registers(d, a);
    if (fixed) PTX("wgmma.wait_group.sync.aligned 0;" ::);
    if (!fixed) PTX("wgmma.wait_group.sync.aligned 1;" ::);
  }
  PTX("wgmma.wait_group.sync.aligned 0;" ::);
  global[threadIdx.x] = d[0];
}
