// Prints what the CUDA runtime answers to uses and misuses of streams, events and graphs. It asserts nothing:
// recordings/stream_errors.h100.txt holds a real card's output, and the simulator must print the same.
#include <cuda.h>

#include <cstdio>
#include <functional>
#include <thread>

#define SHOW(...) std::printf("  %s: %s\n", #__VA_ARGS__, cudaGetErrorName(__VA_ARGS__))
#define VALUE(...) std::printf("  %s = %lld\n", #__VA_ARGS__, static_cast<long long>(__VA_ARGS__))

__global__ void add(int* value, int amount) { *value += amount; }
__global__ void scale(int* value, int factor) { *value *= factor; }

namespace {

constexpr auto kGlobal = cudaStreamCaptureModeGlobal;
constexpr auto kThreadLocal = cudaStreamCaptureModeThreadLocal;
constexpr auto kRelaxed = cudaStreamCaptureModeRelaxed;

int* number;
int* pinned;
void* spare;
cudaStream_t blocking, first, second;
cudaEvent_t event, other_event;
cudaGraph_t graph;
cudaGraphExec_t instance;

void section(const char* title) {
  cudaDeviceSynchronize();
  cudaMemset(number, 0, sizeof(int));
  cudaEventRecord(event, first);
  cudaEventRecord(other_event, first);
  cudaDeviceSynchronize();
  cudaGetLastError();
  std::printf("%s\n", title);
}

int result() {
  int value = -1;
  cudaDeviceSynchronize();
  cudaMemcpy(&value, number, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

int replayed() {
  cudaMemsetAsync(number, 0, sizeof(int), first);
  cudaGraphLaunch(instance, first);
  return result();
}

cudaError_t launch(cudaStream_t stream, int threads = 1) {
  cudaGetLastError();
  add<<<1, threads, 0, stream>>>(number, 1);
  return cudaGetLastError();
}

int capture_status(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaError_t error = cudaStreamIsCapturing(stream, &status);
  return error != cudaSuccess ? -error : status;
}

size_t node_count(cudaGraph_t of) {
  size_t count = 0;
  cudaGraphGetNodes(of, nullptr, &count);
  return count;
}

size_t edge_count(cudaGraph_t of) {
  size_t count = 0;
  cudaGraphGetEdges(of, nullptr, nullptr, nullptr, &count);
  return count;
}

/// Prints the call's error and then the capture's, in each setting in which a capture can be under way.
void try_in_captures(const char* name, const std::function<cudaError_t()>& call) {
  const auto attempt = [&](const char* setting, cudaStream_t stream, cudaStreamCaptureMode mode, bool on_other_thread) {
    cudaMalloc(&spare, 4);
    cudaStreamBeginCapture(stream, mode);
    launch(stream);
    cudaError_t error{};
    if (on_other_thread) {
      std::thread([&] { error = call(); }).join();
    } else {
      error = call();
    }
    std::printf(" %s %d/%d", setting, error, cudaStreamEndCapture(stream, &graph));
    cudaDeviceSynchronize();
  };
  std::printf("  %-26s", name);
  attempt("global", first, kGlobal, false);
  attempt("local", first, kThreadLocal, false);
  attempt("relaxed", first, kRelaxed, false);
  attempt("global-elsewhere", first, kGlobal, true);
  attempt("local-elsewhere", first, kThreadLocal, true);
  attempt("blocking-relaxed", blocking, kRelaxed, false);
  std::puts("");
}

void calls_beside_a_capture() {
  static int pageable[1024];
  static void* pointer;
  static float milliseconds;
  section("calls beside a capture: the call's error / the capture's");
  try_in_captures("cudaMalloc", [] { return cudaMalloc(&pointer, 4); });
  try_in_captures("cudaMallocManaged", [] { return cudaMallocManaged(&pointer, 4); });
  try_in_captures("cudaMallocHost", [] { return cudaMallocHost(&pointer, 4); });
  try_in_captures("cudaMallocAsync", [] { return cudaMallocAsync(&pointer, 4, second); });
  try_in_captures("cudaFree", [] { return cudaFree(spare); });
  try_in_captures("cudaFree(nullptr)", [] { return cudaFree(nullptr); });
  try_in_captures("cudaDeviceSynchronize", cudaDeviceSynchronize);
  try_in_captures("cudaStreamSynchronize", [] { return cudaStreamSynchronize(second); });
  try_in_captures("cudaStreamSynchronize(0)", [] { return cudaStreamSynchronize(nullptr); });
  try_in_captures("cudaStreamQuery", [] { return cudaStreamQuery(second); });
  try_in_captures("cudaEventSynchronize", [] { return cudaEventSynchronize(event); });
  try_in_captures("cudaEventQuery", [] { return cudaEventQuery(event); });
  try_in_captures("cudaEventElapsedTime", [] { return cudaEventElapsedTime(&milliseconds, event, other_event); });
  try_in_captures("cudaEventRecord(0)", [] { return cudaEventRecord(other_event); });
  try_in_captures("cudaMemcpy to host", [] { return cudaMemcpy(pageable, number, 4, cudaMemcpyDeviceToHost); });
  try_in_captures("cudaMemcpy to device", [] { return cudaMemcpy(number, pageable, 4, cudaMemcpyHostToDevice); });
  try_in_captures("cudaMemcpyAsync", [] { return cudaMemcpyAsync(pageable, number, 4, cudaMemcpyDefault, second); });
  try_in_captures("cudaMemset", [] { return cudaMemset(number, 0, 4); });
  try_in_captures("launch on another stream", [] { return launch(second); });
  try_in_captures("launch on stream 0", [] { return launch(nullptr); });
  try_in_captures("cudaStreamCreate", [] { return cudaStreamCreate(reinterpret_cast<cudaStream_t*>(&pointer)); });
  try_in_captures("cudaMemGetInfo", [] {
    size_t free = 0;
    size_t total = 0;
    return cudaMemGetInfo(&free, &total);
  });
  try_in_captures("cudaMalloc, mode relaxed", [] {
    cudaStreamCaptureMode mode = kRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    const cudaError_t error = cudaMalloc(&pointer, 4);
    cudaThreadExchangeStreamCaptureMode(&mode);
    return error;
  });
}

/// The body runs while `first` is captured, after one launch.
void in_capture(const char* title, const std::function<void()>& body) {
  section(title);
  cudaStreamBeginCapture(first, kGlobal);
  launch(first);
  body();
  VALUE(capture_status(first));
  SHOW(cudaStreamEndCapture(first, &graph));
  VALUE(capture_status(first));
  VALUE(capture_status(second));
}

void fork_stream() {
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event);
}

void join_stream() {
  cudaEventRecord(other_event, second);
  cudaStreamWaitEvent(first, other_event);
}

void captures() {
  cudaMalloc(&spare, sizeof(int));
  section("beginning and ending");
  SHOW(cudaStreamBeginCapture(nullptr, kGlobal));
  SHOW(cudaStreamEndCapture(first, &graph));
  in_capture("beginning twice", [] { SHOW(cudaStreamBeginCapture(first, kGlobal)); });
  in_capture("waiting for the stream", [] {
    SHOW(cudaStreamSynchronize(first));
    SHOW(launch(first));
    SHOW(cudaEventRecord(event, first));
    SHOW(cudaMemsetAsync(number, 0, 4, first));
  });
  in_capture("querying the stream", [] { SHOW(cudaStreamQuery(first)); });
  // NOLINTNEXTLINE(modernize-use-nullptr): the recording quotes this call.
  in_capture("a callback", [] { SHOW(cudaStreamAddCallback(first, [](cudaStream_t, cudaError_t, void*) {}, 0, 0)); });
  in_capture("an invalid launch", [] { SHOW(launch(first, 2048)); });
  in_capture("an invalid fill", [] { SHOW(cudaMemsetAsync(nullptr, 0, 4, first)); });
  in_capture("waiting for a captured event", [] {
    cudaEventRecord(event, first);
    SHOW(cudaEventSynchronize(event));
  });
  in_capture("querying a captured event", [] {
    cudaEventRecord(event, first);
    SHOW(cudaEventQuery(event));
  });
  in_capture("an event from before the capture", [] { SHOW(cudaStreamWaitEvent(first, event)); });
  in_capture("an external event", [] { SHOW(cudaStreamWaitEvent(first, event, cudaEventWaitExternal)); });
  in_capture("an event that was never recorded", [] {
    cudaEvent_t fresh;
    cudaEventCreate(&fresh);
    SHOW(cudaStreamWaitEvent(first, fresh));
  });
  in_capture("stream 0 waits for a captured event", [] {
    cudaEventRecord(event, first);
    SHOW(cudaStreamWaitEvent(nullptr, event));
  });
  in_capture("a fork with no work", fork_stream);
  in_capture("a fork that is not joined", [] {
    fork_stream();
    launch(second);
  });
  in_capture("ending on the forked stream", [] {
    fork_stream();
    SHOW(cudaStreamEndCapture(second, &graph));
  });
  in_capture("two captures merge", [] {
    cudaStreamBeginCapture(second, kGlobal);
    cudaEventRecord(event, first);
    SHOW(cudaStreamWaitEvent(second, event));
    SHOW(cudaStreamEndCapture(second, &graph));
  });
  in_capture("a fork and a join", [] {
    fork_stream();
    VALUE(capture_status(second));
    cudaMemsetAsync(spare, 0, 4, second);
    launch(first);
    join_stream();
    launch(first);
  });
  VALUE(node_count(graph));
  VALUE(edge_count(graph));
  SHOW(cudaGraphInstantiate(&instance, graph));
  VALUE(replayed());
  float milliseconds = 0;
  SHOW(cudaEventQuery(event));
  SHOW(cudaEventSynchronize(event));
  SHOW(cudaEventElapsedTime(&milliseconds, event, other_event));
  SHOW(cudaStreamWaitEvent(second, event));
  in_capture("launching a graph", [] { SHOW(cudaGraphLaunch(instance, first)); });

  section("the status of stream 0");
  cudaStreamBeginCapture(blocking, kGlobal);
  VALUE(capture_status(nullptr));
  SHOW(cudaStreamEndCapture(blocking, &graph));

  section("each thread has a per-thread stream of its own");
  cudaStreamBeginCapture(cudaStreamPerThread, kThreadLocal);
  std::thread([] { SHOW(launch(cudaStreamPerThread)); }).join();
  SHOW(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  VALUE(node_count(graph));
  VALUE(result());

  section("ending on another thread");
  cudaStreamBeginCapture(first, kRelaxed);
  std::thread([] { SHOW(cudaStreamEndCapture(first, &graph)); }).join();
  cudaStreamBeginCapture(first, kThreadLocal);
  std::thread([] { SHOW(cudaStreamEndCapture(first, &graph)); }).join();
  VALUE(capture_status(first));
  SHOW(cudaStreamEndCapture(first, &graph));
}

void streams_and_events() {
  section("streams and events");
  cudaStream_t stream;
  cudaEvent_t fresh;
  cudaEvent_t untimed;
  float milliseconds = 0;
  int priority = 0;
  SHOW(cudaStreamCreateWithFlags(&stream, 8));
  SHOW(cudaStreamCreateWithPriority(&stream, 0, -100));
  cudaStreamGetPriority(stream, &priority);
  VALUE(priority);
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaEventCreateWithFlags(&fresh, 64));
  SHOW(cudaEventCreateWithFlags(&fresh, cudaEventInterprocess));
  cudaEventCreate(&fresh);
  cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
  cudaEventRecord(untimed);
  cudaDeviceSynchronize();
  SHOW(cudaEventQuery(fresh));
  SHOW(cudaEventSynchronize(fresh));
  SHOW(cudaStreamWaitEvent(first, fresh));
  SHOW(cudaEventElapsedTime(&milliseconds, event, fresh));
  SHOW(cudaEventElapsedTime(&milliseconds, event, untimed));
  SHOW(cudaEventRecord(nullptr, first));
  SHOW(cudaEventRecordWithFlags(event, first, cudaEventRecordExternal));
  SHOW(cudaStreamWaitEvent(first, event, cudaEventWaitExternal));
  SHOW(cudaStreamWaitEvent(first, event, 8));
  SHOW(cudaLaunchHostFunc(first, nullptr, nullptr));
  section("a host function calls CUDA");
  static void* never;
  cudaLaunchHostFunc(first, [](void*) { SHOW(cudaMalloc(&never, 4)); }, nullptr);
  cudaDeviceSynchronize();
}

struct KernelNode : cudaKernelNodeParams {
  KernelNode(void (*kernel)(int*, int), int amount, unsigned threads = 1)
      : cudaKernelNodeParams{reinterpret_cast<void*>(kernel), 1, threads, 0, arguments}, operand(amount) {}
  int operand;
  void* arguments[2]{&number, &operand};
};

cudaGraph_t captured(const std::function<void()>& body) {
  cudaGraph_t made;
  cudaStreamBeginCapture(first, kGlobal);
  body();
  cudaStreamEndCapture(first, &made);
  return made;
}

void update(const char* change, const std::function<void()>& body) {
  cudaGraphExecUpdateResultInfo info{};
  const cudaError_t error = cudaGraphExecUpdate(instance, captured(body), &info);
  std::printf("  %s: %s, result %d, value %d\n", change, cudaGetErrorName(error), info.result, replayed());
}

void graphs() {
  section("a graph built from nodes");
  const KernelNode add_3(add, 3);
  const KernelNode add_4(add, 4);
  const KernelNode times_5(scale, 5);
  const KernelNode too_wide(add, 1, 2048);
  cudaGraphNode_t sum;
  cudaGraphNode_t product;
  cudaGraphNode_t copy;
  cudaGraphNode_t stranger;
  cudaGraphNode_t unused;
  cudaGraph_t other;
  SHOW(cudaGraphCreate(&graph, 1));
  cudaGraphCreate(&graph, 0);
  cudaGraphCreate(&other, 0);
  cudaGraphAddEmptyNode(&stranger, other, nullptr, 0);
  SHOW(cudaGraphAddKernelNode(&product, graph, nullptr, 0, &times_5));
  SHOW(cudaGraphAddKernelNode(&sum, graph, nullptr, 0, &add_3));
  SHOW(cudaGraphAddKernelNode(&unused, graph, nullptr, 0, &too_wide));
  SHOW(cudaGraphAddEmptyNode(&unused, graph, &stranger, 1));
  const cudaGraphNode_t twice[] = {sum, sum};
  SHOW(cudaGraphAddEmptyNode(&unused, graph, twice, 2));
  SHOW(cudaGraphAddDependencies(graph, &sum, &product, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &sum, &product, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &sum, &sum, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, &product, &sum, nullptr, 1));
  SHOW(cudaGraphInstantiate(&instance, graph));
  SHOW(cudaGraphRemoveDependencies(graph, &product, &sum, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, &product, &sum, nullptr, 1));
  SHOW(cudaGraphAddMemcpyNode1D(&copy, graph, &product, 1, pinned, number, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaGraphInstantiate(&instance, graph));
  VALUE(replayed());
  VALUE(*pinned);

  section("changing its nodes");
  SHOW(cudaGraphKernelNodeSetParams(sum, &add_4));
  VALUE(replayed());
  SHOW(cudaGraphExecKernelNodeSetParams(instance, sum, &add_4));
  VALUE(replayed());
  SHOW(cudaGraphExecKernelNodeSetParams(instance, product, &add_3));
  VALUE(replayed());
  SHOW(cudaGraphExecKernelNodeSetParams(instance, copy, &add_3));
  SHOW(cudaGraphExecKernelNodeSetParams(instance, stranger, &add_3));
  SHOW(cudaGraphNodeSetEnabled(instance, product, 0));
  VALUE(replayed());
  SHOW(cudaGraphAddChildGraphNode(&unused, other, &stranger, 1, graph));
  SHOW(cudaGraphInstantiate(&instance, other));
  VALUE(replayed());
  SHOW(cudaGraphDestroyNode(product));
  VALUE(node_count(graph));
  VALUE(edge_count(graph));

  section("updating from a new capture");
  const auto two_launches = [](auto kernel, int operand) {
    return [=] {
      launch(first);
      kernel<<<1, 1, 0, first>>>(number, operand);
    };
  };
  cudaGraphInstantiate(&instance, captured(two_launches(add, 10)));
  update("another argument", two_launches(add, 20));
  update("another kernel", two_launches(scale, 30));
  update("one node fewer", [] { launch(first); });
  update("another kind of node", [] {
    launch(first);
    cudaMemsetAsync(number, 0, 4, first);
  });
  update("no edge", [] {
    fork_stream();
    launch(first);
    launch(second);
    join_stream();
  });

  section("a dependent launch in a capture");
  graph = captured([] {
    cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{1, 1, 0, first, &overlap, 1};
    launch(first);
    cudaLaunchKernelEx(&config, add, number, 1);
    cudaMemsetAsync(number, 0, 4, first);
    cudaLaunchKernelEx(&config, add, number, 1);
  });
  cudaGraphNode_t from[3];
  cudaGraphNode_t to[3];
  cudaGraphEdgeData edges[3]{};
  size_t count = 3;
  SHOW(cudaGraphGetEdges(graph, from, to, nullptr, &count));
  SHOW(cudaGraphGetEdges(graph, from, to, edges, &count));
  for (const cudaGraphEdgeData& edge : edges) std::printf("  port %d, type %d\n", edge.from_port, edge.type);
}

void launches() {
  section("invalid launches");
  int amount = 1;
  void* arguments[] = {&number, &amount};
  SHOW(cudaLaunchKernel(add, 1, 2048, arguments));
  SHOW(cudaLaunchKernel(add, 1, dim3(1, 1, 128), arguments));
  SHOW(cudaLaunchKernel(add, 0, 1, arguments));
  SHOW(cudaLaunchKernel(add, dim3(1, 70000), 1, arguments));
  SHOW(cudaLaunchKernel(add, 1, 1, arguments, 100 << 10));
  SHOW(cudaLaunchCooperativeKernel(add, 1, 1, arguments));
  SHOW(cudaLaunchCooperativeKernel(add, 100000, 1024, arguments));
}

void entry_points() {
  section("looking up driver functions");
  for (const int version : {11000, 12000, 99000}) {
    void* function = nullptr;
    CUdriverProcAddressQueryResult status{};
    const CUresult error = cuGetProcAddress("cuTensorMapEncodeTiled", &function, version, 0, &status);
    std::printf("  version %d: error %d, status %d, found %d\n", version, error, status, function != nullptr);
  }
  void* function = nullptr;
  SHOW(cudaGetDriverEntryPointByVersion("cuMemAlloc", &function, 99000, 0));
}

}  // namespace

/// With an argument, runs only that part.
int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaMalloc(&number, sizeof(int));
  cudaMalloc(&spare, sizeof(int));
  cudaMallocHost(&pinned, sizeof(int));
  cudaStreamCreate(&blocking);
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  cudaEventCreate(&other_event);
  scale<<<1, 1>>>(number, 1);  // loads the kernels, which a capture might otherwise do
  launch(nullptr);
  char part = '1';
  for (const auto run : {calls_beside_a_capture, streams_and_events, graphs, launches, entry_points, captures}) {
    if (count == 1 || arguments[1][0] == part) run();
    ++part;
  }
}
