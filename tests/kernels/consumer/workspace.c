/* One query on many keys: with no workspace, with one that is too small, and with the right one. */
#include <b200attn/b200attn.h>
#include <string.h>

#include "support.h"

enum { kKeys = 1000 };

static void run_and_compare(b200attn_params* params) {
  uint16_t output[128];
  params->o = zeros();
  require(b200attn_forward(params) == B200ATTN_SUCCESS, "b200attn_forward");
  require(cudaMemcpy(output, params->o, sizeof output, cudaMemcpyDeviceToHost) == cudaSuccess, "reading the output");
  for (int i = 0; i < 128; ++i) require(output[i] == 0x3f3f, "comparing the output");
}

int main(void) {
  void* input = zeros();
  require(cudaMemset(input, 0x3f, kBytes) == cudaSuccess, "filling the input");
  b200attn_params params = b200attn_default_params(1, 1, 1, 1, kKeys);
  params.q = params.k = params.v = input;
  params.k_strides.row = params.v_strides.row = 0; /* every key is the same */
  run_and_compare(&params);

  size_t bytes = 0;
  require(b200attn_workspace_size(&params, &bytes) == B200ATTN_SUCCESS && bytes > 0, "b200attn_workspace_size");
  require(cudaMalloc(&params.workspace, bytes) == cudaSuccess, "allocating the workspace");
  params.workspace_bytes = bytes - 1;
  require(b200attn_forward(&params) == B200ATTN_INVALID_ARGUMENT, "refusing a small workspace");
  require(strstr(b200attn_last_error(), "workspace_bytes is") != NULL, "naming the argument");
  params.workspace_bytes = bytes;
  run_and_compare(&params);
  return 0;
}
