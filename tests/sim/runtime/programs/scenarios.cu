// Uses of the runtime API that check their own results: runtime_scenarios NAME...
#undef NDEBUG
#include <sys/resource.h>
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <cstring>
#include <thread>

#include "tests/sim/runtime/programs/scenario.hpp"

__device__ int table[4] = {1, 2, 3, 4};
__constant__ int scale;
__managed__ int total = 5;

__device__ __forceinline__ void store(int* target, int value) { *target = value; }

__global__ void add(int* values, int amount) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  values[index] += amount;
}
__global__ void count_to(int* counts, int end) {
  for (int step = 0; step < end; ++step) static_cast<volatile int*>(counts)[blockIdx.x] = step + 1;
}
__global__ void overrun(int* values) {
  store(values + threadIdx.x, 1);  // the faulty line
}
__global__ void use_symbols() {
  table[0] = table[3] * scale;
  total += table[1];
}
__global__ void cluster_rank(int* ranks) { asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(ranks[blockIdx.x])); }
__global__ void speak(int value) {
  printf("CTA %d has %d\n", blockIdx.x, value);
  assert(value > 0);
}
__global__ void count_for_ever(volatile int* value) {
  while (*value >= 0) *value = (*value + 1) % 1000;  // the endless line
}

namespace {

int* zeroed(size_t count) {
  int* values = nullptr;
  OK(cudaMallocManaged(&values, count * sizeof(int)));
  OK(cudaMemset(values, 0, count * sizeof(int)));
  return values;
}

cudaMemoryType type_of(const void* pointer) {
  cudaPointerAttributes attributes{};
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

void memory_kinds() {
  static int registered[32];
  int* on_device = nullptr;
  int* pinned = nullptr;
  OK(cudaMallocAsync(&on_device, sizeof registered, nullptr));
  OK(cudaMallocHost(&pinned, sizeof registered));
  CHECK(type_of(registered) == cudaMemoryTypeUnregistered);
  OK(cudaHostRegister(registered, sizeof registered, 0));
  CHECK(cudaHostRegister(registered, 4, 0) == cudaErrorHostMemoryAlreadyRegistered);
  CHECK(type_of(on_device) == cudaMemoryTypeDevice && type_of(pinned) == cudaMemoryTypeHost);
  CHECK(type_of(registered) == cudaMemoryTypeHost && type_of(zeroed(1)) == cudaMemoryTypeManaged);

  add<<<1, 32>>>(registered, 1);
  OK(cudaMemcpy(on_device, registered, sizeof registered, cudaMemcpyHostToDevice));
  add<<<1, 32>>>(on_device, 10);
  OK(cudaMemcpy(pinned, on_device, sizeof registered, cudaMemcpyDefault));
  add<<<1, 32>>>(pinned, 100);
  OK(cudaDeviceSynchronize());
  CHECK(pinned[0] == 111 && pinned[31] == 111);
  OK(cudaHostUnregister(registered));
  OK(cudaFreeHost(pinned));
  OK(cudaFreeAsync(on_device, nullptr));
}

void pitched_memory() {
  char* rows = nullptr;
  size_t pitch = 0;
  char text[] = "abcdef";
  OK(cudaMallocPitch(&rows, &pitch, 3, 2));
  OK(cudaMemcpy2D(rows, pitch, text, 3, 3, 2, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(rows + 1, pitch, '-', 1, 2));
  OK(cudaMemcpy2D(text, 3, rows, pitch, 3, 2, cudaMemcpyDeviceToHost));
  CHECK(pitch > 3 && std::strcmp(text, "a-cd-f") == 0);
  CHECK(cudaMemcpy2D(text, 2, rows, pitch, 3, 2, cudaMemcpyDeviceToHost) == cudaErrorInvalidPitchValue);
}

void symbols() {
  int value = 7;
  CHECK(total == 5);
  OK(cudaMemcpyToSymbol(scale, &value, sizeof value));
  OK(cudaMemcpyToSymbol(table, &value, sizeof value, sizeof value));
  use_symbols<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&value, table, sizeof value));
  CHECK(value == 28 && total == 12);
  size_t bytes = 0;
  OK(cudaGetSymbolSize(&bytes, table));
  CHECK(bytes == 16 && cudaGetSymbolSize(&bytes, value) == cudaErrorInvalidSymbol);
}

void graph_replay() {
  int* values = zeroed(1);
  cudaStream_t origin = nullptr;
  cudaStream_t branch = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  OK(cudaStreamCreate(&origin) | cudaStreamCreate(&branch) | cudaEventCreate(&event));

  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  add<<<1, 1, 0, origin>>>(values, 1);
  OK(cudaEventRecord(event, origin));
  OK(cudaStreamWaitEvent(branch, event));
  OK(cudaLaunchHostFunc(branch, [](void* data) { *static_cast<int*>(data) *= 10; }, values));
  OK(cudaEventRecord(event, branch));
  OK(cudaStreamWaitEvent(origin, event));
  OK(cudaStreamEndCapture(origin, &graph));
  CHECK(*values == 0);

  OK(cudaGraphInstantiate(&instance, graph));
  OK(cudaGraphDestroy(graph));
  for (int replay = 0; replay < 2; ++replay) OK(cudaGraphLaunch(instance, branch));
  OK(cudaStreamSynchronize(branch));
  CHECK(*values == 110);
}

void last_error() {
  void* pointer = nullptr;
  CHECK(cudaMalloc(&pointer, size_t{1} << 60) == cudaErrorMemoryAllocation);
  OK(cudaDeviceSynchronize());
  std::thread([] { OK(cudaGetLastError()); }).join();
  CHECK(cudaPeekAtLastError() == cudaErrorMemoryAllocation && cudaGetLastError() == cudaErrorMemoryAllocation);
  OK(cudaGetLastError());
  CHECK(cudaSetDevice(1) == cudaErrorInvalidDevice);
  CHECK(std::strcmp(cudaGetErrorName(cudaErrorInvalidDevice), "cudaErrorInvalidDevice") == 0);
  CHECK(std::strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory") == 0);
}

void cluster_launch() {
  int* ranks = zeroed(4);
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{4, 1, 0, nullptr, &attribute, 1};
  OK(cudaLaunchKernelEx(&config, cluster_rank, ranks));
  OK(cudaDeviceSynchronize());
  CHECK(ranks[0] == 0 && ranks[1] == 1 && ranks[2] == 0 && ranks[3] == 1);
}

void occupancy() {
  const auto ctas = [](int threads, size_t shared_bytes) {
    int count = -1;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, add, threads, shared_bytes));
    return count;
  };
  CHECK(ctas(32, 0) == 32 && ctas(256, 0) == 8 && ctas(256, 100 << 10) == 0);
  OK(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10));
  CHECK(ctas(256, 100 << 10) == 2);
  add<<<1, 1, 200 << 10>>>(zeroed(1), 1);
  OK(cudaGetLastError());
}

