#include "tests/sim/layout_check/rig.hpp"

#include <utility>

#include "sim/machine/footprint.hpp"

namespace b200sim::check::test {

Rig::Rig(uint32_t ctas) {
  kernel_.instructions.push_back({.opcode = "tcgen05.mma"});
  kernel_.op_classes.set(static_cast<size_t>(machine::OpClass::tcgen05_mma));
  op_ = {.dst = &accumulator_register_, .dst_count = 1, .instruction = kernel_.instructions.data()};
  launch_ = {.kernel = &kernel_, .requested_cluster = machine::Dim3{ctas}, .dynamic_shared_bytes = 200 * 1024};
  check_ = make_layout_check(launch_, lineages_);
  check_->on_cluster_begin(*this);
}

void Rig::load(const Tile& tile, const From& from, uint32_t barrier, uint32_t cta) {
  const layout::TilePlan plan = plan_tile(tile);
  const layout::TensorMap map = matrix_map(from, tile.swizzle, plan.box_rows, plan.atom_cols, tile.element_bytes);
  for (const layout::TileBox& box : plan.boxes) {
    load_box(map, {from.col + static_cast<int32_t>(box.first.col), from.row + static_cast<int32_t>(box.first.row)},
             machine::shared_address(cta, box.address), barrier);
  }
}

void Rig::load_box(const layout::TensorMap& map, std::array<int32_t, 5> coordinates, machine::SharedAddress to,
                   uint32_t barrier) {
  const uint32_t row_bytes = map.box[0] * element_bytes(map);
  check_->on_copy_issue({.site = site(),
                         .map = map,
                         .coordinates = coordinates,
                         .shared = to,
                         .rows = box_bytes(map) / row_bytes,
                         .row_bytes = row_bytes,
                         .row_pitch = row_bytes,
                         .barrier = 8 * barrier});
}

void Rig::load_bytes(uint32_t start, uint32_t bytes) {
  check_->on_copy_issue({.site = site(), .shared = start, .row_bytes = bytes, .row_pitch = bytes, .barrier = 0});
}

void Rig::access(machine::MemoryAccess::Kind kind, uint32_t start, uint32_t bytes) {
  machine::PerLane<uint64_t> addresses{};
  for (addresses[0] = start; addresses[0] < start + bytes; addresses[0] += 16) {
    check_->on_access(
        {.site = site(), .space = ptx::Space::shared, .kind = kind, .bytes = 16, .addresses = &addresses});
  }
}

void Rig::access(machine::MemoryAccess::Kind kind, const machine::PerLane<uint64_t>& addresses) {
  check_->on_access({.site = {.lanes = machine::kAllLanes, .op = &op_},
                     .space = ptx::Space::shared,
                     .kind = kind,
                     .bytes = 16,
                     .addresses = &addresses});
}

void Rig::copy_out(const Tile& tile) {
  machine::BulkCopy copy{.site = site(),
                         .direction = machine::BulkCopy::Direction::store,
                         .map = matrix_map({}, tile.swizzle, tile.rows, plan_tile(tile).atom_cols),
                         .shared = tile.start};
  machine::measure_box(copy);
  check_->on_copy_issue(copy);
}

void Rig::store_tmem(uint32_t column, uint32_t columns) {
  check_->on_tmem_access({.site = site(), .is_store = true, .lanes = 32, .first_column = column, .columns = columns});
}

void Rig::mma(const MmaOperand& a, const MmaOperand& b, uint32_t d) {
  accumulator_register_ = d;
  machine::Mma mma{.site = site(),
                   .family = family,
                   .cta_group = launch_.requested_cluster->x,
                   .a = a,
                   .b = b,
                   .d = {0, d},
                   .d_columns = b.rows,
                   .accumulate = std::exchange(accumulating_[d], true)};
  for (MmaOperand* operand : {&mma.a, &mma.b}) {
    operand->descriptor_bits = encode(operand->descriptor, family);
    operand->descriptor = decode_smem_descriptor(operand->descriptor_bits, family);
  }
  check_->on_mma_issue(mma);
}

const machine::FindingList& Rig::finish() {
  check_->on_cluster_end(true);
  return findings_;
}

std::string Rig::codes() {
  std::string text;
  for (const machine::Finding& finding : finish()) {
    const std::string name(info(finding.code).name);
    if (!text.empty()) text += ' ';
    text += finding.level == machine::Level::strict ? "(" + name + ")" : name;
    if (finding.level == machine::Level::warning) text += '?';
  }
  return text;
}

Tile part_of(Tile tile, uint32_t rows, uint32_t cols, uint32_t offset) {
  tile.rows = rows;
  tile.cols = cols;
  tile.start += offset;
  return tile;
}

layout::TensorMap matrix_map(const From& from, Swizzle swizzle, uint32_t box_rows, uint32_t box_cols,
                             uint32_t element_bytes) {
  constexpr std::array<uint32_t, 3> kTypeOfSize = {0, 9, 7};
  return {.data_type = kTypeOfSize[element_bytes / 2],
          .rank = 2,
          .base = (from.tensor + uint64_t{1}) << 32,
          .dims = {from.matrix_cols, 1024},
          .strides = {element_bytes, from.matrix_cols * element_bytes},
          .box = {box_cols, box_rows},
          .swizzle = swizzle};
}

MmaOperand step_of(const Tile& tile, uint32_t step, const layout::TileValues& values) {
  constexpr std::array kTypeOfSize = {layout::ElementType::e4m3, layout::ElementType::bf16, layout::ElementType::tf32};
  return {.type = kTypeOfSize[tile.element_bytes / 2],
          .major = tile.major,
          .rows = tile.mn_extent(),
          .descriptor = step_descriptor(plan_tile(tile), values, step)};
}

MmaOperand in_tmem(uint32_t column) {
  return {.home = MmaOperand::Home::tmem, .type = layout::ElementType::bf16, .rows = 128, .tmem = {0, column}};
}

}  // namespace b200sim::check::test
