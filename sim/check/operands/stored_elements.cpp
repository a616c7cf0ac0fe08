#include "sim/check/operands/stored_elements.hpp"

#include <algorithm>

namespace b200sim::check::operands {

void StoredElements::reset() {
  global_loads_.clear();
  tmem_loads_.resize(kernel_.uses_tmem ? kernel_.ops.size() : 0);
  for (std::vector<TmemLoad>& by_warp : tmem_loads_) by_warp.clear();
  products_.assign(launch_.cluster().count(), {});
  stores_made_.clear();
}

void StoredElements::on_global_load(const machine::MemoryAccess& load, Time now) {
  const machine::Op& op = *load.site.op;
  global_loads_[key(load.site, &op)] = {now, load.site.lanes, load.bytes / std::max<uint32_t>(op.dst_count, 1),
                                        *load.addresses};
}

void StoredElements::on_tmem_load(const machine::TmemAccess& load) {
  // In the other shapes, a register is not the same column in every lane.
  const bool is_by_row = load.shape == layout::TmemShape::s32x32b && !load.site.op->info.packs_columns;
  std::vector<TmemLoad>& by_warp = tmem_loads_[load.site.op - kernel_.ops.data()];
  by_warp.resize(products_.size() * launch_.warps_per_cta());
  TmemLoad& kept = by_warp[warp_of(load.site)] = {};
  if (!is_by_row) return;
  const Product* products = &products_[load.site.cta][load.first_column];
  kept.first = {products->accumulation, static_cast<uint16_t>(load.first_column), products->first_column, true};
  kept.columns_inside = load.columns;
  while (products[kept.columns_inside - 1].accumulation != products->accumulation) --kept.columns_inside;
}

void StoredElements::on_mma(uint32_t cta, uint32_t first_column, uint32_t columns, Time accumulation) {
  std::array<Product, layout::kTmemColumns>& own = products_[cta];
  for (uint32_t column = first_column; column < std::min(first_column + columns, layout::kTmemColumns); ++column) {
    own[column] = {accumulation, static_cast<uint16_t>(first_column)};
  }
}

const std::vector<Lineage>& StoredElements::lineages_of(const machine::Op& store) {
  const auto [known, is_new] = known_lineages_.try_emplace(&store);
  if (is_new) known->second = &lineages_.of_store(store);
  return *known->second;
}

Score StoredElements::score_of(const machine::Site& site, const Lineage& lineage) const {
  if (lineage.kind != Lineage::Kind::tmem) return {};
  const std::vector<TmemLoad>& by_warp = tmem_loads_[lineage.loads[0].op - kernel_.ops.data()];
  if (by_warp.empty()) return {};
  const TmemLoad& load = by_warp[warp_of(site)];
  Score score = load.first;
  if (lineage.loads[0].part >= load.columns_inside) score.accumulation = 0;
  score.column += lineage.loads[0].part;
  return score;
}

machine::PerLane<Element> StoredElements::of_shared_store(const machine::MemoryAccess& store) {
  using machine::OpClass;
  const machine::Site& site = store.site;
  machine::PerLane<Element> elements{};
  const auto take_addresses = [&](const GlobalLoad& load, uint32_t part) {
    for (const uint32_t lane : machine::each_lane(load.lanes))
      elements[lane].id = load.addresses[lane] + part * load.part_bytes;
  };
  if (site.op->info.is(OpClass::cp_async)) {
    if (const auto read = global_loads_.extract(key(site, site.op))) take_addresses(read.mapped(), 0);
    return elements;
  }
  const bool is_matrix = site.op->info.is(OpClass::matrix_store) && site.op->info.is_8_by_8;
  if (!is_matrix && !site.op->info.is(OpClass::store)) return elements;
  const std::vector<Lineage>& lineages = lineages_of(*site.op);
  if (!is_matrix && lineages[0].kind == Lineage::Kind::global) {
    std::vector<std::pair<const GlobalLoad*, uint32_t>> loads;
    for (const Lineage::Load& load : lineages[0].loads) {
      const auto found = global_loads_.find(key(site, load.op));
      if (found != global_loads_.end()) loads.emplace_back(&found->second, load.part);
    }
    std::ranges::sort(loads, {}, [](const auto& load) { return load.first->time; });
    for (const auto& [load, part] : loads) take_addresses(*load, part);
    return elements;
  }
  // One register of a product is the same columns of different rows, so it needs no more of a name than a number.
  const Score score = is_matrix ? Score{} : score_of(site, lineages[0]);
  uint32_t& made = stores_made_[site.cta << 8 | site.warp];
  for (const uint32_t lane : machine::each_lane(site.lanes)) {
    const Lineage::Kind kind = lineages[is_matrix ? lane / 8 : 0].kind;
    if (!score.is_known && (!is_matrix || kind < Lineage::Kind::tmem)) continue;
    const uint64_t row = site.warp * machine::kWarpSize + (is_matrix ? lane % 8 : lane);
    elements[lane] = {Element::kComputed | row << 32 | (made + (is_matrix ? lane / 8 : 0)), score};
  }
  made += 4;
  return elements;
}

void StoredElements::record_tmem_store(const machine::TmemAccess& store, Provenance& memory) {
  if (!store.site.op->info.is(machine::OpClass::tmem_store) || store.shape != layout::TmemShape::s32x32b ||
      store.site.op->info.packs_columns)
    return;
  const std::vector<Lineage>& lineages = lineages_of(*store.site.op);
  // An operand begins, and has its middle, at a multiple of this.
  constexpr uint32_t kHalfOfK = 4;
  for (uint32_t index = -store.first_column % kHalfOfK; index < lineages.size(); index += kHalfOfK) {
    memory.record_score(store.first_column + index, score_of(store.site, lineages[index]));
  }
}

}  // namespace b200sim::check::operands
