/* A program built against version 0.1's header, whose b200attn_params ended at `stream`. It declares what it needs
 * itself, so that no change to today's header can hide a break. */
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef struct {
  size_t size;
  void *q, *k, *v, *o;
  int64_t strides[4][3];
  int64_t batch, heads, kv_heads, q_len, kv_len, head_dim;
  float scale;
  int32_t dtype, causal, stage;
  void* stream;
} first_params;

int b200attn_forward(const first_params* params);
const char* b200attn_last_error(void);

enum { kRows = 20, kElements = kRows * 128, kBytes = kElements * 2 };

int main(void) {
  struct {
    first_params params;
    char not_ours[256]; /* where the later fields would be */
  } frame;
  memset(&frame, 0x55, sizeof frame);

  void* input = NULL;
  void* o = NULL;
  if (cudaMalloc(&input, kBytes) || cudaMalloc(&o, kBytes) || cudaMemset(input, 0x3f, kBytes)) return 1;
  frame.params =
      (first_params){sizeof(first_params), input, input, input, o, .batch = 1, 1, 1, kRows, kRows, 128, 0.125f};
  for (int tensor = 0; tensor < 4; ++tensor) frame.params.strides[tensor][2] = 128;
  if (b200attn_forward(&frame.params) != 0) {
    fprintf(stderr, "%s\n", b200attn_last_error());
    return 1;
  }

  uint16_t output[kElements];
  if (cudaMemcpy(output, o, kBytes, cudaMemcpyDeviceToHost)) return 1;
  for (int i = 0; i < kElements; ++i) {
    if (output[i] != 0x3f3f) return 1; /* the average of equal values */
  }
  return 0;
}
