#include "sim/check/layout/layout_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "sim/check/layout/misread_report.hpp"
#include "sim/check/layout/repair.hpp"
#include "sim/check/layout/reporter.hpp"
#include "sim/ptx/module.hpp"

namespace b200sim::check::operands {
namespace {

using machine::Finding;
using machine::Mma;

constexpr size_t kStepsRemembered = 32;

bool has_mma(const machine::Kernel& kernel) {
  return std::ranges::any_of(kernel.instructions, [](const ptx::Instruction& instruction) {
    return instruction.opcode.starts_with("tcgen05.mma") || instruction.opcode.starts_with("wgmma.mma_async");
  });
}

bool leaves_memory(const Provenance& memory, const MmaOperand& operand) {
  return operand.home == MmaOperand::Home::shared &&
         address_in(operand, operand.rows - 1, k_extent(operand) - 1) >= memory.end();
}

/// Keeps the provenance up to date, puts each MMA before the rules, and decides when their diagnoses are reported.
/// Work counts from its issue: whether it had completed in time is the race check's question.
class LayoutCheck final : public machine::Observer {
 public:
  explicit LayoutCheck(const machine::Launch& launch)
      : memories_(has_mma(*launch.kernel) ? launch.cluster().count() : 0) {}

  void on_cluster_begin(machine::ClusterView& view) override {
    view_ = &view;
    for (Provenance& memory : memories_) memory.reset(view.launch().shared_end());
    accumulators_.clear();
    judged_tiles_.clear();
    reporter_.emplace(view, memories_);
  }

  void on_cluster_end(bool finished) override {
    for (auto& [key, accumulator] : accumulators_) settle_major(accumulator, nullptr);
    if (finished) reporter_->before_overwrite(0, UINT32_MAX);
  }

  void on_access(const machine::MemoryAccess& access) override {
    if (memories_.empty() || access.space != ptx::Space::shared) return;
    if (access.kind == machine::MemoryAccess::Kind::read) {
      note_other_read((*access.addresses)[machine::first_lane(access.site.lanes)]);
      return;
    }
    ++now_;
    for (const uint32_t lane : machine::each_lane(access.site.lanes)) {
      const auto address = static_cast<machine::SharedAddress>((*access.addresses)[lane]) & ~(kChunkBytes - 1);
      reporter_->before_overwrite(address, kChunkBytes);
      memories_[machine::cta_of(address)].record_store(machine::offset_of(address), access.site, now_);
    }
  }

  void on_copy_issue(const machine::BulkCopy& copy) override {
    const uint32_t pattern = layout::pattern_bytes(copy.swizzle());
    const uint32_t extent = copy.rows * std::max(copy.row_pitch, copy.row_bytes);
    // Smaller boxes are pieces of a tile, and begin wherever their rows do.
    if (copy.map && machine::offset_of(copy.shared) % pattern >= 128 && extent % pattern == 0) {
      reporter_->report(misaligned_copy(*view_, copy));
    }
    if (memories_.empty()) return;
    if (copy.direction == machine::BulkCopy::Direction::store) {
      note_other_read(copy.shared);
      return;
    }
    if (copy.direction == machine::BulkCopy::Direction::shared_to_shared) note_other_read(copy.shared_source);
    reporter_->before_overwrite(copy.shared, extent);
    const machine::MbarrierState* barrier = copy.barrier ? view_->find_mbarrier(*copy.barrier) : nullptr;
    memories_[machine::cta_of(copy.shared)].record_load(copy, barrier != nullptr ? barrier->phase : 0, ++now_);
  }

  void on_tmem_allocate(const machine::TmemAllocation& allocation) override {
    if (!memories_.empty()) memories_[allocation.site.cta].record_tmem(allocation.first_column, allocation.columns, {});
  }

  void on_tmem_access(const machine::TmemAccess& access) override {
    if (memories_.empty() || !access.is_store) return;
    memories_[access.site.cta].record_tmem(access.first_column, access.columns,
                                           {TmemColumn::Holds::stored, access.site, ++now_});
    // Threads have rewritten an accumulator, and may have zeroed it.
    const auto found = accumulators_.find({access.site.cta, access.first_column});
    if (found != accumulators_.end()) restart(found->second);
  }

