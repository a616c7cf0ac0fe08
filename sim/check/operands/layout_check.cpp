#include "sim/check/operands/layout_check.hpp"

#include <map>

#include "sim/check/operands/alignment.hpp"
#include "sim/check/operands/hand_swizzles.hpp"
#include "sim/check/operands/judge.hpp"
#include "sim/check/operands/scale_check.hpp"
#include "sim/check/operands/stored_elements.hpp"

namespace b200sim::check::operands {
namespace {

using machine::BulkCopy;
using machine::Mma;

constexpr size_t kStepsRemembered = 32;

bool leaves_memory(const Provenance& memory, const MmaOperand& operand) {
  return operand.home == MmaOperand::Home::shared &&
         address_in(operand, operand.rows - 1, k_extent(operand) - 1) >= memory.end();
}

/// Keeps the provenance up to date, and passes each MMA to the judge. Work counts from its issue: whether it had
/// completed in time is the race check's question.
class LayoutCheck final : public machine::Observer {
 public:
  LayoutCheck(const machine::Launch& launch, Lineages& lineages)
      : memories_(launch.cluster().count()),
        stored_(launch, lineages),
        has_descriptors_(launch.kernel->has(machine::OpClass::tcgen05_mma, machine::OpClass::wgmma)),
        copies_scales_(launch.kernel->has(machine::OpClass::tmem_copy)) {}

  Interests interests() const override { return {.global_accesses = true}; }

  void on_cluster_begin(machine::ClusterView& view) override {
    view_ = &view;
    for (Provenance& memory : memories_) memory.reset(view.launch().shared_end());
    accumulators_.clear();
    stored_.reset();
    judge_.emplace(view, memories_);
    if (copies_scales_) scales_.emplace(view, memories_, judge_->pending());
  }

  void on_cluster_end(bool finished) override {
    for (auto& [key, accumulator] : accumulators_) judge_->end_accumulation(accumulator);
    if (finished && scales_) scales_->on_end();
    if (finished) judge_->pending().settle_all();
  }

  void on_access(const machine::MemoryAccess& access) override {
    if (scales_) scales_->origins().record(access);
    const bool reads = access.kind == machine::MemoryAccess::Kind::read;
    if (access.space == ptx::Space::global && reads) stored_.on_global_load(access, ++now_);
    if (access.space != ptx::Space::shared) return;
    ++now_;
    if (reads) {
      on_shared_load(access);
      return;
    }
    const machine::PerLane<Element> elements = stored_.of_shared_store(access);
    machine::SharedAddress chunk = 0;
    for (const uint32_t lane : machine::each_lane(access.site.lanes)) {
      const auto address = static_cast<machine::SharedAddress>((*access.addresses)[lane]);
      Provenance& memory = memories_[machine::cta_of(address)];
      if (address > chunk && address < chunk + kChunkBytes) {
        memory.record_further_lane(machine::offset_of(address), lane);
        continue;
      }
      chunk = address & ~(kChunkBytes - 1);
      judge_->pending().before_overwrite(chunk, kChunkBytes);
      memory.record_store(machine::offset_of(address), access.site, lane, now_, elements[lane]);
    }
  }

  void on_copy_issue(const BulkCopy& copy) override {
    if (scales_) scales_->origins().record(copy);
    Provenance& memory = memories_[machine::cta_of(copy.shared)];
    if (auto finding = lint_alignment(*view_, memory, copy)) view_->report(*std::move(finding));
    const machine::CopyFootprint footprint(copy);
    if (copy.direction != BulkCopy::Direction::load) {
      const bool is_store = copy.direction == BulkCopy::Direction::store;
      footprint.for_each_shared_chunk(is_store ? copy.shared : copy.shared_source,
                                      [&](machine::SharedAddress address) { record_other_read(address); });
      if (auto finding = is_store ? check_swizzle(*view_, memory, copy) : std::nullopt)
        view_->report(*std::move(finding));
      if (is_store) return;
    }
    judge_->pending().before_overwrite(copy.shared, footprint.shared_span());
    const machine::MbarrierState* barrier = copy.barrier ? view_->find_mbarrier(*copy.barrier) : nullptr;
    memory.record_load(copy, barrier != nullptr ? barrier->phase : 0, ++now_);
  }

