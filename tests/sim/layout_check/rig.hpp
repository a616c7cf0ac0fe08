// Plays the machine's part for the layout check, so that thousands of variations run without compiling a kernel.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "sim/check/operands/layout_check.hpp"
#include "sim/layout/tile_verdict.hpp"

namespace b200sim::check::test {

using layout::AtomOrder;
using layout::Major;
using layout::Swizzle;
using layout::Tile;
using machine::MmaOperand;

/// Where a tile comes from: matrix number `tensor`, which has 1024 rows.
struct From {
  uint32_t tensor = 0;
  int32_t row = 0;
  int32_t col = 0;
  uint32_t matrix_cols = 1024;
};

class Rig final : public machine::ClusterView {
 public:
  explicit Rig(uint32_t ctas = 1);

  /// Copies on one barrier belong to one stage of a pipeline.
  void load(const Tile& tile, const From& from, uint32_t barrier = 0, uint32_t cta = 0);
  void load_box(const layout::TensorMap& map, std::array<int32_t, 5> coordinates, machine::SharedAddress to,
                uint32_t barrier = 0);
  /// A bulk copy with no tensor map.
  void load_bytes(uint32_t start, uint32_t bytes);
  void store(uint32_t start, uint32_t bytes) { access(machine::MemoryAccess::Kind::write, start, bytes); }
  void read(uint32_t start, uint32_t bytes) { access(machine::MemoryAccess::Kind::read, start, bytes); }
  /// One instruction of a warp, with 16 bytes a lane.
  void access(machine::MemoryAccess::Kind kind, const machine::PerLane<uint64_t>& addresses);
  /// A TMA store of the tile's first box.
  void copy_out(const Tile& tile);
  void store_tmem(uint32_t column, uint32_t columns);
  /// The first MMA on an accumulator overwrites it, as does the first after `restart`.
  void mma(const MmaOperand& a, const MmaOperand& b, uint32_t d = 256);
  void restart() { accumulating_.clear(); }

  const machine::FindingList& finish();
  /// Each finding as "code", as "code?" for a warning, or as "(code)" if only --strict shows it.
  std::string codes();

  layout::DescriptorFormat family = layout::DescriptorFormat::tcgen05;

  const machine::Launch& launch() const override { return launch_; }
  uint64_t index() const override { return 0; }
  machine::Dim3 block_index(uint32_t) const override { return {}; }
  std::span<const uint8_t> shared_memory(uint32_t) const override { return {}; }
  const machine::MbarrierState* find_mbarrier(machine::SharedAddress) const override { return nullptr; }
  std::vector<machine::Wait> waits() const override { return {}; }
  machine::LaneMask live_lanes(uint32_t, uint32_t) const override { return machine::kAllLanes; }
  const machine::PerLane<uint32_t>& slot(uint32_t, uint32_t, machine::Slot) const override { return zeros_; }
  std::span<const uint32_t> tmem_column(uint32_t, uint32_t) const override { return {}; }
  const machine::Op* next_op(uint32_t, uint32_t, uint32_t) const override { return &op_; }
  void follow(const machine::Observer&, uint32_t, uint32_t, bool) override {}
  void evaluate(const machine::Site&, std::span<const machine::PerLane<uint32_t>>,
                std::span<machine::PerLane<uint32_t>>) override {}
  std::string shared_name(machine::SharedAddress address, uint32_t) const override { return std::to_string(address); }
  machine::Location locate(const machine::Site&, std::string label) const override { return {std::move(label)}; }
  void report(machine::Finding finding) override { findings_.add(std::move(finding)); }

 private:
  void access(machine::MemoryAccess::Kind kind, uint32_t start, uint32_t bytes);
  machine::Site site() const { return {.lanes = 1, .op = &op_}; }

  machine::Kernel kernel_;
  machine::Launch launch_;
  machine::Slot accumulator_register_ = 0;
  machine::Op op_;
  machine::PerLane<uint32_t> zeros_{};
  operands::Lineages lineages_{kernel_};
  std::unique_ptr<machine::Observer> check_;
  std::map<uint32_t, bool> accumulating_;
  machine::FindingList findings_;
};

/// The first rows and columns of a tile's layout, `offset` bytes on.
Tile part_of(Tile tile, uint32_t rows, uint32_t cols, uint32_t offset = 0);

layout::TensorMap matrix_map(const From& from, Swizzle swizzle, uint32_t box_rows, uint32_t box_cols,
                             uint32_t element_bytes = 2);

/// The operand for one step of a tile, with any of the values changed.
MmaOperand step_of(const Tile& tile, uint32_t step, const layout::TileValues& values = {});
MmaOperand in_tmem(uint32_t column);

}  // namespace b200sim::check::test
