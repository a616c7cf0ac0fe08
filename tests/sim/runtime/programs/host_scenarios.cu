// The host's side of streams, right and wrong: host_scenarios NAME
#include <cooperative_groups.h>
#include <cuda.h>
#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "tests/sim/runtime/programs/scenario.hpp"

// What `--default-stream per-thread` makes of cudaMemsetAsync.
extern "C" cudaError_t cudaMemsetAsync_ptsz(void*, int, size_t, cudaStream_t);

__managed__ int total;

__global__ void produce(int* values) { values[threadIdx.x] = 1; }
__global__ void consume(const int* values, int* results) { results[threadIdx.x] = values[threadIdx.x]; }
__global__ void count() { atomicAdd(&total, 1); }
__global__ void echo(volatile int* mailbox) {
  while (mailbox[0] == 0) continue;
  mailbox[1] = mailbox[0] + 1;
}
__global__ void read_neighbour(int* values, int* results) {
  values[blockIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  results[blockIdx.x] = values[(blockIdx.x + 1) % gridDim.x];
}

namespace {

constexpr ssize_t kBytes = 32 * sizeof(int);

int* on_device() {
  int* values = nullptr;
  OK(cudaMalloc(&values, kBytes));
  return values;
}

int* pinned(size_t bytes = kBytes) {
  int* values = nullptr;
  OK(cudaMallocHost(&values, bytes));
  return values;
}

cudaStream_t side_stream() {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

/// One slot of a buffer is in flight, while the program and its system calls use the next, which shares a page with it.
void double_buffering() {
  int* slots = pinned(2 * kBytes);
  int* upload = pinned();
  const int zeros = open("/dev/zero", O_RDWR);
  OK(cudaMemcpyAsync(slots, on_device(), kBytes, cudaMemcpyDeviceToHost));
  OK(cudaMemcpyAsync(on_device(), upload, kBytes, cudaMemcpyHostToDevice));
  slots[32] = upload[0] + 1;
  CHECK(read(zeros, slots + 32, kBytes) == kBytes);
  int ends[2];
  OK(pipe(ends));
  CHECK(write(ends[1], upload, kBytes) == kBytes);
  OK(cudaStreamSynchronize(nullptr));
  CHECK(read(ends[0], upload, kBytes) == kBytes && read(zeros, slots, 2 * kBytes) == 2 * kBytes);
}

void told_by_host_function() {
  int* results = pinned();
  bool done = false;
  produce<<<1, 32>>>(results);
  OK(cudaLaunchHostFunc(nullptr, [](void* flag) { *static_cast<bool*>(flag) = true; }, &done));
  while (!*static_cast<volatile bool*>(&done)) continue;
  CHECK(results[31] == 1);
}

void conversation_with_a_kernel() {
  volatile int* mailbox = pinned();
  echo<<<1, 1>>>(mailbox);
  CHECK(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  mailbox[0] = 41;
  while (mailbox[1] == 0) std::this_thread::yield();
  CHECK(mailbox[1] == 42);
}

void released_by_another_thread() {
  volatile int* mailbox = pinned();
  echo<<<1, 1>>>(mailbox);
  const std::jthread other([=] {
    usleep(20'000);
    mailbox[0] = 1;
  });
  OK(cudaDeviceSynchronize());
  CHECK(mailbox[1] == 2);
}

void grid_barrier() {
  int* values = on_device();
  int* results = pinned();
  void* arguments[] = {&values, &results};
  OK(cudaLaunchCooperativeKernel(read_neighbour, 4, 1, arguments));
  OK(cudaDeviceSynchronize());
  CHECK(results[0] == 1 && results[2] == 3 && results[3] == 0);
}

void driver_graph() {
  int* results = pinned();
  void* arguments[] = {&results};
  CUDA_KERNEL_NODE_PARAMS parameters{nullptr, 1, 1, 1, 32, 1, 1, 0, arguments};
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec instance = nullptr;
  OK(cudaGetFuncBySymbol(&parameters.func, reinterpret_cast<const void*>(produce)));
  OK(cuGraphCreate(&graph, 0));
  OK(cuGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  OK(cuGraphInstantiate(&instance, graph, 0));
  OK(cuGraphLaunch(instance, nullptr));
  OK(cuStreamSynchronize(nullptr));
  CHECK(results[31] == 1);
}

void wrong_stream() {
  int* values = on_device();
  int* results = on_device();
  produce<<<1, 32, 0, side_stream()>>>(values);
  consume<<<1, 32>>>(values, results);  // no stream
}

void per_thread_streams() {
  int* values = on_device();
  OK(cudaMemsetAsync_ptsz(values, 0, kBytes, nullptr));
  std::thread([=] { OK(cudaMemsetAsync_ptsz(values, 1, kBytes, nullptr)); }).join();
}

void read_before_copy_ends() {
  int* results = pinned();
  OK(cudaMemcpyAsync(results, on_device(), kBytes, cudaMemcpyDeviceToHost));
  std::printf("%d\n", results[3]);  // too early
}

void refill_before_copy_ends() {
  int* slots = pinned(2 * kBytes);
  OK(cudaMemcpyAsync(on_device(), slots, kBytes, cudaMemcpyHostToDevice));
  slots[5] = 1;
  OK(cudaDeviceSynchronize());  // noticed here
}

void read_managed_before_kernel_ends() {
  count<<<1, 32>>>();
  std::printf("%d\n", total);  // too early
}

void dereference_device_pointer() {
  int* values = on_device();
  produce<<<1, 32>>>(values);
  OK(cudaDeviceSynchronize());
  std::printf("%d\n", values[2]);  // no copy
}

void read_freed_pinned_memory() {
  int* values = pinned();
  OK(cudaFreeHost(values));
  std::printf("%d\n", values[0]);  // freed
}

}  // namespace

int main(int, char** arguments) {
  const Scenarios scenarios{
      {"double_buffering", double_buffering},
      {"told_by_host_function", told_by_host_function},
      {"conversation_with_a_kernel", conversation_with_a_kernel},
      {"released_by_another_thread", released_by_another_thread},
      {"grid_barrier", grid_barrier},
      {"driver_graph", driver_graph},
      {"wrong_stream", wrong_stream},
      {"per_thread_streams", per_thread_streams},
      {"read_before_copy_ends", read_before_copy_ends},
      {"refill_before_copy_ends", refill_before_copy_ends},
      {"read_managed_before_kernel_ends", read_managed_before_kernel_ends},
      {"dereference_device_pointer", dereference_device_pointer},
      {"read_freed_pinned_memory", read_freed_pinned_memory},
  };
  scenarios.at(arguments[1])();
}