  void on_tmem_allocate(const machine::TmemAllocation& allocation) override {
    memories_[allocation.site.cta].record_tmem(allocation.first_column, allocation.columns, {});
  }

  void on_tmem_access(const machine::TmemAccess& access) override {
    if (!access.is_store) {
      stored_.on_tmem_load(access);
      return;
    }
    if (scales_) scales_->on_overwrite(access.site.cta, access.first_column, access.columns);
    memories_[access.site.cta].record_tmem(access.first_column, access.columns,
                                           {ColumnOrigin::Holds::stored, access.site, ++now_});
    stored_.record_tmem_store(access, memories_[access.site.cta]);
    // Threads have rewritten an accumulator, and may have zeroed it.
    const auto found = accumulators_.find({access.site.cta, access.first_column});
    if (found != accumulators_.end()) restart(found->second);
  }

  void on_tmem_copy_issue(const machine::TmemCopy& copy) override {
    if (scales_) scales_->on_copy(copy, ++now_);
    for (uint32_t cta = copy.first_cta; cta < copy.first_cta + copy.cta_group; ++cta) {
      if (!copy.is_shift()) record_other_reads(cta, copy.source);
      memories_[cta].record_tmem(copy.destination.column, copy.source.tmem_columns(), {});
    }
  }

  void on_mma_issue(const Mma& mma) override {
    const bool is_wgmma = mma.family == layout::DescriptorFormat::wgmma;
    const Provenance& memory = memories_[mma.first_cta];
    const bool stops_the_run = leaves_memory(memory, mma.a) || leaves_memory(memory, mma.b);
    // The warpgroup's other warps bring the same descriptors, but any of them may be the first to fault.
    if (is_wgmma && mma.site.warp % 4 != 0 && !stops_the_run) return;
    const uint64_t place = is_wgmma ? uint64_t{mma.site.warp + 1U} << 32 | mma.site.op->dst[0] : encode(mma.d);
    Accumulator& accumulator = accumulators_[{mma.first_cta, place}];
    if (!mma.accumulate || accumulator.accumulation.began == 0) restart(accumulator);

    const MmaStep step = locate_step(memory, mma, ++now_);
    if (mma.b.rows != step.sides[1].operand.rows || mma.column_mask.changes_b())
      record_other_reads(mma.first_cta, mma.b);
    judge_->judge(mma, step, accumulator);
    if (scales_ && mma.scale_block != 0 && !accumulator.has_error)
      scales_->on_mma(mma, step, accumulator.accumulation.began);
    record_step(mma, step, accumulator.accumulation);
    if (!is_wgmma) record_accumulator(mma, accumulator.accumulation);
    if (stops_the_run) judge_->pending().settle_all();  // nothing will come back for what was passed over
  }

 private:
  void on_shared_load(const machine::MemoryAccess& load) {
    const Provenance& memory = memories_[machine::cta_of((*load.addresses)[machine::first_lane(load.site.lanes)])];
    if (auto finding = lint_alignment(*view_, memory, load)) view_->report(*std::move(finding));
    if (load.site.op->info.is(machine::OpClass::matrix_load) && load.site.op->info.is_8_by_8) {
      if (auto finding = check_swizzle(*view_, memory, load)) view_->report(*std::move(finding));
    }
    if (!has_descriptors_) return;  // only the judge of MMAs asks what has been read
    if (load.range.is_one_run()) {
      const uint64_t end = load.range.begin + load.range.bytes;
      const uint32_t step = std::max(load.bytes, kChunkBytes);
      for (uint64_t at = load.range.begin / kChunkBytes * kChunkBytes; at < end; at += step) record_other_read(at);
      return;
    }
    for (const uint32_t lane : machine::each_lane(load.site.lanes)) record_other_read((*load.addresses)[lane]);
  }

