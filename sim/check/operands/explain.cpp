#include "sim/check/operands/explain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/check/operands/repair.hpp"

namespace b200sim::check::operands {
namespace {

/// "16-31": the operand's K, counted from the beginning of its tile.
std::string k_in_tile(const Provenance& memory, const LocatedOperand& located) {
  const int64_t scale = located.operand.is_packed ? 2 : 1;
  const int64_t first = (located.k[0] - first_k_of_tile(memory, located)) * scale;
  const int64_t second = first + located.k_between_halves() * scale;
  const int64_t half = located.operand.k() / 2;
  if (second == first + half) return fmt::format("{}-{}", first, second + half - 1);
  return fmt::format("{}-{} and {}-{}", first, first + half - 1, second, second + half - 1);
}

std::string k_of_both(const Provenance& memory, const MmaStep& step) {
  return fmt::format("K {} of A's tile with K {} of B's", k_in_tile(memory, step.sides[0]),
                     k_in_tile(memory, step.sides[1]));
}

/// For a fault that is about the step alone.
Explanation wrong_step(const CurrentOperand& current, const MmaOperand& moved) {
  MmaOperand wanted = current.operand();
  wanted.descriptor.start = moved.descriptor.start;
  return wrong_fields(current, wanted);
}

/// For when no one change would fix the operand. The evidence still shows the first element that is out of place.
Explanation without_repair(const CurrentOperand& current, std::string_view what_it_does) {
  const LocatedOperand* previous = current.previous();
  const bool blames_step =
      previous != nullptr && previous->operand.home == MmaOperand::Home::shared && current.only_start_has_changed();
  return {.code = blames_step ? Code::wrong_step : Code::wrong_strides,
          .message = fmt::format("operand {} {}", current.name(), what_it_does),
          .advice = {fmt::format("compare the {} with those that `b200sim layout` gives for this tile",
                                 blames_step ? "descriptors of the steps" : "descriptor's fields")}};
}

Explanation with_repaired_strides(const CurrentOperand& current, std::string_view what_it_does) {
  const std::optional<MmaOperand> repaired = repair_strides(current.memory, current.operand());
  return repaired ? wrong_fields(current, *repaired) : without_repair(current, what_it_does);
}

Explanation not_a_matrix(const CurrentOperand& current, const Violation& violation) {
  // An operand that has run off the threads' tile is not to be fitted to the copy that it strayed into.
  if (current.previous_is_from(LocatedOperand::Source::threads) && current.only_start_has_changed()) {
    return {
        .code = Code::wrong_step,
        .message = fmt::format("operand {} runs off the tile that threads stored, into a copied one", current.name()),
        .advice = {"check the first start and the step against the addresses that the threads store to"}};
  }
  if (auto explanation = explain_shape(current)) return *std::move(explanation);
  return without_repair(current, violation.kind == Violation::Kind::scrambled
                                     ? "is not a matrix of its tile"
                                     : "runs off its tile, and leaves part of it out");
}

Explanation accumulator_as_operand(const CurrentOperand& current, uint32_t column) {
  Explanation explanation = with_tmem_step_advice(
      current, Code::accumulator_as_operand,
      fmt::format("operand A takes TMEM column {} for packed {}, but it holds an MMA's accumulator", column,
                  to_string(current.operand().type)));
  const uint32_t first = current.operand().tmem.column;
  if (const auto run = current.memory.stored_columns_near(first)) {
    explanation.notes = {fmt::format("the nearest columns that threads stored are {}-{}", run->begin, run->end - 1)};
  }
  if (current.previous_is_from(LocatedOperand::Source::tmem) && first > current.previous()->halves[0] &&
      !current.follows()) {
    explanation.notes.push_back(fmt::format("the MMA before read from column {}", current.previous()->halves[0]));
  } else {
    explanation.advice = {"make A's first column the one that tcgen05.st began at, and wait for that store"};
  }
  return explanation;
}

Explanation halves_paired_wrongly(const CurrentOperand& current) {
  Explanation explanation = with_repaired_strides(current, "takes the two halves of its K from different steps");
  explanation.notes.push_back("this MMA pairs " + k_of_both(current.memory, current.step));
  return explanation;
}

Explanation steps_paired_wrongly(const CurrentOperand& current, const MmaStep& earlier) {
  const Provenance& memory = current.memory;
  const LocatedOperand& own = current.located();
  const LocatedOperand& other = current.other().located();
  const int64_t tiles_lead = first_k_of_tile(memory, own) - first_k_of_tile(memory, other);
  const int64_t earlier_lead = earlier.sides[current.side].k[0] - earlier.sides[1 - current.side].k[0];
  Explanation explanation;
  std::string advice = "give every MMA the same K of both tiles";
  for (const int64_t lead : {tiles_lead, earlier_lead}) {
    const auto moved = moved_to(memory, own, {own.mn, other.k[0] + lead}, own.stage);
    if (!moved || other.k[0] + lead == own.k[0]) continue;
    explanation = wrong_step(current, *moved);
    advice += fmt::format("; in this one, {} would start at {}", current.name(), moved->descriptor.start);
    break;
  }
  explanation.code = Code::out_of_step;
  explanation.message = "A and B are out of step along K: this MMA pairs " + k_of_both(memory, current.step);
  explanation.notes.push_back("the MMA before paired " + k_of_both(memory, earlier));
  explanation.advice = {advice};
  return explanation;
}

Explanation half_added_twice(const CurrentOperand& current) {
  constexpr std::string_view kWhatItDoes = "overlaps what an earlier MMA has added";
  const std::optional<MmaOperand> next = current.next_in_stage();
  Explanation explanation;
  if (!current.located().has_consecutive_halves()) {
    explanation = with_repaired_strides(current, kWhatItDoes);
  } else if (next && next->descriptor.start != current.operand().descriptor.start) {
    explanation = wrong_step(current, *next);
  } else {
    explanation = without_repair(current, kWhatItDoes);
  }
  explanation.notes.push_back(fmt::format("this MMA reads K {} of the tile, half of which an earlier one has added",
                                          k_in_tile(current.memory, current.located())));
  return explanation;
}

}  // namespace

Explanation explain(const CurrentOperand& current, const Violation& violation) {
  using Kind = Violation::Kind;
  switch (violation.kind) {
    case Kind::scrambled:
    case Kind::overhangs_tile: return not_a_matrix(current, violation);
    case Kind::overlaps_itself: return overlap_within_mma(current, violation.place);
    case Kind::holds_accumulator: return accumulator_as_operand(current, violation.place);
    case Kind::halves_differ: return halves_paired_wrongly(current);
    case Kind::out_of_step: return steps_paired_wrongly(current, *violation.earlier);
    case Kind::repeats_k: return repeated_k(current, *violation.next);
    case Kind::repeats_half: return half_added_twice(current);
    case Kind::overlaps_step: return overlap_between_mmas(current, violation.place);
    case Kind::overlaps_tmem_step: break;
  }
  const int64_t moved = int64_t{current.located().halves[0]} - current.previous()->halves[0];
  return with_tmem_step_advice(
      current, Code::wrong_step,
      fmt::format("operand A moves by {} TMEM columns between MMAs, so column {} meets two different K of B", moved,
                  violation.place));
}

Explanation part_left_out(const CurrentOperand& current, const MmaOperand& part, Code code,
                          std::string_view what_it_does, std::string_view omission) {
  const LocatedOperand unread(current.memory, part);
  Explanation explanation = wrong_step(current, part);
  explanation.code = code;
  explanation.message =
      fmt::format("operand {} {}, and {} K {} of {} tile", current.name(), what_it_does, omission,
                  k_in_tile(current.memory, unread), unread.stage == current.previous()->stage ? "its" : "its next");
  return explanation;
}

Explanation repeated_k(const CurrentOperand& current, const MmaOperand& next) {
  return part_left_out(current, next, Code::stale_step, "repeats a K that this accumulator already has", "never adds");
}

std::optional<MmaOperand> unread_beginning(const CurrentOperand& current) {
  const LocatedOperand& previous = *current.previous();
  const Position first{previous.mn, first_k_of_tile(current.memory, previous)};
  const auto beginning = moved_to(current.memory, previous, first, previous.stage);
  const bool is_unread =
      beginning && current.passes_over(*beginning) && !current.memory.was_read(address_in(*beginning, 0, 0));
  return is_unread ? beginning : std::nullopt;
}

Explanation started_late(const CurrentOperand& current, const MmaOperand& beginning) {
  Explanation explanation = part_left_out(current, beginning, Code::wrong_start, "runs off the end of its tile");
  explanation.notes.clear();
  explanation.advice = {fmt::format("start the first MMA at shared address {}", beginning.descriptor.start)};
  return explanation;
}

Explanation overlap_within_mma(const CurrentOperand& current, uint32_t address) {
  Explanation explanation{.code = Code::wrong_strides,
                          .message = fmt::format("operand {}'s atoms overlap", current.name()),
                          .advice = {"check LBO and SBO against the addresses that the threads store to"}};
  if (const auto repaired = repair_stored_strides(current.memory, current.operand(), current.starts_in_stores())) {
    explanation = wrong_fields(current, *repaired);
  }
  explanation.notes.push_back(
      fmt::format("as it stands, shared address {} is read as two different elements", address));
  return explanation;
}

Explanation overlap_between_mmas(const CurrentOperand& current, uint32_t address) {
  const ChunkGrid grid(current.operand());
  const auto [lowest, highest] = std::ranges::minmax(grid.addresses());
  const uint32_t bytes = grid.addresses().size() * kChunkBytes;
  MmaOperand after_previous = current.operand();
  after_previous.descriptor.start = current.previous()->operand.descriptor.start + bytes;
  // An operand with no gaps has the right strides, so its step is to blame.
  const bool blames_step = highest - lowest < bytes && after_previous.descriptor != current.operand().descriptor &&
                           current.memory.at(after_previous.descriptor.start).origin == Origin::threads;
  const auto repaired = blames_step
                            ? after_previous
                            : repair_stored_strides(current.memory, current.operand(), current.starts_in_stores());
  Explanation explanation{.code = Code::overlapping_steps,
                          .message = fmt::format("operand {} overlaps what an earlier MMA has added", current.name()),
                          .advice = {"check LBO, SBO and the step against the addresses that the threads store to"}};
  if (repaired) explanation = wrong_fields(current, *repaired);
  explanation.notes.push_back(
      fmt::format("as it stands, two MMAs read shared address {} as different elements", address));
  return explanation;
}

Explanation with_tmem_step_advice(const CurrentOperand& current, Code code, std::string message) {
  const MmaOperand& operand = current.operand();
  return {.code = code,
          .message = std::move(message),
          .advice = {fmt::format("move A's address by {} columns for each MMA: a column packs {} elements along K",
                                 operand.tmem_columns(), operand.k() / operand.tmem_columns())}};
}

}  // namespace b200sim::check::operands
