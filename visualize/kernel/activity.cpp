#include "visualize/kernel/activity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "visualize/tiles/tile_view.hpp"

namespace b200sim::visualize {
namespace {

constexpr uint32_t kWarpgroupWarps = 4;

void widen(Extent& extent, const Extent& more) {
  extent = {std::min(extent.begin, more.begin), std::max(extent.end, more.end)};
}
void widen(Range& range, const Range& more) {
  range = {std::min(range.low, more.low), std::max(range.high, more.high)};
}

Tag tensor_tag(std::optional<uint32_t> tensor) {
  return tensor ? Tag{fmt::format("T{}", *tensor), kPalette[*tensor % kPalette.size()]} : Tag{"bytes"};
}

std::vector<Fill> find_fills(const trace::Launch& launch, uint32_t cta, uint32_t largest) {
  std::vector<Fill> fills;
  std::map<std::pair<std::optional<uint32_t>, std::optional<uint32_t>>, size_t> open;
  for (const trace::Copy& copy : launch.copies) {
    if (copy.shared_cta != cta || copy.direction == trace::Copy::Direction::store) continue;
    const uint64_t size = uint64_t{copy.rows} * std::max(copy.row_pitch, copy.row_bytes);
    const Extent bytes{copy.shared,
                       copy.shared + static_cast<uint32_t>(std::min<uint64_t>(size, layout::kDescriptorRange))};
    const auto continues = [&](const Fill& fill) {
      const bool rewrites =
          std::ranges::any_of(fill.copies, [&](const trace::Copy* c) { return c->shared == copy.shared; });
      return !rewrites && fill.bytes.size() < largest && bytes.begin <= fill.bytes.end && bytes.end >= fill.bytes.begin;
    };
    const auto [entry, is_new] = open.try_emplace({copy.tensor, copy.barrier}, fills.size());
    if (is_new || !continues(fills[entry->second])) {
      entry->second = fills.size();
      fills.push_back({tensor_tag(copy.tensor), bytes, clocks(copy.begin, copy.end)});
    }
    Fill& fill = fills[entry->second];
    widen(fill.bytes, bytes);
    widen(fill.written, clocks(copy.begin, copy.end));
    fill.copies.push_back(&copy);
  }
  return fills;
}

Extent place_of(const trace::MmaOperand& operand, layout::Major major, layout::ElementType type) {
  if (operand.home == trace::MmaOperand::Home::tmem) {
    return {operand.tmem.column, operand.tmem.column + layout::kMmaKBytes / uint32_t{sizeof(uint32_t)}};
  }
  if (operand.home == trace::MmaOperand::Home::registers || operand.rows == 0) return {};
  const layout::SmemDescriptor& d = operand.descriptor;
  const uint32_t size = layout::element_bytes(type);
  const uint32_t last =
      d.start + layout::operand_offset(d, major, size, operand.rows - 1, layout::kMmaKBytes / size - 1);
  // The swizzle may move a byte anywhere within its row of the pattern.
  const uint32_t span = layout::span_bytes(d.swizzle);
  return {d.start / span * span, (last / span + 1) * span};
}

Operand find_operand(const std::vector<Fill>& fills, const trace::Mma& mma, bool is_a) {
  const trace::MmaOperand& source = is_a ? mma.a : mma.b;
  const layout::InstructionDescriptor& i = mma.instruction;
  Operand operand{{is_a ? "A" : "B", is_a ? kP : kS},
                  place_of(source, is_a ? i.a_major : i.b_major, is_a ? i.a_type : i.b_type)};
  if (source.home != trace::MmaOperand::Home::shared) return operand;
  for (size_t index = fills.size(); index-- > 0;) {
    if (fills[index].written.low > mma.begin || !fills[index].bytes.contains(source.descriptor.start)) continue;
    operand.fill = index;
    operand.tag = fills[index].tag;
    break;
  }
  return operand;
}

std::vector<Product> find_products(const trace::Launch& launch, uint32_t cta, std::vector<Fill>& fills) {
  std::vector<Product> products;
  std::map<uint32_t, size_t> open;  // by warp
  std::map<Extent, size_t> accumulators;
  for (const trace::Mma& mma : launch.mmas) {
    const uint32_t group = std::max(mma.cta_group, 1U);
    const bool repeats_first_warp =
        mma.family == layout::DescriptorFormat::wgmma && mma.issue.warp % kWarpgroupWarps != 0;
    if (mma.issue.cta / group != cta / group || repeats_first_warp) continue;
    const Extent columns{mma.d.column, mma.d.column + mma.d_columns};
    const Operand a = find_operand(fills, mma, true);
    const Operand b = find_operand(fills, mma, false);
    const auto continues = [&](const Product& p) {
      return mma.accumulate && p.columns == columns && p.b.fill == b.fill && p.a.fill == a.fill &&
             p.first().a.home == mma.a.home && p.first().instruction == mma.instruction;
    };
    const auto [entry, is_new] = open.try_emplace(mma.issue.warp, products.size());
    if (is_new || !continues(products[entry->second])) {
      entry->second = products.size();
      for (const auto& fill : {a.fill, b.fill}) {
        if (fill) fills[*fill].readers.push_back(products.size());
      }
      const size_t number = accumulators.try_emplace(columns, accumulators.size()).first->second;
      const Tag result{columns.size() == 0 ? "MMA" : fmt::format("D{}", number), number % 2 == 0 ? kS : kO};
      products.push_back({result, result, clocks(mma.begin, mma.end), a, b, columns});
    }
    Product& product = products[entry->second];
    widen(product.time, clocks(mma.begin, mma.end));
    widen(product.a.place, a.place);
    widen(product.b.place, b.place);
    product.mmas.push_back(&mma);
  }
  return products;
}

std::vector<WarpSet> find_warp_sets(const trace::Launch& launch, uint32_t cta) {
  std::vector<WarpSet> warp_sets;
  for (const trace::Track& track : launch.tracks) {
    if (track.kind != trace::Track::Kind::warp || track.cta != cta || !track.role) continue;
    const auto same = std::ranges::find_if(warp_sets, [&](const WarpSet& warp_set) {
      return warp_set.role == *track.role && warp_set.warps.front() / kWarpgroupWarps == track.warp / kWarpgroupWarps;
    });
    WarpSet& warp_set = same != warp_sets.end()
                            ? *same
                            : warp_sets.emplace_back(WarpSet{{launch.roles[*track.role].name}, *track.role});
    warp_set.warps.push_back(track.warp);
  }
  return warp_sets;
}

}  // namespace

Activity::Activity(const trace::Launch& launch, uint32_t cta, uint32_t largest_fill)
    : launch(launch),
      cta(cta),
      fills(find_fills(launch, cta, largest_fill)),
      products(find_products(launch, cta, fills)),
      warp_sets(find_warp_sets(launch, cta)) {}

Range Activity::whole_run() const {
  trace::Cycles end = launch.truncated ? 1 : std::max<trace::Cycles>(launch.clocks, 1);
  for (const trace::Slice& slice : launch.slices) end = std::max(end, slice.end);
  return clocks(0, end);
}

std::optional<size_t> Activity::warp_set_of(uint32_t warp) const {
  for (size_t i = 0; i < warp_sets.size(); ++i) {
    if (std::ranges::count(warp_sets[i].warps, warp) != 0) return i;
  }
  return std::nullopt;
}

std::vector<const trace::TmemAccess*> Activity::tmem_accesses(uint32_t warp, Range window) const {
  std::vector<const trace::TmemAccess*> found;
  for (const trace::TmemAccess& access : launch.tmem_accesses) {
    const trace::Act& act = access.issue;
    if (act.cta == cta && act.warp == warp && act.time >= window.low && act.time < window.high)
      found.push_back(&access);
  }
  return found;
}

Tag Activity::stored_by(const trace::TmemAccess& store) const {
  for (const Product& product : products) {
    if (product.first().a.home == trace::MmaOperand::Home::tmem && product.a.place.contains(store.first_column))
      return product.a.tag;
  }
  for (const Product& product : products) {
    if (product.columns.contains(store.first_column)) return product.result;
  }
  return {"stored by threads"};
}

std::string warp_list(const std::vector<uint32_t>& warps) {
  std::string list;
  for (size_t first = 0, end = 1; first < warps.size(); first = end++) {
    while (end < warps.size() && warps[end] == warps[end - 1] + 1) ++end;
    list += (list.empty() ? "" : ", ") + index_range(warps[first], end - first);
  }
  return (warps.size() == 1 ? "warp " : "warps ") + list;
}

std::string barrier_name(const trace::Barrier& barrier) {
  if (barrier.name.find('+') != std::string::npos) return fmt::format("@{}", barrier.address);
  return printable(barrier.name.substr(0, barrier.name.rfind(" in CTA ")));
}

std::string family_name(const trace::Barrier& barrier) {
  const std::string name = barrier_name(barrier);
  return name.ends_with(']') ? name.substr(0, name.find('[')) : name;
}

}  // namespace b200sim::visualize
