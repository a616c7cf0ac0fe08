// A case set up on the device, with its reference, ready for one kernel after another.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "kernels/harness/layouts.hpp"
#include "kernels/harness/reference.hpp"

namespace b200attn::harness {

class DeviceCase {
 public:
  DeviceCase(const Case& test, const Inputs& inputs);

  /// Runs a kernel on an output full of NaN.
  HostTensor run(int stage);
  /// Elements of the output's allocation that lie between its rows, yet were written.
  int64_t count_stray_writes() const;
  /// The median over `repeats` launches, each between two events.
  double time_in_seconds(int stage, int warmups, int repeats);

 private:
  struct Buffer {
    std::unique_ptr<void, decltype(&cudaFree)> memory{nullptr, cudaFree};
    int64_t elements = 0;
  };

  uint16_t* address(TensorIndex tensor, int64_t batch = 0, int64_t head = 0) const;
  void upload(TensorIndex tensor, const HostTensor& values);
  HostTensor download_output() const;
  void poison_output();
  void launch(int stage);

  Case test_;
  Placements tensors_;
  std::array<Buffer, 4> buffers_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
};

class Trial {
 public:
  explicit Trial(const Case& test) : Trial(test, make_inputs(test)) {}

  /// Further runs must repeat the first bit for bit.
  Accuracy verify(int stage, int runs = 1);

  const Reference& reference() const { return reference_; }
  DeviceCase& device() { return device_; }

 private:
  Trial(const Case& test, const Inputs& inputs) : device_(test, inputs), reference_(test, inputs) {}

  DeviceCase device_;
  Reference reference_;
};

}  // namespace b200attn::harness
