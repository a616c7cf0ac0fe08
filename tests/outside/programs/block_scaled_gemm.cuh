// A block-scaled GEMM from CUTLASS's collective builders, and a main function for it.
#pragma once

#include <random>

#include "tests/outside/programs/collective_gemm.cuh"

namespace outside {

/// A K-major operand as a kernel takes it. `Format` is one of CUTLASS's pairs of an element and a scale factor type.
template <typename Format>
struct QuantizedOperand {
  using Element = typename Format::DataType;
  using Scale = typename Format::ScaleFactorType;
  static constexpr int kBits = cutlass::sizeof_bits<Element>::value;

  /// Draws a scale for each block and rounds `matrix` to what the operand then stands for.
  template <typename ScaleLayout>
  QuantizedOperand(Matrix& matrix, int rows, int k, const ScaleLayout& layout)
      : packed(static_cast<size_t>(rows) * k * kBits / 8), scales(cute::cosize(layout)) {
    std::mt19937 random(rows);
    for (Scale& scale : scales) scale = Scale(std::uniform_real_distribution<float>(0.2F, 2)(random));
    for (size_t index = 0; index < matrix.values.size(); ++index) {
      const auto scale = static_cast<float>(scales[layout(index / k, index % k, 0)]);
      const Element element(matrix.values[index] / scale);
      packed[index * kBits / 8] |= element.raw() << (index * kBits % 8);
      matrix.values[index] = static_cast<float>(element) * scale;
    }
  }

  std::vector<uint8_t> packed;
  std::vector<Scale> scales;
};

/// `C` has `FormatA` and `FormatB`, of 4 or 8 bits, besides what `run_gemm` needs.
template <typename C>
int run_block_scaled_gemm(int argc, char** argv) {
  using A = QuantizedOperand<typename C::FormatA>;
  using B = QuantizedOperand<typename C::FormatB>;
  constexpr int kAlignment = 128;  // elements; what a padded 4-bit operand needs
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      typename C::Arch, cutlass::arch::OpClassBlockScaledTensorOp, typename C::FormatA, RowMajor, kAlignment,
      typename C::FormatB, ColumnMajor, kAlignment, float, typename C::Tile, typename C::Cluster,
      cutlass::gemm::collective::StageCountAutoCarveout<static_cast<int>(sizeof(typename Epilogue<C>::SharedStorage))>,
      typename C::MainloopSchedule>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue<C>,
                                                      typename C::TileScheduler>;
  using Launcher = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;
  using Output = typename C::Output;

  Gemm gemm(argc, argv, Order::row_major, Order::column_major, kOrder<typename C::LayoutC>);
  const auto shape = cute::make_shape(gemm.m, gemm.n, gemm.k, 1);
  const auto layout_a = Mainloop::Sm1xxBlkScaledConfig::tile_atom_to_shape_SFA(shape);
  const auto layout_b = Mainloop::Sm1xxBlkScaledConfig::tile_atom_to_shape_SFB(shape);
  const A host_a(gemm.a, gemm.m, gemm.k, layout_a);
  const B host_b(gemm.b, gemm.n, gemm.k, layout_b);
  const DeviceArray<uint8_t> a(host_a.packed);
  const DeviceArray<uint8_t> b(host_b.packed);
  const DeviceArray<typename A::Scale> scales_a(host_a.scales);
  const DeviceArray<typename B::Scale> scales_b(host_b.scales);
  const DeviceArray<Output> c(gemm.c.values);
  const DeviceArray<Output> d(gemm.c.values.size());
  const auto stride_a = cutlass::make_cute_packed_stride(typename Kernel::StrideA{}, {gemm.m, gemm.k, 1});
  const auto stride_b = cutlass::make_cute_packed_stride(typename Kernel::StrideB{}, {gemm.n, gemm.k, 1});
  const auto stride_c = cutlass::make_cute_packed_stride(typename Kernel::StrideC{}, {gemm.m, gemm.n, 1});

  typename Launcher::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                                         shape,
                                         {reinterpret_cast<const typename A::Element*>(a.data()), stride_a,
                                          reinterpret_cast<const typename B::Element*>(b.data()), stride_b,
                                          scales_a.data(), layout_a, scales_b.data(), layout_b},
                                         {{gemm.alpha, gemm.beta}, c.data(), stride_c, d.data(), stride_c}};
  arguments.hw_info.sm_count = cutlass::KernelHardwareInfo::query_device_multiprocessor_count();

  const DeviceArray<char> workspace(Launcher::get_workspace_size(arguments));
  require_success(static_cast<int>(Launcher::can_implement(arguments)), "can_implement");
  require_success(static_cast<int>(Launcher().run(arguments, workspace.data())), "the launch");
  return gemm.judge(d.template to_host<float>(), C::kOutputSignificandBits);
}

}  // namespace outside
