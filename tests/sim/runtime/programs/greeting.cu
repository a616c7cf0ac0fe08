// Says which PTX it was given, and exits with a status that tells whether the launch worked.
#include <cstdio>

#ifndef GREETING
#define GREETING 0
#endif

__global__ void greet() {
#ifdef __CUDA_ARCH_SPECIFIC__
  printf("%d from sm_%da\n", GREETING, __CUDA_ARCH__ / 10);
#else
  printf("%d from portable PTX\n", GREETING);
#endif
}

int main() {
  greet<<<1, 1>>>();
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 99;
}
