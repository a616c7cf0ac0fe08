#include "sim/check/operands/lints.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace b200sim::check::operands {
namespace {

UnreadPart beginning_of(const MmaOperand& part) { return {address_in(part, 0, 0)}; }

std::optional<Lint> skips(const CurrentOperand& current, const std::optional<MmaOperand>& part,
                          std::string_view what_it_does) {
  if (!part || current.memory.was_read(address_in(*part, 0, 0)) || !current.passes_over(*part)) return std::nullopt;
  return Lint{part_left_out(current, *part, Code::skipped_step, what_it_does), beginning_of(*part)};
}

bool keeps_its_stride(const CurrentOperand& current) {
  const std::vector<MmaStep>& steps = current.accumulation.steps;
  if (steps.size() < 2) return false;
  const uint32_t previous = current.previous()->halves[0];
  return current.located().halves[0] - previous == previous - steps[steps.size() - 2].sides[current.side].halves[0];
}

std::optional<Lint> leaves_its_tile(const CurrentOperand& current) {
  if (const auto next = current.next_in_stage()) {
    // The end of a box may go unused. A whole box, or all but one step, is less likely to.
    const bool leaves_a_box = next->major == layout::Major::k && !current.is_in_previous_copy(*next);
    const bool leaves_memory = current.located().halves[0] >= current.memory.end();
    if (!current.has_never_moved() && !leaves_a_box && !leaves_memory) return std::nullopt;
    return skips(current, next, "leaves its tile early");
  }
  if (!current.other().follows() && !keeps_its_stride(current)) return std::nullopt;
  const std::optional<MmaOperand> beginning = unread_beginning(current);
  if (!beginning) return std::nullopt;
  return Lint{started_late(current, *beginning), beginning_of(*beginning)};
}

/// B goes back to an earlier K while an A in tensor memory moves on.
std::optional<Lint> goes_back(const CurrentOperand& current) {
  const CurrentOperand other = current.other();
  if (other.located().source != LocatedOperand::Source::tmem || !other.follows()) return std::nullopt;
  const std::optional<MmaOperand> next = current.next_in_stage();
  if (!next || current.already_added(address_in(*next, 0, 0)) || !current.passes_over(*next)) return std::nullopt;
  return Lint{repeated_k(current, *next),
              UnreadPart{.address = address_in(*next, 0, 0), .if_read = UnreadPart::IfRead::dismiss_if_added}};
}

std::optional<Lint> lint_copied(const CurrentOperand& current) {
  const LocatedOperand& located = current.located();
  const LocatedOperand& previous = *current.previous();
  if (current.follows() || current.memory.at(located.halves[0]).origin == Origin::patch) return std::nullopt;
  if (!located.same_mn(previous)) return leaves_its_tile(current);
  if (current.repeats_a_step()) return goes_back(current);
  if (located.stage != previous.stage || located.k[0] <= previous.k[0]) return std::nullopt;
  return skips(current, current.next_in_stage(), "steps too far along K");
}

std::optional<Lint> lint_tmem(const CurrentOperand& current) {
  if (!current.previous_is_from(LocatedOperand::Source::tmem) || !current.other().follows()) return std::nullopt;
  const Provenance& memory = current.memory;
  const uint32_t first = current.operand().tmem.column;
  const Time stored = memory.tmem(first).time;
  if (first == current.previous()->halves[0]) {
    // One small A, of ones for instance, may serve every step.
    const bool is_part_of_more = memory.tmem(first).holds == ColumnOrigin::Holds::stored &&
                                 memory.stored_columns_near(first)->contains(first + current.operand().tmem_columns());
    if (!is_part_of_more || stored > current.accumulation.steps.back().time) return std::nullopt;
    return Lint{with_tmem_step_advice(
        current, Code::stale_step,
        fmt::format("operand A stays at TMEM column {}, which so meets two different K of B", first))};
  }
  const LocatedOperand& b = current.other().located();
  const bool has_met_another_k = std::ranges::any_of(current.accumulation.steps, [&](const MmaStep& step) {
    const auto& [earlier_a, earlier_b] = step.sides;
    return earlier_a.source == LocatedOperand::Source::tmem && earlier_a.halves[0] == first && stored < step.time &&
           earlier_b.same_mn(b) && earlier_b.stage == b.stage && earlier_b.k != b.k;
  });
  if (!has_met_another_k) return std::nullopt;
  return Lint{with_tmem_step_advice(
      current, Code::stale_step,
      fmt::format("operand A comes back to TMEM column {}, which so meets two different K of B", first))};
}

/// The stores that adjoin the previous step's are taken to be its tile.
std::optional<Lint> leaves_stores_unread(const CurrentOperand& current, Code code, std::string_view what_it_does) {
  if (!current.other().follows() || !current.previous_is_intact()) return std::nullopt;
  const Range tile = current.memory.stored_chunks_around(current.previous()->halves[0]);
  for (uint32_t address = tile.begin; address < tile.end; address += kChunkBytes) {
    if (current.memory.was_read(address)) continue;
    return Lint{{.code = code,
                 .message = fmt::format("operand {} {}, and no MMA ever reads part of what the threads stored",
                                        current.name(), what_it_does),
                 .notes = {fmt::format("the MMA before started at shared address {}; the first unread one is {}",
                                       current.previous()->operand.descriptor.start, address)},
                 .advice = {"check the first start and the step against the addresses that the threads store to"}},
                UnreadPart{address}};
  }
  return std::nullopt;
}

std::optional<Lint> lint_first_stored(const CurrentOperand& current) {
  const std::optional<uint32_t> repeated = ChunkGrid(current.operand()).repeated_address();
  if (!repeated) return std::nullopt;
  // A small tile may be broadcast. It is suspect if the threads stored enough for the whole operand.
  Explanation explanation = overlap_within_mma(current, *repeated);
  return explanation.wanted ? std::optional(Lint{std::move(explanation)}) : std::nullopt;
}

/// Part of a stored operand may have been stored elsewhere, as by another CTA, and copied in.
bool may_continue_stores(const Chunk& chunk) {
  return chunk.origin != Origin::unknown && chunk.origin != Origin::tensor;
}

std::optional<Lint> lint_stored(const CurrentOperand& current) {
  const LocatedOperand& located = current.located();
  if (located.source == LocatedOperand::Source::threads) {
    if (current.previous() == nullptr) return lint_first_stored(current);
    if (const auto shared = current.chunk_shared_with_earlier_step())
      return Lint{overlap_between_mmas(current, *shared)};
  }
  if (!current.previous_is_from(LocatedOperand::Source::threads)) return std::nullopt;
  if (located.source != LocatedOperand::Source::threads) {
    if (may_continue_stores(current.memory.at(located.halves[0]))) return std::nullopt;
    return leaves_stores_unread(current, Code::wrong_step, "runs off its tile");
  }
  if (located.halves == current.previous()->halves) {
    return leaves_stores_unread(current, Code::stale_step, "stays where it was while the other moves along K");
  }
  const ChunkGrid grid(located.operand);
  const bool strays = std::ranges::any_of(
      grid.addresses(), [&](uint32_t address) { return !may_continue_stores(current.memory.at(address)); });
  return strays ? leaves_stores_unread(current, Code::wrong_start, "runs off its tile") : std::nullopt;
}

}  // namespace

std::optional<Lint> lint_steps(const CurrentOperand& current) {
  if (current.operand().home == MmaOperand::Home::registers) return std::nullopt;
  if (current.operand().home == MmaOperand::Home::tmem) return lint_tmem(current);
  if (auto lint = lint_stored(current)) return lint;
  return current.continues_from_tile() ? lint_copied(current) : std::nullopt;
}

bool types_differ(const MmaOperand& operand, const TensorCopy& copy) {
  const std::string_view mapped = layout::data_type_name(copy.map().data_type);
  return (operand.type == layout::ElementType::f16 && mapped == "BFLOAT16") ||
         (operand.type == layout::ElementType::bf16 && mapped == "FLOAT16");
}

}  // namespace b200sim::check::operands
