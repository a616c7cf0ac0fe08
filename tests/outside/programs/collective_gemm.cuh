// A GEMM from CUTLASS's collective builders, and a main function for it.
#pragma once

// clang-format off: CUTLASS's headers need this order
#include <cutlass/cutlass.h>
#include <cute/tensor.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/util/packed_stride.hpp>
// clang-format on

#include <type_traits>

#include "tests/outside/programs/device_array.cuh"

namespace outside {

using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

template <int M, int N, int K>
using Shape = cute::Shape<cute::Int<M>, cute::Int<N>, cute::Int<K>>;

/// A program derives from this, adds `Tile` and `Cluster`, and replaces what it wants otherwise.
struct DefaultConfig {
  using Arch = cutlass::arch::Sm100;
  using Input = cutlass::half_t;
  using Output = float;
  static constexpr int kOutputSignificandBits = 24;
  using LayoutA = RowMajor;
  using LayoutB = ColumnMajor;
  using LayoutC = ColumnMajor;
  using MainloopSchedule = cutlass::gemm::collective::KernelScheduleAuto;
  using EpilogueSchedule = cutlass::epilogue::collective::EpilogueScheduleAuto;
  using TileScheduler = void;

  template <typename SchedulerArguments>
  static void adjust(SchedulerArguments&) {}
};

template <typename Layout>
constexpr Order kOrder = std::is_same_v<Layout, RowMajor> ? Order::row_major : Order::column_major;

template <typename T>
constexpr int kElementsIn16Bytes = 16 / sizeof(T);

template <typename C>
using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
    typename C::Arch, cutlass::arch::OpClassTensorOp, typename C::Tile, typename C::Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, typename C::Output, typename C::LayoutC,
    kElementsIn16Bytes<typename C::Output>, typename C::Output, typename C::LayoutC,
    kElementsIn16Bytes<typename C::Output>, typename C::EpilogueSchedule>::CollectiveOp;

template <typename C>
using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
    typename C::Arch, cutlass::arch::OpClassTensorOp, typename C::Input, typename C::LayoutA,
    kElementsIn16Bytes<typename C::Input>, typename C::Input, typename C::LayoutB,
    kElementsIn16Bytes<typename C::Input>, float, typename C::Tile, typename C::Cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<static_cast<int>(sizeof(typename Epilogue<C>::SharedStorage))>,
    typename C::MainloopSchedule>::CollectiveOp;

template <typename C>
int run_gemm(int argc, char** argv) {
  using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop<C>, Epilogue<C>,
                                                      typename C::TileScheduler>;
  using Launcher = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;
  using Output = typename C::Output;

  const Gemm gemm(argc, argv, kOrder<typename C::LayoutA>, kOrder<typename C::LayoutB>, kOrder<typename C::LayoutC>);
  const DeviceArray<typename C::Input> a(gemm.a.values);
  const DeviceArray<typename C::Input> b(gemm.b.values);
  const DeviceArray<Output> c(gemm.c.values);
  const DeviceArray<Output> d(gemm.c.values.size());
  const auto stride_a = cutlass::make_cute_packed_stride(typename Kernel::StrideA{}, {gemm.m, gemm.k, 1});
  const auto stride_b = cutlass::make_cute_packed_stride(typename Kernel::StrideB{}, {gemm.n, gemm.k, 1});
  const auto stride_c = cutlass::make_cute_packed_stride(typename Kernel::StrideC{}, {gemm.m, gemm.n, 1});

  typename Launcher::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                         {gemm.m, gemm.n, gemm.k, 1},
                                         {a.data(), stride_a, b.data(), stride_b},
                                         {{gemm.alpha, gemm.beta}, c.data(), stride_c, d.data(), stride_c}};
  arguments.hw_info.sm_count = cutlass::KernelHardwareInfo::query_device_multiprocessor_count();
  C::adjust(arguments.scheduler);

  const DeviceArray<char> workspace(Launcher::get_workspace_size(arguments));
  require_success(static_cast<int>(Launcher::can_implement(arguments)), "can_implement");
  require_success(static_cast<int>(Launcher().run(arguments, workspace.data())), "the launch");
  return gemm.judge(d.template to_host<float>(), C::kOutputSignificandBits);
}

}  // namespace outside
