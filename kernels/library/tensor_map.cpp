#include "kernels/library/tensor_map.hpp"

namespace b200attn {
namespace {

using EncodeTiled = decltype(&cuTensorMapEncodeTiled);

// Asking the runtime for the function spares the library a link to libcuda.
EncodeTiled find_encode_tiled() {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found{};
  check_cuda(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault, &found),
             "looking up cuTensorMapEncodeTiled");
  if (found != cudaDriverEntryPointSuccess) {
    throw Error(B200ATTN_CUDA_ERROR, "the CUDA driver has no cuTensorMapEncodeTiled");
  }
  return reinterpret_cast<EncodeTiled>(function);
}

/// The runtime gives a thread its context lazily, and the driver's functions do not ask it to.
void bind_context() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "finding the current device");
  check_cuda(cudaSetDevice(device), "binding the device's context");
}

cuuint64_t bytes(int64_t elements) { return elements * 2; }

}  // namespace

CUtensorMap make_tensor_map(const Tensor& tensor, const Box& box) {
  static const EncodeTiled encode_tiled = find_encode_tiled();

  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(tensor.columns), static_cast<cuuint64_t>(tensor.rows),
                              static_cast<cuuint64_t>(tensor.heads), static_cast<cuuint64_t>(tensor.batch)};
  const cuuint64_t strides[] = {bytes(tensor.strides.row), bytes(tensor.strides.head), bytes(tensor.strides.batch)};
  const cuuint32_t box_sizes[] = {static_cast<cuuint32_t>(box.columns), static_cast<cuuint32_t>(box.rows), 1, 1};
  const cuuint32_t element_steps[] = {1, 1, 1, 1};

  const CUtensorMapDataType type =
      tensor.dtype == B200ATTN_FP16 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16 : CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  CUtensorMap map;
  const auto encode = [&] {
    return encode_tiled(&map, type, 4, tensor.data, sizes, strides, box_sizes, element_steps,
                        CU_TENSOR_MAP_INTERLEAVE_NONE, box.swizzle, box.l2_promotion,
                        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  CUresult result = encode();
  if (result == CUDA_ERROR_INVALID_CONTEXT) {
    bind_context();
    result = encode();
  }
  if (result != CUDA_SUCCESS) {
    throw Error(B200ATTN_CUDA_ERROR, "cuTensorMapEncodeTiled failed with CUresult " + std::to_string(result));
  }
  return map;
}

}  // namespace b200attn
