/* Captures one call in a CUDA graph on a side stream, and replays it on new values. */
#include <b200attn/b200attn.h>

#include "support.h"

int main(void) {
  cudaStream_t stream = NULL;
  require(cudaStreamCreate(&stream) == cudaSuccess, "creating a stream");
  void* v = zeros();
  b200attn_params params = b200attn_default_params(1, 1, 1, kRows, kRows);
  params.q = params.k = zeros();
  params.v = v;
  params.o = zeros();
  params.stream = stream;

  cudaGraph_t graph = NULL;
  cudaGraphExec_t replay = NULL;
  require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess, "starting the capture");
  require(b200attn_forward(&params) == B200ATTN_SUCCESS, "b200attn_forward");
  require(cudaStreamEndCapture(stream, &graph) == cudaSuccess, "ending the capture");
  require(cudaGraphInstantiate(&replay, graph, 0) == cudaSuccess, "instantiating the graph");

  /* Whatever the weights, the average of equal values is that value. */
  for (int byte = 0x3f; byte <= 0x41; ++byte) {
    uint16_t output[kElements];
    require(cudaMemsetAsync(v, byte, kBytes, stream) == cudaSuccess, "filling V");
    require(cudaGraphLaunch(replay, stream) == cudaSuccess, "replaying");
    require(cudaMemcpy(output, params.o, kBytes, cudaMemcpyDeviceToHost) == cudaSuccess, "reading the output");
    for (int i = 0; i < kElements; ++i) require(output[i] == byte * 0x0101, "comparing the output");
  }
  return 0;
}
