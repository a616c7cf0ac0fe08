// One 128 x 128 x 128 product, with a named mistake or without it: `layout_mistakes NAME broken|fixed`.
// It prints whether the product came out right.
#include <cuda.h>
#include <cuda_bf16.h>

#include <cstdio>
#include <functional>
#include <map>
#include <string>

#include "kernels/ptx/tcgen05.cuh"
#include "kernels/ptx/tma.cuh"
#include "kernels/ptx/tmem.cuh"

using namespace b200attn;

constexpr int kSize = 128;
constexpr int kTileBytes = kSize * kSize * 2;

enum class Source { kCopied, kStoredInShared, kStoredInTmem };

/// A is K-major. B is N-major, in swizzled atoms of 8 x 64 that follow each other across.
struct Recipe {
  Source a_source = Source::kCopied;
  int a_offset = 0;
  OperandLayout a_layout = {16, 1024, Swizzle::k128Bytes};
  int a_step = 32;
  int a_steps_per_slice = 4;
  int a_first_step = 0;
  int a_box_columns = 64;
  CUtensorMapSwizzle a_swizzle = CU_TENSOR_MAP_SWIZZLE_128B;
  OperandLayout b_layout = {1024, 2048, Swizzle::k128Bytes};
  int b_step = 4096;
  Major b_major = Major::kMN;
};

__device__ __forceinline__ void load(uint32_t to, const CUtensorMap& map, int column, int row, Mbarrier& barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
               :
               : "r"(to), "l"(&map), "r"(column), "r"(row), "r"(shared_address(&barrier))
               : "memory");
}

__global__ void product(const __grid_constant__ CUtensorMap a_map, const __grid_constant__ CUtensorMap b_map,
                        const uint32_t* a_pairs, float* d, Recipe r) {
  extern __shared__ __align__(1024) uint8_t tiles[];
  __shared__ Mbarrier loaded, multiplied;
  __shared__ uint32_t tmem_base;
  const uint32_t b = shared_address(tiles);
  const uint32_t a = b + kTileBytes + r.a_offset;
  const int row = threadIdx.x;

  if (warp_index() == 0) tmem::allocate(tmem_base, 256);
  if (row == 0) {
    mbarrier::init(loaded, 1);
    mbarrier::init(multiplied, 1);
    tma::fence_async_proxy();
  }
  tcgen05::sync_cta();
  const uint32_t a_tmem = tmem_base;
  const uint32_t d_tmem = tmem_base + kSize / 2;

  if (row == 0) {
    mbarrier::arrive_expecting(loaded, r.a_source == Source::kCopied ? 2 * kTileBytes : kTileBytes);
    for (int atom = 0; atom < 32; ++atom) {
      load(b + atom * 1024, b_map, atom % 2 * 64, atom / 2 * 8, loaded);
    }
    for (int column = 0; column < kSize && r.a_source == Source::kCopied; column += r.a_box_columns) {
      load(a + column * kSize * 2, a_map, column, 0, loaded);
    }
  }
  for (int step = 0; step < 8 && r.a_source != Source::kCopied; ++step) {
    uint32_t v[8];
    for (int i = 0; i < 8; ++i) v[i] = a_pairs[row * kSize / 2 + 8 * step + i];
    if (r.a_source == Source::kStoredInTmem) {
      tmem::store(a_tmem + tmem::lanes_of(warp_index()) + 8 * step, v);
      continue;
    }
    for (int i = 0; i < 8; i += 4) {
      store_shared(a + step * 4096 + i * 512 + row * 16, v[i], v[i + 1], v[i + 2], v[i + 3]);
    }
  }
  tmem::wait_stores();
  tma::fence_async_proxy();
  tcgen05::sync_cta();

  if (row == 0) {
    tcgen05::wait(loaded, 0);
    const uint32_t instruction =
        1 << 4 | 1 << 7 | 1 << 10 | static_cast<int>(r.b_major) << 16 | kSize / 8 << 17 | kSize / 16 << 24;
    for (int step = 0; step < 8; ++step) {
      const int i = (step + r.a_first_step) % 8;
      const int a_bytes = i / r.a_steps_per_slice * kTileBytes / 2 + i % r.a_steps_per_slice * r.a_step;
      const SharedDescriptor a_descriptor(a + a_bytes, r.a_layout);
      const SharedDescriptor b_descriptor(b + step * r.b_step, r.b_layout);
      if (r.a_source == Source::kStoredInTmem) {
        tcgen05::mma(d_tmem, a_tmem + step * r.a_step, b_descriptor, instruction, step > 0);
      } else {
        tcgen05::mma(d_tmem, a_descriptor, b_descriptor, instruction, step > 0);
      }
    }
    tcgen05::commit(multiplied);
  }
  tcgen05::wait(multiplied, 0);
  __syncwarp();
  for (int column = 0; column < kSize; column += 8) {
    float v[8];
    tmem::load<8>(d_tmem + tmem::lanes_of(warp_index()) + column, v);
    tmem::wait_loads();
    for (int i = 0; i < 8; ++i) d[row * kSize + column + i] = v[i];
  }
  tcgen05::sync_cta();
  if (warp_index() == 0) tmem::deallocate(tmem_base, 256);
}