  void restart(Accumulator& accumulator) {
    judge_->end_accumulation(accumulator);
    accumulator.accumulation.began = ++now_;
    accumulator.accumulation.steps.clear();
    accumulator.has_error = false;
    accumulator.has_warning = false;
  }

  void record_step(const Mma& mma, const MmaStep& step, Accumulation& accumulation) {
    for (uint32_t cta = mma.first_cta; cta < mma.first_cta + mma.cta_group; ++cta) {
      for (const uint32_t side : {0, 1}) record_reads(cta, {memories_[cta], accumulation, step, side});
    }
    std::vector<MmaStep>& steps = accumulation.steps;
    if (steps.size() == 2 * kStepsRemembered) steps.erase(steps.begin(), steps.begin() + kStepsRemembered);
    steps.push_back(step);
  }

  void record_reads(uint32_t cta, const CurrentOperand& current) {
    if (current.operand().home != MmaOperand::Home::shared) return;
    Provenance& memory = memories_[cta];
    const Reader reader = current.reader();
    for (const uint32_t address : current.located().halves) {
      memory.record_mma_read(address, reader);
      judge_->pending().on_added(machine::shared_address(cta, address), reader.accumulation);
    }
    if (current.located().is_matrix()) return;
    machine::for_each_chunk(current.operand(), [&](uint32_t address, uint32_t, uint32_t) {
      if (memory.at(address).origin == Origin::threads) memory.record_mma_read(address, reader);
    });
  }

  void record_accumulator(const Mma& mma, const Accumulation& accumulation) {
    // Columns are tracked across all their lanes, and a smaller MMA leaves some lanes to other uses.
    const bool fills_lanes = mma.a.rows == layout::kTmemLanes && mma.disabled_lanes == decltype(mma.disabled_lanes){};
    const ColumnOrigin origin{fills_lanes ? ColumnOrigin::Holds::accumulator : ColumnOrigin::Holds::unknown, mma.site,
                              now_};
    for (uint32_t cta = mma.first_cta; cta < mma.first_cta + mma.cta_group; ++cta) {
      const auto is_recorded = [&](uint32_t column) {
        const ColumnOrigin& held = memories_[cta].tmem(column);
        return held.holds == origin.holds && held.time > accumulation.began;
      };
      if (!is_recorded(mma.d.column) || !is_recorded(mma.d.column + mma.d_columns - 1)) {
        memories_[cta].record_tmem(mma.d.column, mma.d_columns, origin);
        stored_.on_mma(cta, mma.d.column, mma.d_columns, fills_lanes ? accumulation.began : 0);
      }
      if (mma.shifts_a) memories_[cta].record_tmem(mma.a.tmem.column, mma.a.tmem_columns(), {});
    }
  }

  void record_other_reads(uint32_t cta, const MmaOperand& operand) {
    machine::for_each_chunk(operand,
                            [&](uint32_t address, uint32_t, uint32_t) { memories_[cta].record_other_read(address); });
  }

  void record_other_read(machine::SharedAddress address) {
    memories_[machine::cta_of(address)].record_other_read(machine::offset_of(address));
  }

  machine::ClusterView* view_ = nullptr;
  Time now_ = 0;
  std::vector<Provenance> memories_;  // by CTA
  StoredElements stored_;
  std::map<std::pair<uint32_t, uint64_t>, Accumulator> accumulators_;
  std::optional<Judge> judge_;
  bool has_descriptors_;
  bool copies_scales_;
  std::optional<ScaleCheck> scales_;
};

}  // namespace
}  // namespace b200sim::check::operands

namespace b200sim::check {

std::unique_ptr<machine::Observer> make_layout_check(const machine::Launch& launch, operands::Lineages& lineages) {
  using enum machine::OpClass;
  if (!launch.kernel->has(tcgen05_mma, wgmma, matrix_load, bulk_copy, bulk_reduction)) return nullptr;
  return std::make_unique<operands::LayoutCheck>(launch, lineages);
}

}  // namespace b200sim::check
