// Works out which element each of the threads' stores holds, for Provenance to keep.
#pragma once

#include <unordered_map>

#include "sim/check/operands/lineage.hpp"
#include "sim/check/operands/provenance.hpp"

namespace b200sim::check::operands {

class StoredElements {
 public:
  StoredElements(const machine::Launch& launch, Lineages& lineages)
      : launch_(launch), kernel_(*launch.kernel), lineages_(lineages) {}

  void reset();
  void on_global_load(const machine::MemoryAccess& load, Time now);
  void on_tmem_load(const machine::TmemAccess& load);
  void on_mma(uint32_t cta, uint32_t first_column, uint32_t columns, Time accumulation);

  /// What each lane's bytes begin with.
  machine::PerLane<Element> of_shared_store(const machine::MemoryAccess& store);
  /// Tells the provenance what each column holds.
  void record_tmem_store(const machine::TmemAccess& store, Provenance& memory);

 private:
  struct GlobalLoad {
    Time time = 0;
    machine::LaneMask lanes = 0;
    uint32_t part_bytes = 0;
    machine::PerLane<uint64_t> addresses{};
  };

  struct TmemLoad {
    Score first;
    uint32_t columns_inside = 0;  ///< the accumulator that it begins in
  };
  struct Product {
    Time accumulation = 0;
    uint16_t first_column = 0;
  };

  uint64_t key(const machine::Site& site, const machine::Op* op) const {
    return static_cast<uint64_t>(op - kernel_.ops.data()) << 16 | site.cta << 8 | site.warp;
  }
  uint32_t warp_of(const machine::Site& site) const { return site.cta * launch_.warps_per_cta() + site.warp; }
  const std::vector<Lineage>& lineages_of(const machine::Op& store);
  Score score_of(const machine::Site& site, const Lineage& lineage) const;

  const machine::Launch& launch_;
  const machine::Kernel& kernel_;
  Lineages& lineages_;
  std::unordered_map<const machine::Op*, const std::vector<Lineage>*> known_lineages_;  // so as not to take its lock
  // The latest execution of each load by each warp.
  std::unordered_map<uint64_t, GlobalLoad> global_loads_;
  std::vector<std::vector<TmemLoad>> tmem_loads_;                    // by op, then by warp
  std::vector<std::array<Product, layout::kTmemColumns>> products_;  // by CTA
  std::unordered_map<uint32_t, uint32_t> stores_made_;               // by warp
};

}  // namespace b200sim::check::operands
