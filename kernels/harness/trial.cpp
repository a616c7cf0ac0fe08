#include "kernels/harness/trial.hpp"

#include "kernels/library/launch.hpp"

namespace b200attn::harness {
namespace {

constexpr uint16_t kPoison = 0xffff;  // a NaN that no arithmetic produces

/// Such an allocation is nearly all gap. Leaving the gap untouched spares a simulated device the memory.
bool is_sparse(const Case& test) { return test.layout == "far"; }

size_t row_bytes(const Case& test) { return test.head_dim * sizeof(uint16_t); }

using Event = std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)>;

Event record_event(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "creating an event");
  Event owner(event, cudaEventDestroy);
  check_cuda(cudaEventRecord(event, stream), "recording an event");
  return owner;
}

}  // namespace

DeviceCase::DeviceCase(const Case& test, const Inputs& inputs) : test_(test), tensors_(place_tensors(test)) {
  for (const auto& [buffer, heads, rows, columns, strides, offset, margin] : tensors_) {
    const int64_t last_row = (test.batch - 1) * strides.batch + (heads - 1) * strides.head + (rows - 1) * strides.row;
    buffers_[buffer].elements = std::max(buffers_[buffer].elements, offset + last_row + columns + margin);
  }
  for (Buffer& buffer : buffers_) {
    if (buffer.elements == 0) continue;
    buffer.memory = allocate(buffer.elements * sizeof(uint16_t));
    void* memory = buffer.memory.get();
    if (!is_sparse(test)) check_cuda(cudaMemset(memory, 0xff, buffer.elements * sizeof(uint16_t)), "filling with NaN");
  }
  upload(kQ, inputs.q);
  upload(kK, inputs.k);
  upload(kV, inputs.v);
  if (!inputs.biases.empty()) upload_mask(inputs.biases);
  if (test.lse) lse_ = allocate(output_rows() * sizeof(float));
  workspace_bytes_ = workspace_size(params(B200ATTN_GENERAL));
  if (workspace_bytes_ > 0) workspace_ = allocate(workspace_bytes_);

  // Not ordered with the default stream, so a kernel launched there by mistake would be missed.
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
  check_cuda(cudaDeviceSynchronize(), "copying the inputs");
}

DeviceCase::Memory DeviceCase::allocate(size_t bytes) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, bytes), "allocating the tensors");
  return Memory(memory);
}

void DeviceCase::upload_mask(const std::vector<float>& biases) {
  const auto upload_as = [&](const auto& convert) {
    std::vector<decltype(convert(0.0f))> values(biases.size());
    std::ranges::transform(biases, values.begin(), convert);
    const size_t bytes = values.size() * sizeof values[0];
    mask_ = allocate(bytes);
    check_cuda(cudaMemcpy(mask_.get(), values.data(), bytes, cudaMemcpyHostToDevice), "copying to the device");
  };
  if (test_.mask_dtype == B200ATTN_BOOL) {
    upload_as([](float bias) { return static_cast<uint8_t>(bias == 0); });
  } else if (test_.mask_dtype == B200ATTN_FP32) {
    upload_as([](float bias) { return bias; });
  } else {
    upload_as([&](float bias) { return to_bits(test_.mask_dtype, bias); });
  }
}

std::vector<float> DeviceCase::download_lse() const {
  std::vector<float> lse(output_rows());
  check_cuda(cudaMemcpy(lse.data(), lse_.get(), lse.size() * sizeof(float), cudaMemcpyDeviceToHost),
             "copying from the device");
  return lse;
}

uint16_t* DeviceCase::address(TensorIndex tensor, int64_t batch, int64_t head) const {
  const Placement& place = tensors_[tensor];
  return static_cast<uint16_t*>(buffers_[place.buffer].memory.get()) + place.offset + batch * place.strides.batch +
         head * place.strides.head;
}

void DeviceCase::upload(TensorIndex tensor, const HostTensor& values) {
  const Placement& place = tensors_[tensor];
  for (int64_t head = 0; head < test_.batch * place.heads; ++head) {
    check_cuda(cudaMemcpy2D(address(tensor, head / place.heads, head % place.heads),
                            place.strides.row * sizeof(uint16_t), &values[head * place.rows * test_.head_dim],
                            row_bytes(test_), row_bytes(test_), place.rows, cudaMemcpyHostToDevice),
               "copying to the device");
  }
}

