#include "sim/check/operands/alignment.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <span>
#include <vector>

#include "sim/check/operands/evidence.hpp"
#include "sim/layout/tile_verdict.hpp"

namespace b200sim::check::operands {
namespace {

using layout::Swizzle;

/// A swizzle permutes the chunks within each line of this many bytes.
constexpr uint32_t kLineBytes = 128;

uint32_t misalignment(Swizzle swizzle, uint32_t start) {
  return start % layout::pattern_bytes(swizzle) / kLineBytes * kLineBytes;
}

bool is_misaligned(const machine::BulkCopy& copy) {
  // Smaller boxes are pieces of a tile, and begin wherever their rows do.
  return misalignment(copy.swizzle(), machine::offset_of(copy.shared)) != 0 &&
         copy.rows * copy.row_pitch % layout::pattern_bytes(copy.swizzle()) == 0;
}

/// Before they are swizzled, the addresses of a warp's lanes go in even strides. So undo the swizzle both ways, and see
/// which leaves fewer different strides. Half a pattern off, the two ways look alike, and the doubt goes against them.
bool seems_swizzled_by_row(Swizzle swizzle, uint32_t start, std::span<const uint32_t> addresses) {
  const uint32_t offset = misalignment(swizzle, start);
  if (2 * offset == layout::pattern_bytes(swizzle)) return true;
  const auto count_strides = [&](uint32_t origin) {
    std::set<uint32_t> strides;
    for (size_t lane = 1; lane < addresses.size(); ++lane) {
      strides.insert(layout::swizzled(swizzle, addresses[lane] - origin) -
                     layout::swizzled(swizzle, addresses[lane - 1] - origin));
    }
    return strides.size();
  };
  return count_strides(offset) < count_strides(0);
}

/// Judges by the one instruction that stored the tile's first chunk.
bool seems_stored_by_row(const Provenance& memory, Swizzle swizzle, Range tile) {
  const auto is_stored = [&](uint32_t address) {
    return memory.at(address).origin == Origin::threads || memory.at(address).origin == Origin::patch;
  };
  if (!is_stored(tile.begin)) return false;
  std::map<uint32_t, uint32_t> by_lane;
  for (uint32_t address = tile.begin; address < tile.end; address += kChunkBytes) {
    if (is_stored(address) && memory.store_at(address).time == memory.store_at(tile.begin).time) {
      by_lane[memory.store_at(address).lane] = address;
    }
  }
  std::vector<uint32_t> addresses;
  addresses.reserve(by_lane.size());
  for (const auto& [lane, address] : by_lane) addresses.push_back(address);
  return seems_swizzled_by_row(swizzle, tile.begin, addresses);
}

machine::Finding misaligned_copy(const machine::ClusterView& view, const machine::BulkCopy& copy,
                                 const std::optional<machine::Site>& by_row) {
  const uint32_t start = machine::offset_of(copy.shared);
  const uint32_t pattern = layout::pattern_bytes(copy.swizzle());
  machine::Finding finding{
      .code = Code::misaligned_tile,
      .level = by_row ? Level::warning : Level::strict,
      .message =
          fmt::format("a tile with the {} swizzle begins {} bytes past a multiple of {}, where its pattern begins",
                      to_string(copy.swizzle()), start % pattern, pattern),
      .locations = {view.locate(copy.site, "copied here")},
      .notes = {fmt::format("the tile is at shared address {} ({})", start, view.shared_name(copy.shared)),
                fmt::format("TMA swizzles by absolute address, so the tile's row 0 gets the pattern's line {}:\n"
                            "code that swizzles by row number finds other columns than it expects",
                            start % pattern / kLineBytes)},
      .advice = {fmt::format("align the tile to {} bytes", pattern)},
      .facts = {{"copy_start", start}, {"copy_swizzle", layout::swizzle_bytes(copy.swizzle())}}};
  if (by_row) finding.locations.push_back(view.locate(*by_row, "this seems to swizzle by row number"));
  return finding;
}

}  // namespace

std::optional<machine::Finding> lint_alignment(const machine::ClusterView& view, const Provenance& memory,
                                               const machine::BulkCopy& copy) {
  if (!is_misaligned(copy)) return std::nullopt;
  const uint32_t start = machine::offset_of(copy.shared);
  const bool by_row = copy.direction == machine::BulkCopy::Direction::store &&
                      seems_stored_by_row(memory, copy.swizzle(), {start, start + copy.rows * copy.row_pitch});
  return misaligned_copy(view, copy, by_row ? std::optional(memory.store_at(start).site) : std::nullopt);
}

std::optional<machine::Finding> lint_alignment(const machine::ClusterView& view, const machine::Mma& mma,
                                               const CurrentOperand& current) {
  if (current.located().source != LocatedOperand::Source::threads || current.previous() != nullptr) return std::nullopt;
  const layout::SmemDescriptor& descriptor = current.operand().descriptor;
  const uint32_t offset = misalignment(descriptor.swizzle, descriptor.start);
  if (offset == 0 || descriptor.base_offset != 0) return std::nullopt;
  const Range tile{descriptor.start, current.memory.stored_chunks_around(descriptor.start).end};
  const uint32_t pattern = layout::pattern_bytes(descriptor.swizzle);
  return make_finding(
      view, mma, mma.first_cta, current,
      {.code = Code::misaligned_tile,
       .message = fmt::format("operand {}'s tile begins {} bytes past a multiple of {}, where the {} swizzle's pattern "
                              "begins",
                              current.name(), offset, pattern, to_string(descriptor.swizzle)),
       .notes = {"the MMA swizzles by absolute address; threads that swizzle by row number disagree"},
       .advice = {fmt::format("align the tile to {} bytes", pattern)}},
      seems_stored_by_row(current.memory, descriptor.swizzle, tile) ? Level::warning : Level::strict);
}

std::optional<machine::Finding> lint_alignment(const machine::ClusterView& view, const Provenance& memory,
                                               const machine::MemoryAccess& load) {
  const auto address_of = [&](uint32_t lane) { return machine::offset_of((*load.addresses)[lane]); };
  const Chunk& first = memory.at(address_of(machine::first_lane(load.site.lanes)));
  if (first.origin != Origin::tensor || !is_misaligned(memory.copy_of(first).event)) return std::nullopt;
  const TensorCopy& copy = memory.copy_of(first);
  std::vector<uint32_t> addresses;
  for (const uint32_t lane : machine::each_lane(load.site.lanes)) addresses.push_back(address_of(lane));
  if (!seems_swizzled_by_row(copy.map().swizzle, copy.start(), addresses)) return std::nullopt;
  return misaligned_copy(view, copy.event, load.site);
}

}  // namespace b200sim::check::operands
