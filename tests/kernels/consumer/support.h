/* What the programs in this folder share. */
#pragma once

#include <b200attn/b200attn.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRows = 20, kElements = kRows * 128, kBytes = kElements * 2 };

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "%s failed: %s %s\n", what, b200attn_last_error(), cudaGetErrorString(cudaGetLastError()));
  exit(1);
}

static void* zeros(void) {
  void* memory = NULL;
  require(cudaMalloc(&memory, kBytes) == cudaSuccess && cudaMemset(memory, 0, kBytes) == cudaSuccess, "allocating");
  return memory;
}
