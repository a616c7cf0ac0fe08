/* An error that the caller has yet to collect belongs to the caller: the library neither reports it nor clears it. */
#include <b200attn/b200attn.h>

#include "support.h"

int main(void) {
  b200attn_params params = b200attn_default_params(1, 1, 1, kRows, kRows);
  params.q = params.k = params.v = zeros();
  params.o = zeros();

  void* too_large = NULL;
  require(cudaMalloc(&too_large, (size_t)1 << 50) == cudaErrorMemoryAllocation, "provoking an error");
  require(b200attn_supports(&params) == B200ATTN_SUCCESS, "b200attn_supports");
  require(b200attn_forward(&params) == B200ATTN_SUCCESS, "b200attn_forward");
  require(cudaGetLastError() == cudaErrorMemoryAllocation, "collecting the earlier error");
  require(cudaDeviceSynchronize() == cudaSuccess, "running the kernel");
  return 0;
}
