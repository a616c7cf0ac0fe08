#pragma once

#include <cuda_runtime.h>

#include <vector>

#include "tests/outside/programs/reference.hpp"

namespace outside {

template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t size) : size_(size) { require_success(cudaMalloc(&data_, bytes()), "cudaMalloc"); }

  template <typename From>
  explicit DeviceArray(const std::vector<From>& values) : DeviceArray(values.size()) {
    const std::vector<T> converted(values.begin(), values.end());
    require_success(cudaMemcpy(data_, converted.data(), bytes(), cudaMemcpyHostToDevice), "the copy to the device");
  }

  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* data() const { return data_; }

  template <typename To = T>
  std::vector<To> to_host() const {
    std::vector<T> values(size_);
    require_success(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost), "the copy to the host");
    return {values.begin(), values.end()};
  }

 private:
  size_t bytes() const { return size_ * sizeof(T); }

  size_t size_;
  T* data_ = nullptr;
};

}  // namespace outside
