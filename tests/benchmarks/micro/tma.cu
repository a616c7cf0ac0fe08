// TMA's latency, and its cost by box and by row.
#include "kernels/ptx/tma.cuh"
#include "tests/benchmarks/micro/micro.cuh"

namespace micro {

extern __shared__ __align__(1024) uint8_t tile[];

namespace {

using namespace b200attn;

constexpr int kRowBytes = 256;
constexpr int kRows = 512;  ///< for each CTA and round: 128 KiB

struct Boxes {
  int row_bytes;
  int rows;
  int count;       ///< in a round
  int round_step;  ///< 0 reads the same rows again, from L2
  bool store;
};

/// Leaves the clocks until all have landed, and those that issuing took.
template <bool Store>
__global__ void copy_boxes(Clocks* clocks, const __grid_constant__ CUtensorMap map, Boxes boxes, int rounds) {
  __shared__ Mbarrier ready;
  if (threadIdx.x == 0) mbarrier::init(ready, 1);
  const int box_bytes = boxes.rows * boxes.row_bytes;
  const int across_shift = __ffs(kRowBytes / boxes.row_bytes) - 1;
  long long issuing = 0;
  time_rounds(clocks, rounds, [&](int round) {
    if (!elect_one()) return;
    const long long start = clock64();
    if (!Store) mbarrier::arrive_expecting(ready, boxes.count * box_bytes);
#pragma unroll 8
    for (int box = 0; box < boxes.count; ++box) {
      const int column = box * boxes.row_bytes % kRowBytes;
      const int row = (box >> across_shift) * boxes.rows;
      const uint32_t place = shared_address(tile) + box * box_bytes;
      if constexpr (Store) {
        tma::store(map, column, row, blockIdx.x, 0, place);
      } else {
        tma::load(place, map, column, row, blockIdx.x, round * boxes.round_step, ready);
      }
    }
    issuing += clock64() - start;
    if constexpr (Store) {
      tma::commit_stores();
      tma::wait_stores_read();
    } else {
      mbarrier::wait(ready, round % 2);
    }
  });
  if (elect_one()) clocks[blockIdx.x].second = issuing;
}

/// Each warp copies small boxes with as few instructions between them as can be, to tell the issuing thread's limit
/// from the engine's.
__global__ void issue_boxes(Clocks* clocks, const __grid_constant__ CUtensorMap map, int rounds) {
  constexpr int kBoxes = 32;
  __shared__ Mbarrier ready[4];
  if (threadIdx.x == 0) mbarrier::init(ready, 1);
  const int warp = warp_index();
  time_rounds(clocks, 1, [&](int) {
    if (!elect_one()) return;
    mbarrier::arrive_expecting(ready[warp], rounds * kBoxes * 128);
#pragma unroll 1
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
      for (int box = 0; box < kBoxes; ++box) {
        tma::load(shared_address(tile) + (warp * kBoxes + box) * 128, map, box % 16 * 16, round * 8, 0, 0, ready[warp]);
      }
    }
    mbarrier::wait(ready[warp], 0);
  });
}

constexpr int kCopyRounds = 32;

CUtensorMap make_map(void* memory, const Boxes& boxes) {
  void* entry = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000, cudaEnableDefault));
  const cuuint64_t dims[] = {kRowBytes, kRows, kMaxCtas, kCopyRounds};
  const cuuint64_t strides[] = {kRowBytes, kRowBytes * kRows, cuuint64_t{kRowBytes} * kRows * kMaxCtas};
  const cuuint32_t box[] = {static_cast<cuuint32_t>(boxes.row_bytes), static_cast<cuuint32_t>(boxes.rows), 1, 1};
  const cuuint32_t steps[] = {1, 1, 1, 1};
  CUtensorMap map;
  const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 4, memory, dims, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
      boxes.row_bytes == 128 ? CU_TENSOR_MAP_SWIZZLE_128B : CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  check(status == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue);
  return map;
}

}  // namespace

void measure_tma() {
  auto* const memory = device_array<uint8_t>(size_t{kRowBytes} * kRows * kMaxCtas * kCopyRounds);
  const auto measure = [&](const char* what, int ctas, const Boxes& boxes) {
    const Shape shape{ctas, 32, kLargeShared, boxes.round_step == 0 ? 3 : 1};
    const Clocks clocks =
        run(boxes.store ? copy_boxes<true> : copy_boxes<false>, shape, make_map(memory, boxes), boxes, kCopyRounds);
    std::printf("tma %-8s %3d SMs, %4d boxes of %3d x %3d B %9.0f clocks, %6.0f of them issuing\n", what, ctas,
                boxes.count, boxes.rows, boxes.row_bytes, static_cast<double>(clocks.first) / kCopyRounds,
                static_cast<double>(clocks.second) / kCopyRounds);
  };
  for (const int warps : {1, 2, 4}) {
    const Clocks clocks = run(issue_boxes, {1, 32 * warps, kLargeShared}, make_map(memory, {16, 8}), 64);
    report("tma: each 8 x 16 B box from " + std::to_string(warps) + " warps", clocks.first / (64.0 * 32 * warps));
  }
  measure("from HBM", 1, {128, 8, 1, 1, false});
  measure("from HBM", sm_count(), {128, 128, 8, 1, false});
  measure("from L2", 1, {128, 8, 1, 0, false});
  for (const int row_bytes : {16, 32, 64, 128, 256}) {
    for (const int rows : {8, 128}) {
      for (const int kib : {32, 128})
        measure("from L2", 1, {row_bytes, rows, (kib << 10) / rows / row_bytes, 0, false});
    }
  }
  for (const int kib : {32, 64, 128}) {
    measure("from L2", sm_count(), {128, 128, kib / 16, 0, false});
    measure("from L2", sm_count(), {16, 128, kib / 2, 0, false});
    measure("store", 1, {128, 128, kib / 16, 0, true});
  }
  check(cudaFree(memory));
}

}  // namespace micro
