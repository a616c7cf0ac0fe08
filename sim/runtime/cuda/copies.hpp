#pragma once

#include <cstddef>
#include <cstdint>

#include "sim/runtime/cuda/api.hpp"

namespace b200sim::runtime {

/// Rows of bytes. A plain range is one row.
struct Rows {
  const void* start = nullptr;
  size_t width = 0;
  size_t height = 1;
  size_t pitch = width;
};

/// `call` is for reports.
cudaError_t copy(const char* call, Rows target, Rows source, cudaMemcpyKind kind, cudaStream_t stream);
/// Repeats the low `element_bytes` bytes of the value over the rows.
cudaError_t fill(const char* call, Rows target, uint32_t value, size_t element_bytes, cudaStream_t stream);

}  // namespace b200sim::runtime
