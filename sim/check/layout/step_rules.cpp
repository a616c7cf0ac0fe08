#include <fmt/core.h>

#include <algorithm>

#include "sim/check/layout/diagnosis.hpp"
#include "sim/check/layout/repair.hpp"

namespace b200sim::check::operands {
namespace {

std::string k_range(const Subject& subject, const Reading& reading) {
  const int64_t first = reading.k[0] - first_k_of_batch(subject.memory, reading);
  const int64_t half = k_extent(reading.operand) / 2;
  const int64_t second = first + reading.k[1] - reading.k[0];
  if (second == first + half) return fmt::format("{}-{}", first, second + half - 1);
  return fmt::format("{}-{} and {}-{}", first, first + half - 1, second, second + half - 1);
}

std::string k_of_both(const Subject& subject, const Step& step) {
  return fmt::format("K {} of A's tile with K {} of B's", k_range(subject, step.sides[0]),
                     k_range(subject, step.sides[1]));
}

/// Whether an earlier step of this accumulation read what a shared address holds now.
bool already_added(const Subject& subject, uint32_t address) {
  const Time written = subject.memory.written_at(address);
  return std::ranges::any_of(subject.accumulation.steps, [&](const Step& step) {
    const Reading& earlier = step.sides[subject.side];
    return step.time > written && earlier.from_tensor() &&
           (earlier.halves[0] == address || earlier.halves[1] == address);
  });
}

int64_t k_gap(const Reading& reading) { return reading.k[1] - reading.k[0]; }

std::optional<MmaOperand> next_along_k(const Subject& subject, std::optional<uint32_t> batch) {
  const Reading& previous = *subject.previous();
  return moved_to(subject.memory, previous, {previous.mn, previous.k[0] + k_extent(previous.operand)}, batch);
}

/// The subject with the start of `moved`, for a diagnosis that is about the step alone.
Diagnosis wrong_step(const Subject& subject, const MmaOperand& moved) {
  MmaOperand wanted = subject.operand();
  wanted.descriptor.start = moved.descriptor.start;
  return wrong_fields(subject, wanted);
}

/// Within one MMA, the two halves of K are further apart in one operand than in the other.
std::optional<Diagnosis> halves_disagree(const Subject& subject) {
  const Reading& reading = subject.reading();
  if (!subject.other().from_tensor() || k_gap(reading) == k_gap(subject.other()) ||
      k_gap(reading) == k_extent(reading.operand) / 2 || is_gathered_along_k(subject.memory, reading)) {
    return std::nullopt;
  }
  const std::optional<MmaOperand> repaired = repair_strides(subject.memory, reading.operand);
  if (!repaired) return std::nullopt;
  Diagnosis diagnosis = wrong_fields(subject, *repaired);
  diagnosis.notes.push_back("this MMA pairs " + k_of_both(subject, subject.step));
  return diagnosis;
}

std::optional<Diagnosis> half_added_twice(const Subject& subject) {
  std::optional<Diagnosis> diagnosis;
  if (k_gap(subject.reading()) != k_extent(subject.operand()) / 2) {
    if (const auto repaired = repair_strides(subject.memory, subject.operand())) {
      diagnosis = wrong_fields(subject, *repaired);
    }
  } else if (const auto next = next_along_k(subject, subject.previous()->batch)) {
    if (next->descriptor.start != subject.operand().descriptor.start) diagnosis = wrong_step(subject, *next);
  }
  if (diagnosis) {
    diagnosis->notes.push_back(fmt::format("this MMA reads K {} of the tile, half of which an earlier one has added",
                                           k_range(subject, subject.reading())));
  }
  return diagnosis;
}

/// A's K and B's K may differ by any constant, but it cannot change while both stay in one stage of their tiles.
std::optional<Diagnosis> out_of_step(const Subject& subject) {
  const Reading& reading = subject.reading();
  const Reading& other = subject.other();
  const uint32_t side = subject.side;
  const auto lead = [side](const Step& step) { return step.sides[side].k[0] - step.sides[1 - side].k[0]; };
  const Step* last = nullptr;
  for (const Step& step : subject.accumulation.steps) {
    if (!reading.same_strip(step.sides[side]) || !other.same_strip(step.sides[1 - side])) continue;
    if (lead(step) == lead(subject.step)) return std::nullopt;
    last = &step;
  }
  if (last == nullptr || last->sides[side].batch != reading.batch || last->sides[1 - side].batch != other.batch ||
      already_added(subject, reading.halves[0]) ||
      already_added({subject.memory, subject.accumulation, subject.step, 1 - side}, other.halves[0]) ||
      is_gathered_along_k(subject.memory, reading) || is_gathered_along_k(subject.memory, other)) {
    return std::nullopt;
  }
  const int64_t tiles_lead = first_k_of_batch(subject.memory, reading) - first_k_of_batch(subject.memory, other);
  for (const int64_t right_lead : {tiles_lead, lead(*last)}) {
    const auto moved = moved_to(subject.memory, reading, {reading.mn, other.k[0] + right_lead}, reading.batch);
    if (!moved || right_lead == lead(subject.step)) continue;
    Diagnosis diagnosis = wrong_step(subject, *moved);
    diagnosis.code = Code::out_of_step;
    diagnosis.notes.push_back("the MMA before paired " + k_of_both(subject, *last));
    diagnosis.message = "A and B are out of step along K: this MMA pairs " + k_of_both(subject, subject.step);
    diagnosis.advice = {fmt::format("give every MMA the same K of both tiles; in this one, {} would start at {}",
                                    subject.name(), moved->descriptor.start)};
    return diagnosis;
  }
  return std::nullopt;
}

/// Steps may come in any order, so passing over part of a tile is a mistake only if nothing ever comes back for it.
std::optional<Diagnosis> left_unread(const Subject& subject, const std::optional<MmaOperand>& part, Code code,
                                     std::string_view what_it_does, bool by_this_accumulation = false) {
  if (!part || part->descriptor.start == subject.operand().descriptor.start) return std::nullopt;
  const uint32_t address = address_in(*part, 0, 0);
  const Provenance& memory = subject.memory;
  const bool was_read = by_this_accumulation ? already_added(subject, address) : memory.was_read(address);
  if (was_read || !memory.copy_of(memory.at(address)).in_bounds_at(address)) return std::nullopt;
  const Reading unread(memory, *part);
  if (is_gathered_along_k(memory, unread)) return std::nullopt;
  Diagnosis diagnosis = wrong_step(subject, *part);
  diagnosis.code = code;
  diagnosis.message = fmt::format("operand {} {}, and {} K {} of {} tile", subject.name(), what_it_does,
                                  by_this_accumulation ? "never adds" : "no MMA ever reads", k_range(subject, unread),
                                  unread.batch == subject.previous()->batch ? "its" : "its next");
  diagnosis.unless_read = address;
  diagnosis.by_this_accumulation = by_this_accumulation;
  return diagnosis;
}

bool in_another_copy(const Subject& subject, const MmaOperand& part) {
  return subject.memory.at(address_in(part, 0, 0)).copy != subject.memory.at(subject.previous()->halves[0]).copy;
}

/// Whether this accumulation has read only one K of the previous step's tile.
bool never_moved(const Subject& subject) {
  const Reading& previous = *subject.previous();
  return std::ranges::none_of(subject.accumulation.steps, [&](const Step& step) {
    const Reading& earlier = step.sides[subject.side];
    return earlier.same_strip(previous) && earlier.batch == previous.batch && earlier.k != previous.k;
  });
}

bool keeps_its_stride(const Subject& subject) {
  const std::vector<Step>& steps = subject.accumulation.steps;
  if (steps.size() < 2) return false;
  const uint32_t previous = subject.previous()->halves[0];
  return subject.reading().halves[0] - previous == previous - steps[steps.size() - 2].sides[subject.side].halves[0];
}

std::optional<Diagnosis> skips_ahead(const Subject& subject) {
  auto diagnosis = left_unread(subject, next_along_k(subject, subject.previous()->batch), Code::skipped_step,
                               "steps too far along K");
  // When both operands skip alike, the result is still a product, of fewer terms.
  if (diagnosis && !subject.other_follows()) diagnosis->level = Level::warning;
  return diagnosis;
}

std::optional<Diagnosis> reads_again(const Subject& subject) {
  const Reading& previous = *subject.previous();
  const bool other_moved_on = subject.other().from_tensor() && subject.other_follows();
  const auto next = next_along_k(subject, other_moved_on ? std::nullopt : std::optional(previous.batch));
  if (!next) return std::nullopt;
  // A kernel may use only the first part of a tile (a head dimension of 96, a ragged end), and use that part twice.

  const bool whole_copy_unused = in_another_copy(subject, *next) && (other_moved_on || next->major == layout::Major::k);
  const bool tmem_moved_on = subject.other().source == Reading::Source::tmem && subject.other_follows();
  if (!never_moved(subject) && !whole_copy_unused && !tmem_moved_on) return std::nullopt;
  return left_unread(subject, next, Code::stale_step, "repeats a K that this accumulator already has",
                     other_moved_on || tmem_moved_on);
}

std::optional<Diagnosis> leaves_its_tile(const Subject& subject) {
  const Reading& previous = *subject.previous();
  if (const auto next = next_along_k(subject, previous.batch)) {
    if (subject.reading().halves[0] >= subject.memory.end()) return wrong_step(subject, *next);
    const bool whole_copy_unused = next->major == layout::Major::k && in_another_copy(subject, *next);
    if (!never_moved(subject) && !whole_copy_unused) return std::nullopt;
    return left_unread(subject, next, Code::skipped_step, "leaves its tile early");
  }
  if (!subject.other_follows() && !keeps_its_stride(subject)) return std::nullopt;
  return started_late(subject);
}

}  // namespace

std::optional<Diagnosis> started_late(const Subject& subject) {
  const Reading& previous = *subject.previous();
  const Position beginning{previous.mn, first_k_of_batch(subject.memory, previous)};
  auto diagnosis = left_unread(subject, moved_to(subject.memory, previous, beginning, previous.batch),
                               Code::wrong_start, "runs off the end of its tile");
  if (diagnosis) {
    diagnosis->notes.clear();
    diagnosis->advice = {fmt::format("start the first MMA at shared address {}", diagnosis->wanted->descriptor.start)};
  }
  return diagnosis;
}

std::optional<Diagnosis> judge_steps(const Subject& subject) {
  const Reading& reading = subject.reading();
  if (reading.from_tensor()) {
    if (auto diagnosis = halves_disagree(subject)) return diagnosis;
  }
  const Reading* previous = subject.previous();
  if (previous == nullptr || !previous->from_tensor() || previous->operand.major != reading.operand.major ||
      reading.operand.home != MmaOperand::Home::shared) {
    return std::nullopt;
  }
  if (!reading.same_strip(*previous)) return leaves_its_tile(subject);

  const int added = already_added(subject, reading.halves[0]) + already_added(subject, reading.halves[1]);
  if (added != 0) {
    const bool repeats_a_step = added == 2 && std::ranges::any_of(subject.accumulation.steps, [&](const Step& step) {
                                  return step.sides[subject.side].halves == reading.halves;
                                });
    return repeats_a_step ? reads_again(subject) : half_added_twice(subject);
  }
  if (reading.follows(*previous)) return std::nullopt;
  if (auto diagnosis = out_of_step(subject)) return diagnosis;
  if (reading.batch == previous->batch && reading.k[0] > previous->k[0]) return skips_ahead(subject);
  return std::nullopt;
}

}  // namespace b200sim::check::operands
