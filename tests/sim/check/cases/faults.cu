// What the machine cannot execute, and so reports with or without the checks.
#include "tests/sim/check/cases/tensor_core.cuh"

CASE(global_out_of_bounds, 1) { global[kGlobalWords + threadIdx.x + (fixed ? 0 : 1)] = 1; }

CASE(shared_out_of_bounds, 1) {
  __shared__ uint32_t values[32];
  values[threadIdx.x + (fixed ? 0 : 1)] = 1;
  keep(values);
}

CASE(local_out_of_bounds, 1) {
  volatile uint32_t values[8];
  values[global[0] + (fixed ? 7 : 8)] = 1;
  global[1] = values[global[0] + 7];
}

CASE(used_before_init, 1) {
  __shared__ Mbarrier ready;
  if (fixed) init_for_cta(ready, 32);
  mbarrier::arrive(ready);
}

constexpr uint32_t kIllegal = instruction_descriptor(96, kN, Major::kK);

CASE(illegal_mma_shape, 4) {
  BEGIN_PRODUCT(1);
  if (threadIdx.x == 0) {
    tcgen05::mma(d, product.a.descriptor(), product.b.descriptor(), fixed ? kProduct : kIllegal, false);
    commit_and_wait(done);
  }
  end_tmem(d);
}