void host_threads() {
  int* values = zeroed(64);
  const auto work = [values] {
    for (int launch = 0; launch < 20; ++launch) add<<<2, 32>>>(values, 1);
  };
  std::thread other(work);
  work();
  other.join();
  OK(cudaDeviceSynchronize());
  CHECK(values[0] == 40 && values[63] == 40);
}

void describe_device() {
  cudaDeviceProp properties{};
  int sms = 0;
  OK(cudaGetDeviceProperties(&properties, 0));
  OK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  std::printf("%s, %d.%d, %d SMs\n", properties.name, properties.major, properties.minor, sms);
}

void time_launch() {
  constexpr int kCtas = 4096;
  int* values = zeroed(kCtas);
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  float milliseconds = 0;
  OK(cudaEventCreate(&start) | cudaEventCreate(&end));
  OK(cudaEventRecord(start));
  count_to<<<kCtas, 1>>>(values, 1);
  OK(cudaEventRecord(end));
  OK(cudaEventSynchronize(end));
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  static int results[kCtas];
  OK(cudaMemcpy(results, values, sizeof results, cudaMemcpyDeviceToHost));
  int done = 0;
  for (const int result : results) done += result;
  std::printf("%.9g %d\n", milliseconds, done);
}

void fault() {
  overrun<<<1, 32>>>(zeroed(30));
  void* pointer = nullptr;
  CHECK(cudaDeviceSynchronize() == cudaErrorIllegalAddress && cudaGetLastError() == cudaErrorIllegalAddress);
  CHECK(cudaMalloc(&pointer, 4) == cudaErrorIllegalAddress);
}

void refused_launch() {
  add<<<1, 1, 100 << 10>>>(zeroed(1), 1);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  OK(cudaDeviceSynchronize());
}

void long_copy() {
  char bytes[20] = {};
  const cudaError_t error = cudaMemcpy(zeroed(4), bytes, 20, cudaMemcpyHostToDevice);  // the long copy
  CHECK(error == cudaErrorInvalidValue);
}

void double_free() {
  int* values = zeroed(4);
  OK(cudaFree(values));
  CHECK(cudaFree(values) == cudaErrorInvalidValue);
}

void device_assert() {
  speak<<<1, 1>>>(0);
  CHECK(cudaDeviceSynchronize() == cudaErrorAssert);
}

/// Ctrl-C, which this program ignores. Its parent is `b200sim run`.
void interrupt() {
  std::signal(SIGINT, SIG_IGN);
  kill(getppid(), SIGINT);
}

void crash() {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::abort();
}

}  // namespace

int main(int count, char** names) {
  Scenarios scenarios{
      {"memory_kinds", memory_kinds},
      {"pitched_memory", pitched_memory},
      {"symbols", symbols},
      {"graph_replay", graph_replay},
      {"last_error", last_error},
      {"cluster_launch", cluster_launch},
      {"occupancy", occupancy},
      {"host_threads", host_threads},
      {"describe_device", describe_device},
      {"time_launch", time_launch},
      {"fault", fault},
      {"refused_launch", refused_launch},
      {"long_copy", long_copy},
      {"double_free", double_free},
      {"device_assert", device_assert},
      {"crash", crash},
      {"say_done", [] { std::puts("done"); }},
      {"device_printf", [] { speak<<<2, 1>>>(7); }},
      {"endless", [] { count_for_ever<<<1, 1>>>(zeroed(1)); }},
      {"absurd_grid", [] { add<<<dim3(1U << 30, 60000), 1024>>>(nullptr, 1); }},
      {"unsupported_call", [] { cudaDestroyTextureObject(0); }},
      {"interrupt", interrupt},
  };
  scenarios.merge(driver_scenarios());
  for (int index = 1; index < count; ++index) scenarios.at(names[index])();
}
