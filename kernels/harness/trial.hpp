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

  const Case& test() const { return test_; }

  /// Runs a kernel on an output full of NaN.
  HostTensor run(int stage);
  /// From the latest run.
  std::vector<float> download_lse() const;
  /// Elements of the output's allocation that lie between its rows, yet were written.
  int64_t count_stray_writes() const;
  /// The median over `repeats` launches, each between two events.
  double time_in_seconds(int stage, int warmups, int repeats);

 private:
  struct Free {
    void operator()(void* memory) const { cudaFree(memory); }
  };
  using Memory = std::unique_ptr<void, Free>;
  struct Buffer {
    Memory memory;
    int64_t elements = 0;
  };

  static Memory allocate(size_t bytes);
  Params params(int stage) const;
  int64_t output_rows() const { return test_.batch * test_.heads * test_.q_len; }
  void upload_mask(const std::vector<float>& biases);
  uint16_t* address(TensorIndex tensor, int64_t batch = 0, int64_t head = 0) const;
  void upload(TensorIndex tensor, const HostTensor& values);
  HostTensor download_output() const;
  void poison_output();

  Case test_;
  Placements tensors_;
  std::array<Buffer, 4> buffers_;
  Memory mask_, lse_, workspace_;
  size_t workspace_bytes_ = 0;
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
