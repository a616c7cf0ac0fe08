// Threads may store an operand's elements in any order, so nothing says which element is where. What can be proved is
// that a place is read twice, that it holds something else, or that stored data is never read.
#include <fmt/core.h>

#include <algorithm>

#include "sim/check/layout/diagnosis.hpp"
#include "sim/check/layout/repair.hpp"

namespace b200sim::check::operands {
namespace {

using Source = Reading::Source;
using Holds = TmemColumn::Holds;

constexpr uint32_t kColumnsPerMma = layout::kMmaKBytes / 4;

struct ColumnRun {
  uint32_t first = 0;
  uint32_t last = 0;
};

/// The columns around the nearest stored one that the same line of source stored.
std::optional<ColumnRun> stored_run_near(const Provenance& memory, uint32_t column) {
  for (uint32_t distance = 0; distance < layout::kTmemColumns; ++distance) {
    for (const uint32_t found : {column - distance, column + distance}) {
      if (found >= layout::kTmemColumns || memory.tmem(found).holds != Holds::stored) continue;
      const auto belongs = [&](uint32_t other) {
        return other < layout::kTmemColumns && memory.tmem(other).holds == Holds::stored &&
               same_source_line(memory.tmem(other).site, memory.tmem(found).site);
      };
      ColumnRun run{found, found};
      while (belongs(run.first - 1)) --run.first;
      while (belongs(run.last + 1)) ++run.last;
      return run;
    }
  }
  return std::nullopt;
}

std::string tmem_step_advice(const Subject& subject) {
  return fmt::format("move A's address by {} columns for each MMA: a column packs {} elements along K", kColumnsPerMma,
                     4 / layout::element_bytes(subject.operand().type));
}

std::optional<Diagnosis> reads_an_accumulator(const Subject& subject) {
  const uint32_t first = subject.operand().tmem.column;
  if (layout::element_bytes(subject.operand().type) == 4) return std::nullopt;
  for (uint32_t column = first; column < first + kColumnsPerMma; ++column) {
    if (subject.memory.tmem(column).holds != Holds::accumulator) continue;
    Diagnosis diagnosis{Code::accumulator_as_operand,
                        fmt::format("operand A takes TMEM column {} for packed {}, but it holds an MMA's accumulator",
                                    column, to_string(subject.operand().type))};
    const auto run = stored_run_near(subject.memory, first);
    if (run)
      diagnosis.notes = {fmt::format("the nearest columns that threads stored are {}-{}", run->first, run->last)};
    const Reading* previous = subject.previous();
    if (previous != nullptr && previous->source == Source::tmem && first > previous->halves[0] &&
        !subject.reading().follows(*previous)) {
      diagnosis.notes.push_back(fmt::format("the MMA before read from column {}", previous->halves[0]));
      diagnosis.advice = {tmem_step_advice(subject)};
    } else {
      diagnosis.advice = {"make A's first column the one that tcgen05.st began at, and wait for that store"};
    }
    return diagnosis;
  }
  return std::nullopt;
}

/// An earlier step read these very columns against another K of the same tile of B.
std::optional<Diagnosis> returns_to_added_columns(const Subject& subject) {
  const uint32_t first = subject.operand().tmem.column;
  const bool was_added = std::ranges::any_of(subject.accumulation.steps, [&](const Step& step) {
    const auto& [a, b] = step.sides;
    return a.source == Source::tmem && a.halves[0] == first && subject.memory.tmem(first).time < step.time &&
           b.same_strip(subject.other()) && b.batch == subject.other().batch && b.k != subject.other().k;
  });
  if (!was_added) return std::nullopt;
  return Diagnosis{
      .code = Code::stale_step,
      .message = fmt::format("operand A comes back to TMEM column {}, which so meets two different K of B", first),
      .advice = {tmem_step_advice(subject)}};
}

std::optional<Diagnosis> judge_tmem(const Subject& subject) {
  if (auto diagnosis = reads_an_accumulator(subject)) return diagnosis;
  const Reading* previous = subject.previous();
  if (previous == nullptr || previous->source != Source::tmem || !subject.other_follows()) return std::nullopt;
  const uint32_t first = subject.operand().tmem.column;
  const uint32_t before = previous->halves[0];
  const uint32_t shared_column = std::max(first, before);
  const TmemColumn& column = subject.memory.tmem(shared_column);
  if (shared_column >= std::min(first, before) + kColumnsPerMma) return returns_to_added_columns(subject);
  if (column.holds != Holds::stored || column.time > subject.accumulation.steps.back().time) {
    return std::nullopt;
  }
  // One small A, of ones for instance, may serve every step.
  if (first == before && stored_run_near(subject.memory, first)->last < first + kColumnsPerMma) return std::nullopt;
  return Diagnosis{.code = first == before ? Code::stale_step : Code::wrong_step,
                   .message = fmt::format("operand A moves by {} TMEM columns between MMAs, so column {} meets two "
                                          "different K of B",
                                          int64_t{first} - before, shared_column),
                   .advice = {tmem_step_advice(subject)}};
}

/// The starts at which this accumulation has read data that is still there.
std::vector<uint32_t> starts_so_far(const Subject& subject) {
  std::vector<uint32_t> starts = {subject.operand().descriptor.start};
  for (const Step& step : subject.accumulation.steps) {
    const Reading& earlier = step.sides[subject.side];
    const uint32_t start = earlier.operand.descriptor.start;
    if (earlier.source == Source::threads && subject.memory.written_at(earlier.halves[0]) < step.time &&
        std::ranges::count(starts, start) == 0) {
      starts.push_back(start);
    }
  }
  return starts;
}

std::optional<Diagnosis> overlaps_itself(const Subject& subject, uint32_t address) {
  const layout::SmemDescriptor& given = subject.operand().descriptor;
  const auto repaired = repair_stored_strides(subject.memory, subject.operand(), starts_so_far(subject));
  if (!repaired) return std::nullopt;
  Diagnosis diagnosis = wrong_fields(subject, *repaired);
  diagnosis.notes.push_back(fmt::format("as it stands, shared address {} is read as two different elements", address));
  // A stride of 0 is also how one broadcasts.
  const bool broadcasts = (given.lbo == 0 && repaired->descriptor.lbo != 0) || given.sbo == 0;
  if (broadcasts) diagnosis.level = Level::warning;
  return diagnosis;
}

Diagnosis overlaps_earlier_step(const Subject& subject, const Footprint& footprint, uint32_t address) {
  const auto [lowest, highest] = std::ranges::minmax(footprint.addresses());
  const uint32_t bytes = footprint.addresses().size() * kChunkBytes;
  MmaOperand after_previous = subject.operand();
  after_previous.descriptor.start = subject.previous()->operand.descriptor.start + bytes;
  const bool is_dense = highest - lowest < bytes && after_previous.descriptor != subject.operand().descriptor;
  const auto repaired = is_dense && subject.memory.at(after_previous.descriptor.start).origin == Origin::threads
                            ? after_previous
                            : repair_stored_strides(subject.memory, subject.operand(), starts_so_far(subject));
  Diagnosis diagnosis{.code = Code::overlapping_steps,
                      .message = fmt::format("operand {} overlaps what an earlier MMA has added", subject.name()),
                      .advice = {"check LBO, SBO and the step against the addresses that the threads store to"}};
  if (repaired) diagnosis = wrong_fields(subject, *repaired);
  diagnosis.notes.push_back(
      fmt::format("as it stands, two MMAs read shared address {} as different elements", address));
  // A window that slides by whole rows is a convolution.
  const uint32_t moved = subject.operand().descriptor.start - subject.previous()->operand.descriptor.start;
  if (!repaired || moved % layout::pattern_bytes(subject.operand().descriptor.swizzle) != 0) {
    diagnosis.level = Level::warning;
  }
  return diagnosis;
}

/// The operand has stopped moving through its tile, or has left it, and part of the tile is yet to be read.
std::optional<Diagnosis> leaves_stores_unread(const Subject& subject, Code code, std::string_view what_it_does) {
  const Provenance& memory = subject.memory;
  const uint32_t before = subject.previous()->halves[0];
  if (!subject.other_follows() || memory.written_at(before) > subject.accumulation.steps.back().time)
    return std::nullopt;
  const machine::Site& site = memory.store_at(before).site;
  for (uint32_t address = 0; address < memory.end(); address += kChunkBytes) {
    const Chunk& chunk = memory.at(address);
    if (chunk.origin != Origin::threads || chunk.read || !same_source_line(memory.store_at(address).site, site))
      continue;
    return Diagnosis{.code = code,
                     .message = fmt::format("operand {} {}, and no MMA ever reads part of what the threads stored",
                                            subject.name(), what_it_does),
                     .notes = {fmt::format("the MMA before started at shared address {}; the first unread one is {}",
                                           subject.previous()->operand.descriptor.start, address)},
                     .advice = {"check the first start and the step against the addresses that the threads store to"},
                     .unless_read = address};
  }
  return std::nullopt;
}

std::optional<Diagnosis> judge_shared(const Subject& subject) {
  const Provenance& memory = subject.memory;
  const layout::SmemDescriptor& descriptor = subject.operand().descriptor;
  const Footprint footprint(subject.operand());
  if (subject.previous() == nullptr) {
    if (const auto repeated = footprint.repeated_address()) return overlaps_itself(subject, *repeated);
    const uint32_t pattern = layout::pattern_bytes(descriptor.swizzle);
    if (descriptor.start % pattern < 128 || descriptor.base_offset != 0) return std::nullopt;
    return Diagnosis{.code = Code::misaligned_tile,
                     .message = fmt::format("operand {}'s tile begins {} bytes past a multiple of {}, where the {} "
                                            "swizzle's pattern begins",
                                            subject.name(), descriptor.start % pattern / 128 * 128, pattern,
                                            to_string(descriptor.swizzle)),
                     .notes = {"the MMA swizzles by absolute address; threads that swizzle by row number disagree"},
                     .advice = {fmt::format("align the tile to {} bytes", pattern)},
                     .level = Level::warning};
  }
  std::optional<uint32_t> added;
  bool strays = false;
  for (const uint32_t address : footprint.addresses()) {
    if (memory.at(address).origin != Origin::threads) {
      strays = true;
    } else if (!added && memory.store_at(address).latest_reader == subject.reader()) {
      added = address;
    }
  }
  if (!added && strays && subject.previous()->source == Source::threads) {
    return leaves_stores_unread(subject, Code::wrong_start, "runs off its tile");
  }
  if (!added) return std::nullopt;
  const bool same_place = std::ranges::any_of(subject.accumulation.steps, [&](const Step& step) {
    return step.sides[subject.side].operand.descriptor == descriptor;
  });
  if (!same_place) return overlaps_earlier_step(subject, footprint, *added);
  if (subject.previous()->halves != subject.reading().halves) return std::nullopt;
  auto diagnosis = leaves_stores_unread(subject, Code::stale_step, "stays where it was while the other moves along K");
  // Row sums take a B of ones, which may be larger than it need be.
  if (diagnosis && subject.side == 1) diagnosis->level = Level::warning;
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> judge_stored(const Subject& subject) {
  const Source source = subject.reading().source;
  if (source == Source::tmem) return judge_tmem(subject);
  if (source == Source::threads) return judge_shared(subject);
  const Reading* previous = subject.previous();
  if (previous == nullptr || previous->source != Source::threads) return std::nullopt;
  return leaves_stores_unread(subject, Code::wrong_step, "runs off its tile");
}

}  // namespace b200sim::check::operands