namespace {

const Recipe kUnswizzled = {.a_layout = {2048, 128, Swizzle::kNone},
                            .a_step = 4096,
                            .a_steps_per_slice = 8,
                            .a_box_columns = 8,
                            .a_swizzle = CU_TENSOR_MAP_SWIZZLE_NONE};
const Recipe kInShared = {Source::kStoredInShared, 0, kUnswizzled.a_layout, 4096, 8};
const Recipe kInTmem = {.a_source = Source::kStoredInTmem, .a_step = 8};

struct Mistake {
  Recipe fixed;
  std::function<void(Recipe&)> make;
};

const std::map<std::string, Mistake> kMistakes = {
    {"sbo", {{}, [](Recipe& r) { r.a_layout.sbo = 512; }}},
    {"unshifted_sbo", {{}, [](Recipe& r) { r.a_layout.sbo = 1024 << 4; }}},
    {"lbo", {kUnswizzled, [](Recipe& r) { r.a_layout.lbo = 1024; }}},
    {"swapped", {{}, [](Recipe& r) { r.b_layout = {2048, 1024, Swizzle::k128Bytes}; }}},
    {"descriptor_swizzle", {{}, [](Recipe& r) { r.b_layout.swizzle = Swizzle::kNone; }}},
    {"map_swizzle", {{}, [](Recipe& r) { r.a_swizzle = CU_TENSOR_MAP_SWIZZLE_NONE; }}},
    {"box", {kUnswizzled, [](Recipe& r) { r.a_box_columns = 16; }}},
    {"major", {{}, [](Recipe& r) { r.b_major = Major::kK; }}},
    {"misaligned", {{}, [](Recipe& r) { r.a_offset = 128; }}},
    {"step", {{}, [](Recipe& r) { r.a_step = 16; }}},
    {"next_slice", {{}, [](Recipe& r) { r.a_steps_per_slice = 8; }}},
    {"stale_step", {{}, [](Recipe& r) { r.b_step = 0; }}},
    {"out_of_step", {{}, [](Recipe& r) { r.a_first_step = 1; }}},
    {"stored_lbo", {kInShared, [](Recipe& r) { r.a_layout.lbo = 1024; }}},
    {"tmem_step", {kInTmem, [](Recipe& r) { r.a_step = 4; }}},
};

CUtensorMap map_of(void* matrix, int box_rows, int box_columns, CUtensorMapSwizzle swizzle) {
  const cuuint64_t sizes[] = {kSize, kSize};
  const cuuint64_t stride = kSize * 2;
  const cuuint32_t box[] = {static_cast<cuuint32_t>(box_columns), static_cast<cuuint32_t>(box_rows)};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, matrix, sizes, &stride, box, steps,
                         CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                         CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return map;
}

struct Matrices {
  __nv_bfloat16 a[kSize][kSize], b[kSize][kSize];
  float d[kSize][kSize];
} host;

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const Mistake& mistake = kMistakes.at(argv[1]);
  Recipe recipe = mistake.fixed;
  if (std::string(argv[2]) == "broken") mistake.make(recipe);

  for (int i = 0; i < kSize * kSize; ++i) {  // small integers, so that the sums are exact
    host.a[i / kSize][i % kSize] = static_cast<float>(i * i % 251 % 7 - 3);
    host.b[i / kSize][i % kSize] = static_cast<float>(i * i % 241 % 5 - 2);
  }
  Matrices* device = nullptr;
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice);
  constexpr int kSharedBytes = 2 * kTileBytes + 1024;
  cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes);
  product<<<1, kSize, kSharedBytes>>>(map_of(device->a, kSize, recipe.a_box_columns, recipe.a_swizzle),
                                      map_of(device->b, 8, 64, CU_TENSOR_MAP_SWIZZLE_128B),
                                      reinterpret_cast<uint32_t*>(device->a), device->d[0], recipe);
  bool right = cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost) == cudaSuccess;
  for (int i = 0; i < kSize * kSize; ++i) {
    float sum = 0;
    for (int k = 0; k < kSize; ++k)
      sum += static_cast<float>(host.a[i / kSize][k]) * static_cast<float>(host.b[k][i % kSize]);
    right = right && sum == host.d[i / kSize][i % kSize];
  }
  std::printf("the product is %s\n", right ? "right" : "wrong");
}
