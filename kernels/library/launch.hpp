// What the library hands to a kernel's launcher. Launchers report failure by throwing Error.
#pragma once

#include <cuda_runtime_api.h>

#include "b200attn/b200attn.hpp"

namespace b200attn {

/// One tensor, as [batch, heads, rows, columns]. Strides are non-negative multiples of 8 elements.
struct Tensor {
  void* data;
  int batch, heads, rows;
  Strides strides;
  int columns = kHeadDim;
  b200attn_dtype dtype = B200ATTN_BF16;
};

/// [batch, heads, keys]. There is no mask if `data` is null.
struct MaskTensor {
  const void* data = nullptr;
  int64_t batch_stride = 0, head_stride = 0;
  b200attn_dtype dtype = B200ATTN_BOOL;
};

/// A call that has passed validation: no size is zero, and both lengths and the count of 128-row Q tiles over all
/// heads and batches are at most 2^30.
struct Problem {
  Tensor q, k, v, o;
  float scale;
  bool causal;
  int causal_offset;  ///< when causal, query i sees keys 0 .. i + causal_offset; may be negative
  int sm_count;
  cudaStream_t stream;
  MaskTensor key_mask;
  float* lse = nullptr;
  void* workspace = nullptr;  ///< large enough, if there is one
};

using Launcher = void(const Problem&);

void launch_general(const Problem& problem);
void launch_hopper(const Problem& problem);
void launch_decode(const Problem& problem);

/// Each file of the ladder defines its own.
template <int Stage>
void launch_stage(const Problem& problem);

inline void check_cuda(cudaError_t result, const char* what) {
  if (result != cudaSuccess) throw Error(B200ATTN_CUDA_ERROR, std::string(what) + ": " + cudaGetErrorString(result));
}

#ifdef __CUDACC__
template <typename... Parameters, typename... Arguments>
void launch_kernel(void (*kernel)(Parameters...), int ctas, int threads, int shared_bytes, cudaStream_t stream,
                   const Arguments&... arguments) {
  if (shared_bytes > 0) {
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
               "reserving shared memory");
  }
  // Not <<<>>>: its result comes from cudaGetLastError, which would also return and clear an error of the caller's.
  const cudaLaunchConfig_t config = {dim3(ctas), dim3(threads), static_cast<size_t>(shared_bytes), stream};
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launching the kernel");
}
#endif

}  // namespace b200attn
