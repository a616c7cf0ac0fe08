#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "sim/device/work.hpp"
#include "sim/runtime/cuda/api.hpp"

namespace b200sim::runtime {

using device::Rows;

/// `call` is for reports.
device::Copy make_copy(const char* call, Rows target, Rows source, cudaMemcpyKind kind);
device::Copy make_copy(const char* call, const cudaMemcpy3DParms* parameters);
device::Copy make_copy_to_symbol(const void* symbol, const void* source, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind);
device::Copy make_copy_from_symbol(void* target, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind);

/// In place of a stream, for the calls without `Async` in their name.
inline constexpr std::optional<cudaStream_t> kSynchronous;

cudaError_t copy(const char* call, Rows target, Rows source, cudaMemcpyKind kind, std::optional<cudaStream_t> stream);
/// Repeats the low `element_bytes` bytes of the value over the rows.
cudaError_t fill(const char* call, Rows target, uint32_t value, size_t element_bytes,
                 std::optional<cudaStream_t> stream);

}  // namespace b200sim::runtime
