// Copies and fills, with their ranges checked.
#include "sim/runtime/cuda/copies.hpp"

#include <fmt/core.h>

#include <cstring>

#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/reporter.hpp"

namespace b200sim::runtime {
namespace {

std::byte* row_of(const Rows& rows, size_t index) {
  return static_cast<std::byte*>(const_cast<void*>(rows.start)) + index * rows.pitch;
}

bool is_on_device(const Rows& rows) {
  cudaPointerAttributes attributes{};
  cudaPointerGetAttributes(&attributes, rows.start);
  return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
}

[[noreturn]] void refuse_range(const char* call, const char* role, const std::string& problem, std::string advice) {
  reporter().refuse_call({.code = Code::host_call_out_of_bounds,
                          .message = fmt::format("the {} of {} {}", role, call, problem),
                          .advice = {std::move(advice)},
                          .facts = {{"call", call}, {"argument", role}}});
}

/// Host memory that CUDA does not know of cannot be checked.
void check_range(const char* call, const char* role, const Rows& rows, bool on_device) {
  require(rows.pitch >= rows.width, cudaErrorInvalidPitchValue);
  uint64_t bytes = 0;
  require(!__builtin_mul_overflow(rows.height - 1, rows.pitch, &bytes) &&
          !__builtin_add_overflow(bytes, rows.width, &bytes));
  const auto address = reinterpret_cast<uint64_t>(rows.start);
  if (address == 0) refuse_range(call, role, "is a null pointer", "check that its allocation succeeded");

  const auto* allocation = device().memory.find(address);
  if (allocation == nullptr && on_device) {
    refuse_range(call, role, "is not device memory: it is " + device().memory.describe_stray(address, bytes),
                 "check the order of the arguments, the direction, and that the memory has not been freed");
  }
  if (allocation != nullptr && !allocation->contains(address, bytes)) {
    refuse_range(call, role,
                 fmt::format("is {} bytes at offset {} of {}, which has only {}", bytes, address - allocation->address,
                             allocation->name, allocation->bytes),
                 "check the size, which is in bytes, against the allocation's");
  }
}

/// A graph checks its ranges again when it is replayed, because the memory may have been freed since.
void submit_checked(cudaStream_t stream, const Work& check, const Work& work) {
  if (is_capturing(stream)) check();
  submit(stream, [=] {
    check();
    work();
  });
}

void submit_copy(const char* call, Rows target, Rows source, cudaMemcpyKind kind, cudaStream_t stream) {
  require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (target.width == 0 || target.height == 0) return;
  const auto check = [=] {
    check_range(call, "destination", target, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
    check_range(call, "source", source, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
  };
  submit_checked(stream, check, [=] {
    if (device().has_uncomputed_results && is_on_device(source) && !is_on_device(target)) {
      reporter().add({.code = Code::results_not_computed,
                      .level = Level::warning,
                      .message = "the program reads device memory after a launch of which --timing ran only a sample",
                      .notes = {"most of that launch's CTAs were skipped, so its output was not computed"},
                      .advice = {"to check results, add --no-sample or leave out --timing"}});
    }
    for (size_t row = 0; row < target.height; ++row)
      std::memmove(row_of(target, row), row_of(source, row), target.width);
  });
}

/// By the address of its host shadow, or of the variable itself if it is managed.
const machine::GlobalMemory::Allocation& find_symbol(const void* key) {
  if (const auto found = device().symbols.find(key); found != device().symbols.end()) return found->second.allocation();
  const auto* managed = device().memory.find(reinterpret_cast<uint64_t>(key));
  require(managed != nullptr && managed->origin == machine::GlobalMemory::Origin::module_variable,
          cudaErrorInvalidSymbol);
  return *managed;
}

Rows symbol_range(const void* key, size_t offset, size_t bytes) {
  return {reinterpret_cast<const void*>(find_symbol(key).address + offset), bytes};
}

}  // namespace

cudaError_t copy(const char* call, Rows target, Rows source, cudaMemcpyKind kind, cudaStream_t stream) {
  return device_call([&] { submit_copy(call, target, source, kind, stream); });
}

cudaError_t fill(const char* call, Rows target, uint32_t value, size_t element_bytes, cudaStream_t stream) {
  return device_call([&] {
    if (target.width == 0 || target.height == 0) return;
    require(reinterpret_cast<uint64_t>(target.start) % element_bytes == 0);
    const auto check = [=] { check_range(call, "destination", target, true); };
    submit_checked(stream, check, [=] {
      for (size_t row = 0; row < target.height; ++row) {
        std::byte* start = row_of(target, row);
        if (element_bytes == 1) {
          std::memset(start, static_cast<int>(value), target.width);
        } else {
          for (size_t at = 0; at < target.width; at += element_bytes) std::memcpy(start + at, &value, element_bytes);
        }
      }
    });
  });
}

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind) {
  return copy("cudaMemcpy", {target, bytes}, {source, bytes}, kind, nullptr);
}
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy("cudaMemcpyAsync", {target, bytes}, {source, bytes}, kind, stream);
}
cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy("cudaMemcpy2D", {target, width, height, target_pitch}, {source, width, height, source_pitch}, kind,
              stream);
}
cudaError_t cudaMemcpy2D(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, width, height, kind, nullptr);
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* source, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return device_call([&] {
    require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost, cudaErrorInvalidMemcpyDirection);
    submit_copy("cudaMemcpyToSymbol", symbol_range(symbol, offset, bytes), {source, bytes},
                kind == cudaMemcpyDefault ? cudaMemcpyHostToDevice : kind, stream);
  });
}
cudaError_t cudaMemcpyFromSymbolAsync(void* target, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return device_call([&] {
    require(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice, cudaErrorInvalidMemcpyDirection);
    submit_copy("cudaMemcpyFromSymbol", {target, bytes}, symbol_range(symbol, offset, bytes),
                kind == cudaMemcpyDefault ? cudaMemcpyDeviceToHost : kind, stream);
  });
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* source, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return cudaMemcpyToSymbolAsync(symbol, source, bytes, offset, kind, nullptr);
}
cudaError_t cudaMemcpyFromSymbol(void* target, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpyFromSymbolAsync(target, symbol, bytes, offset, kind, nullptr);
}
cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return device_call([&] { give(pointer, reinterpret_cast<void*>(find_symbol(symbol).address)); });
}
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return device_call([&] { give(bytes, find_symbol(symbol).bytes); });
}

cudaError_t cudaMemset(void* target, int value, size_t bytes) {
  return fill("cudaMemset", {target, bytes}, value, 1, nullptr);
}
cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t stream) {
  return fill("cudaMemsetAsync", {target, bytes}, value, 1, stream);
}
cudaError_t cudaMemset2DAsync(void* target, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return fill("cudaMemset2D", {target, width, height, pitch}, value, 1, stream);
}
cudaError_t cudaMemset2D(void* target, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(target, pitch, value, width, height, nullptr);
}