  void on_tmem_copy_issue(const machine::TmemCopy& copy) override {
    for (uint32_t cta = copy.first_cta; cta < copy.first_cta + copy.cta_group && !memories_.empty(); ++cta) {
      memories_[cta].record_other_read(copy.source.descriptor.start);
      memories_[cta].record_tmem(copy.destination.column, copy.row_bytes / 4, {});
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

    const Step step{{Reading(memory, mma.a), Reading(memory, mma.b)}, ++now_};
    for (const Reading& reading : step.sides) compare_types(mma, memory, reading);
    settle_major(accumulator, &mma);
    if (!accumulator.has_error) judge(mma, step, accumulator);
    record_reads(mma, step, accumulator.accumulation);
    if (!is_wgmma) record_accumulator(mma);
    if (stops_the_run) reporter_->before_overwrite(0, UINT32_MAX);  // nothing will come back for what was passed over
  }

 private:
  /// A misread operand that the other major would explain. The next MMA shows whether that is the explanation.
  struct SuspectedMajor {
    uint32_t cta;
    uint32_t side;
    MmaOperand operand;
    Finding if_confirmed;
    std::optional<Finding> otherwise;
  };
  struct Accumulator {
    Accumulation accumulation;
    bool has_error = false;  // what follows in this accumulation has the same cause
    std::vector<SuspectedMajor> suspected;
  };

  void judge(const Mma& mma, const Step& step, Accumulator& accumulator) {
    for (const uint32_t side : {0, 1}) {
      judge_tile_of(mma, mma.first_cta, {memories_[mma.first_cta], accumulator.accumulation, step, side}, accumulator);
    }
    if (mma.cta_group == 2 && !accumulator.has_error && accumulator.suspected.empty()) {
      // One descriptor serves both CTAs, so the steps are judged once; but the peer's copies are its own.
      const Provenance& peer = memories_[mma.first_cta + 1];
      const Step peer_step{{Reading(peer, mma.a), Reading(peer, mma.b)}, step.time};
      for (const uint32_t side : {0, 1})
        judge_tile_of(mma, mma.first_cta + 1, {peer, {}, peer_step, side}, accumulator);
    }
    for (const uint32_t side : {0, 1}) {
      if (accumulator.has_error || !accumulator.suspected.empty()) return;
      const Subject subject{memories_[mma.first_cta], accumulator.accumulation, step, side};
      std::optional<Diagnosis> diagnosis = judge_stored(subject);
      if (!diagnosis) diagnosis = judge_steps(subject);
      if (!diagnosis) continue;
      if (!diagnosis->unless_read) {
        accumulator.has_error |=
            reporter_->report(make_finding(*view_, mma, mma.first_cta, subject, *std::move(diagnosis)));
      } else if (const auto address = machine::shared_address(mma.first_cta, *diagnosis->unless_read);
                 reporter_->is_first_doubt(mma.site, address)) {
        const auto reader =
            diagnosis->by_this_accumulation ? std::optional(accumulator.accumulation.began) : std::nullopt;
        reporter_->report_unless_read(address, reader,
                                      make_finding(*view_, mma, mma.first_cta, subject, *std::move(diagnosis)));
      }
    }
  }

  /// Maps of integers are the usual way to move any type, so only the two 16-bit floats are held to each other.
  void compare_types(const Mma& mma, const Provenance& memory, const Reading& reading) {
    if (!reading.from_tensor() || memory.at(reading.halves[0]).origin != Origin::tensor) return;
    const Copy& copy = memory.copy_of(memory.at(reading.halves[0]));
    const std::string_view mapped = layout::data_type_name(copy.map().data_type);
    const layout::ElementType type = reading.operand.type;
    const bool differ = (type == layout::ElementType::f16 && mapped == "BFLOAT16") ||
                        (type == layout::ElementType::bf16 && mapped == "FLOAT16");
    if (!differ) return;
    reporter_->report(
        {.code = Code::type_mismatch,
         .level = Level::warning,
         .message = fmt::format("an MMA reads as {} a tile whose tensor map says {}", to_string(type), mapped),
         .locations = {view_->locate(mma.site, "this MMA reads it"), view_->locate(copy.event.site, "copied here")},
         .advice = {"a copy converts nothing, so one of the two is wrong: in an instruction descriptor, f16 is 0 and "
                    "bf16 is 1"}});
  }

  void judge_tile_of(const Mma& mma, uint32_t cta, const Subject& subject, Accumulator& accumulator) {
    if (!subject.reading().from_tensor() || subject.reading().is_plain) return;
    const MmaOperand& operand = subject.operand();
    // A gathered or padded tile would repeat the same fruitless search at every turn of its pipeline.
    const TileKey key{cta, operand.descriptor_bits, operand.major, operand.rows};
    if (!judged_tiles_.insert(key).second) return;
    const Shape shape = shape_of(subject.memory, operand);
    if (shape == Shape::gathered) return;

    const std::optional<Diagnosis> diagnosis = judge_tile(subject, shape);
    std::optional<Finding> finding;
    if (diagnosis) finding = make_finding(*view_, mma, cta, subject, *diagnosis);
    const std::optional<MmaOperand> flipped = repair_major(subject.memory, operand);
    if (flipped && subject.previous() == nullptr) {
      Finding if_confirmed = make_finding(*view_, mma, cta, subject, wrong_fields(subject, *flipped));
      if (!finding && Footprint(operand).repeated_address()) finding = if_confirmed;
      accumulator.suspected.push_back({cta, subject.side, operand, std::move(if_confirmed), std::move(finding)});
    } else if (finding && reporter_->report(*std::move(finding))) {
      accumulator.has_error = true;
      judged_tiles_.erase(key);
    }
  }

  void settle_major(Accumulator& accumulator, const Mma* next) {
    for (SuspectedMajor& suspect : accumulator.suspected) {
      const bool confirmed = next != nullptr && steps_suit_other_major(memories_[suspect.cta], suspect.operand,
                                                                       suspect.side == 0 ? next->a : next->b);
      if (!confirmed && !suspect.otherwise) continue;
      accumulator.has_error |= reporter_->report(confirmed ? suspect.if_confirmed : *suspect.otherwise);
      const MmaOperand& operand = suspect.operand;
      judged_tiles_.erase({suspect.cta, operand.descriptor_bits, operand.major, operand.rows});
    }
    accumulator.suspected.clear();
  }

  void restart(Accumulator& accumulator) {
    settle_major(accumulator, nullptr);
    accumulator.accumulation.began = ++now_;
    accumulator.accumulation.steps.clear();
    accumulator.has_error = false;
  }

  void record_reads(const Mma& mma, const Step& step, Accumulation& accumulation) {
    Provenance& memory = memories_[mma.first_cta];
    for (const uint32_t side : {0, 1}) {
      const Reading& reading = step.sides[side];
      if (reading.from_tensor()) {
        for (const uint32_t address : reading.halves)
          reporter_->note_read(machine::shared_address(mma.first_cta, address), accumulation.began);
      }
      const Reader reader = Subject{memory, accumulation, step, side}.reader();
      if (reading.is_plain) {
        for (const uint32_t address : reading.halves) memory.mark_read(address, reader);
      } else if (reading.operand.home == MmaOperand::Home::shared) {
        const Footprint footprint(reading.operand);
        for (const uint32_t address : footprint.addresses()) memory.mark_read(address, reader);
      }
    }
    std::vector<Step>& steps = accumulation.steps;
    if (steps.size() == 2 * kStepsRemembered) steps.erase(steps.begin(), steps.begin() + kStepsRemembered);
    steps.push_back(step);
  }

  void record_accumulator(const Mma& mma) {
    // Columns are tracked across all their lanes, and a smaller MMA leaves some lanes to other uses.
    const bool fills_lanes = mma.a.rows == layout::kTmemLanes && mma.disabled_lanes == decltype(mma.disabled_lanes){};
    const TmemColumn content{fills_lanes ? TmemColumn::Holds::accumulator : TmemColumn::Holds::unknown, mma.site, now_};
    for (uint32_t cta = mma.first_cta; cta < mma.first_cta + mma.cta_group; ++cta) {
      memories_[cta].record_tmem(mma.d.column, mma.d_columns, content);
    }
  }

  void note_other_read(machine::SharedAddress address) {
    memories_[machine::cta_of(address)].record_other_read(machine::offset_of(address));
  }

  using TileKey = std::tuple<uint32_t, uint64_t, layout::Major, uint32_t>;

  machine::ClusterView* view_ = nullptr;
  Time now_ = 0;
  std::vector<Provenance> memories_;  // by CTA; none for a kernel without MMAs
  std::map<std::pair<uint32_t, uint64_t>, Accumulator> accumulators_;
  std::set<TileKey> judged_tiles_;
  std::optional<Reporter> reporter_;
};

}  // namespace
}  // namespace b200sim::check::operands

namespace b200sim::check {

std::unique_ptr<machine::Observer> make_layout_check(const machine::Launch& launch) {
  return std::make_unique<operands::LayoutCheck>(launch);
}

}  // namespace b200sim::check
