// Launches as many threads as its argument says over 32 elements, then calls the attention library.
#include <b200attn/b200attn.h>

#include <string>

__global__ void count(int* values) {
  asm volatile("tcgen05.fence::after_thread_sync;");  // compiles only for sm_100a
  values[threadIdx.x] = threadIdx.x;
}

int main(int, char** arguments) {
  int* values = nullptr;
  cudaMallocManaged(&values, 32 * sizeof(int));
  count<<<1, std::stoi(arguments[1])>>>(values);
  const b200attn_params params = b200attn_default_params(1, 1, 1, 128, 128);
  return cudaDeviceSynchronize() == cudaSuccess && values[31] == 31 && b200attn_supports(&params) == B200ATTN_SUCCESS
             ? 0
             : 1;
}
