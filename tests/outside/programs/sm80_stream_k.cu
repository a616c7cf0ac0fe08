// CUTLASS's stream-K GEMM for Ampere: cp.async, ldmatrix and mma.sync, and CTAs that wait for each other's parts.
#include <cutlass/gemm/device/gemm_universal.h>

#include "tests/outside/programs/device_array.cuh"

using cutlass::half_t;
using cutlass::gemm::GemmShape;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

constexpr int kStages = 3;
using Launcher =
    cutlass::gemm::device::GemmUniversal<half_t, RowMajor, half_t, ColumnMajor, float, RowMajor, float,
                                         cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, GemmShape<64, 64, 32>,
                                         GemmShape<32, 32, 32>, GemmShape<16, 8, 16>,
                                         cutlass::epilogue::thread::LinearCombination<float, 4, float, float>,
                                         cutlass::gemm::threadblock::ThreadblockSwizzleStreamK, kStages>;

int main(int argc, char** argv) {
  using namespace outside;
  const Gemm gemm(argc, argv, Order::row_major, Order::column_major, Order::row_major);
  const DeviceArray<half_t> a(gemm.a.values);
  const DeviceArray<half_t> b(gemm.b.values);
  const DeviceArray<float> c(gemm.c.values);
  const DeviceArray<float> d(gemm.c.values.size());

  const int batches = 1;
  const int64_t batch_stride = 0;
  const Launcher::Arguments arguments(cutlass::gemm::GemmUniversalMode::kGemm, {gemm.m, gemm.n, gemm.k}, batches,
                                      {gemm.alpha, gemm.beta}, a.data(), b.data(), c.data(), d.data(), batch_stride,
                                      batch_stride, batch_stride, batch_stride, gemm.k, gemm.k, gemm.n, gemm.n);
  const DeviceArray<char> workspace(Launcher::get_workspace_size(arguments));
  require_success(static_cast<int>(Launcher::can_implement(arguments)), "can_implement");
  require_success(static_cast<int>(Launcher()(arguments, workspace.data())), "the launch");
  return gemm.judge(d.to_host(), 24);
}