HostTensor DeviceCase::download_output() const {
  HostTensor values(output_rows() * test_.head_dim);
  for (int64_t head = 0; head < test_.batch * test_.heads; ++head) {
    check_cuda(
        cudaMemcpy2D(&values[head * test_.q_len * test_.head_dim], row_bytes(test_),
                     address(kO, head / test_.heads, head % test_.heads), tensors_[kO].strides.row * sizeof(uint16_t),
                     row_bytes(test_), test_.q_len, cudaMemcpyDeviceToHost),
        "copying from the device");
  }
  return values;
}

void DeviceCase::poison_output() {
  if (is_sparse(test_)) {
    upload(kO, HostTensor(output_rows() * test_.head_dim, kPoison));
  } else {
    const Buffer& buffer = buffers_[tensors_[kO].buffer];
    check_cuda(cudaMemset(buffer.memory.get(), 0xff, buffer.elements * sizeof(uint16_t)), "filling with NaN");
  }
  if (lse_) check_cuda(cudaMemset(lse_.get(), 0xff, output_rows() * sizeof(float)), "filling with NaN");
  if (workspace_) check_cuda(cudaMemset(workspace_.get(), 0xff, workspace_bytes_), "filling with NaN");
  check_cuda(cudaDeviceSynchronize(), "filling with NaN");
}

Params DeviceCase::params(int stage) const {
  Params params = make_params(test_, stage);
  params.q = address(kQ);
  params.k = address(kK);
  params.v = address(kV);
  params.o = address(kO);
  params.stream = stream_.get();
  params.key_mask = mask_.get();
  params.lse = static_cast<float*>(lse_.get());
  params.workspace = workspace_.get();
  params.workspace_bytes = workspace_bytes_;
  return params;
}

HostTensor DeviceCase::run(int stage) {
  poison_output();
  forward(params(stage));
  check_cuda(cudaStreamSynchronize(stream_.get()), "running the kernel");
  return download_output();
}

int64_t DeviceCase::count_stray_writes() const {
  const Buffer& buffer = buffers_[tensors_[kO].buffer];
  if (is_sparse(test_) || buffer.elements == output_rows() * test_.head_dim) return 0;
  HostTensor all(buffer.elements);
  check_cuda(cudaMemcpy(all.data(), buffer.memory.get(), all.size() * sizeof(uint16_t), cudaMemcpyDeviceToHost),
             "copying from the device");
  const auto written = [](const HostTensor& values) {
    return std::ssize(values) - std::ranges::count(values, kPoison);
  };
  return written(all) - written(download_output());
}

double DeviceCase::time_in_seconds(int stage, int warmups, int repeats) {
  for (int i = 0; i < warmups; ++i) forward(params(stage));
  // Everything is queued before anything is awaited, so that the host's time to launch stays out of the intervals.
  std::vector<Event> events;
  events.push_back(record_event(stream_.get()));
  for (int i = 0; i < repeats; ++i) {
    forward(params(stage));
    events.push_back(record_event(stream_.get()));
  }
  check_cuda(cudaStreamSynchronize(stream_.get()), "running the kernel");

  std::vector<float> milliseconds(repeats);
  for (int i = 0; i < repeats; ++i) {
    check_cuda(cudaEventElapsedTime(&milliseconds[i], events[i].get(), events[i + 1].get()), "reading the events");
  }
  std::ranges::sort(milliseconds);
  return (milliseconds[(repeats - 1) / 2] + milliseconds[repeats / 2]) / 2 * 1e-3;
}

Accuracy Trial::verify(int stage, int runs) {
  const HostTensor output = device_.run(stage);
  Accuracy accuracy = reference_.judge(output);
  if (device_.test().lse && accuracy.problem.empty()) accuracy.problem = reference_.judge_lse(device_.download_lse());
  if (const int64_t strays = device_.count_stray_writes(); strays > 0) {
    accuracy.problem = std::to_string(strays) + " elements outside the output were written";
  }
  for (int run = 2; run <= runs && accuracy.problem.empty(); ++run) {
    if (device_.run(stage) != output) accuracy.problem = "run " + std::to_string(run) + " gave other bits than run 1";
  }
  return accuracy;
}

}  // namespace b200attn::harness
