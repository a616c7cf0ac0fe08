// The part of explain.hpp that compares one descriptor with the one that was needed.
#include <fmt/core.h>

#include <algorithm>

#include "sim/check/operands/explain.hpp"
#include "sim/check/operands/repair.hpp"
#include "sim/layout/tile_verdict.hpp"

namespace b200sim::check::operands {
namespace {

using layout::Swizzle;

std::string swizzle_phrase(Swizzle swizzle) {
  return swizzle == Swizzle::none ? "no swizzle" : fmt::format("the {} swizzle", to_string(swizzle));
}

void advise_stride(Explanation& explanation, const char* field, uint32_t given, uint32_t wanted,
                   uint32_t element_bytes) {
  if (given == wanted) return;
  explanation.advice.push_back(fmt::format("set {} to {} bytes (field value {})", field, wanted, wanted / kChunkBytes));
  const std::string slip = layout::likely_slip(given, wanted, element_bytes);
  if (!slip.empty()) explanation.notes.push_back(fmt::format("{} is {}: {}", field, given, slip));
}

Explanation wrong_strides(const CurrentOperand& current, const layout::SmemDescriptor& wanted) {
  const layout::SmemDescriptor& given = current.operand().descriptor;
  const char name = current.name();
  if (given.lbo == wanted.sbo && given.sbo == wanted.lbo) {
    return {Code::swapped_strides, fmt::format("operand {}'s LBO and SBO are swapped: its tile needs LBO {} and SBO {}",
                                               name, wanted.lbo, wanted.sbo)};
  }
  if (given.lbo == wanted.lbo) {
    return {Code::wrong_sbo,
            fmt::format("operand {}'s SBO is {} bytes, but its tile needs {}", name, given.sbo, wanted.sbo)};
  }
  if (given.sbo == wanted.sbo) {
    return {Code::wrong_lbo,
            fmt::format("operand {}'s LBO is {} bytes, but its tile needs {}", name, given.lbo, wanted.lbo)};
  }
  return {Code::wrong_strides, fmt::format("operand {}'s LBO and SBO are {} and {} bytes, but its tile needs {} and {}",
                                           name, given.lbo, given.sbo, wanted.lbo, wanted.sbo)};
}

Explanation wrong_swizzle(const CurrentOperand& current, Swizzle copied) {
  return {Code::swizzle_mismatch,
          fmt::format("operand {} is read with {}, but {} {}", current.name(),
                      swizzle_phrase(current.operand().descriptor.swizzle),
                      current.located().from_tensor() ? "was copied with" : "its strides are those for",
                      swizzle_phrase(copied))};
}

Explanation wrong_start(const CurrentOperand& current, uint32_t wanted) {
  const uint32_t given = current.operand().descriptor.start;
  const LocatedOperand* previous = current.previous();
  if (previous == nullptr || previous->operand.home != MmaOperand::Home::shared) {
    return {.code = Code::wrong_start,
            .message = fmt::format("operand {} starts {} bytes into its tile, and runs off it", current.name(),
                                   given - wanted),
            .advice = {fmt::format("start the descriptor at shared address {}, not {}", wanted, given)}};
  }
  const int64_t from = previous->operand.descriptor.start;
  Explanation explanation{
      .code = Code::wrong_step,
      .message = fmt::format("operand {}'s start moves by {} bytes between MMAs, but its tile needs {}", current.name(),
                             given - from, wanted - from),
      .advice = {fmt::format("move start by {} bytes here (add {} to the descriptor), from {} to {}", wanted - from,
                             (wanted - from) / kChunkBytes, from, wanted)}};
  if (std::min(given, wanted) > previous->operand.descriptor.start) {
    const std::string slip =
        layout::likely_slip(given - from, wanted - from, layout::element_bytes(current.operand().type));
    if (!slip.empty()) explanation.notes.push_back(fmt::format("the step is {}: {}", given - from, slip));
  }
  return explanation;
}

/// The cases in which no descriptor could read what the copy laid down.
std::optional<Explanation> unreadable_box(const CurrentOperand& current) {
  const TensorCopy& copy = current.memory.copy_at(current.located().halves[0]);
  const Swizzle copied = copy.map().swizzle;
  const Swizzle read = current.operand().descriptor.swizzle;
  const uint32_t element_bits = copy.footprint().shared_bits();
  Explanation explanation;
  if (copied != read) {
    explanation = wrong_swizzle(current, copied);
    explanation.advice = {fmt::format("give the tensor map {} and a box {} elements wide", swizzle_phrase(read),
                                      layout::span_bytes(read) * 8 / element_bits)};
  } else if (copied == Swizzle::none && copy.event.row_bytes != kChunkBytes) {
    explanation = {
        .code = Code::wrong_box,
        .message = fmt::format("operand {} was copied in rows of {} bytes, but without a swizzle an MMA reads "
                               "rows of 16",
                               current.name(), copy.event.row_bytes),
        .advice = {fmt::format("copy slices {} elements wide, or give the tensor map and the descriptor a "
                               "swizzle as wide as the box",
                               kChunkBytes * 8 / element_bits)}};
  } else {
    return std::nullopt;
  }
  if (copy.may_be_prearranged()) {
    explanation.notes.emplace_back(
        "the box is one unbroken run of global memory: if that data is already arranged for the MMA, all is well");
  }
  return explanation;
}

}  // namespace

Explanation wrong_fields(const CurrentOperand& current, const MmaOperand& wanted) {
  const layout::SmemDescriptor& given = current.operand().descriptor;
  const layout::SmemDescriptor& right = wanted.descriptor;
  Explanation explanation;
  if (wanted.major != current.operand().major) {
    explanation = {Code::wrong_major,
                   fmt::format("operand {} is read as {}, but its strides and steps are those for {}", current.name(),
                               to_string(current.operand().major), to_string(wanted.major))};
    explanation.advice = {fmt::format(
        "set {}'s major to {}: bit {} of the instruction descriptor, or wgmma's imm-trans-{}", current.name(),
        wanted.major == layout::Major::k ? 0 : 1, 15 + current.side, current.side == 0 ? 'a' : 'b')};
  } else if (right.start != given.start) {
    explanation = wrong_start(current, right.start);
  } else if (right.swizzle != given.swizzle) {
    explanation = wrong_swizzle(current, right.swizzle);
    explanation.advice = {fmt::format("give the descriptor {}: bits 61-63 = {}", swizzle_phrase(right.swizzle),
                                      layout::smem_field::kSwizzle.raw(layout::encode(right)))};
  } else if (right.base_offset != given.base_offset) {
    explanation = {Code::base_offset,
                   fmt::format("operand {}'s base offset is {}, but its copy swizzled by absolute address",
                               current.name(), given.base_offset)};
    explanation.advice = {
        fmt::format("align the tile to {} bytes, and leave the base offset 0", layout::pattern_bytes(given.swizzle))};
  } else {
    explanation = wrong_strides(current, right);
  }
  const uint32_t element_bytes = layout::element_bytes(wanted.type);
  advise_stride(explanation, "LBO", given.lbo, right.lbo, element_bytes);
  advise_stride(explanation, "SBO", given.sbo, right.sbo, element_bytes);
  // A value in the wrong field is no slip of units.
  const bool sbo_is_in_lbo = given.swizzle == right.swizzle && given.sbo != right.sbo && given.lbo == right.sbo;
  if (sbo_is_in_lbo && given.sbo == right.lbo) {
    explanation.notes.clear();
  } else if (sbo_is_in_lbo && given.swizzle != Swizzle::none && wanted.major == layout::Major::k) {
    explanation.notes = {"that value is in LBO, which a swizzled K-major operand ignores"};
  }
  explanation.wanted = wanted;
  return explanation;
}

std::optional<Explanation> explain_shape(const CurrentOperand& current) {
  const Provenance& memory = current.memory;
  const bool is_scrambled = current.located().shape == Shape::scrambled;
  const bool was_plain = current.previous_is_intact() && current.previous()->is_plain();
  if (was_plain && steps_suit_other_major(memory, current.previous()->operand, current.operand())) {
    return wrong_fields(current, *repair_major(memory, current.operand()));
  }
  const auto blame_start = [&](const MmaOperand& moved) {
    const std::optional<MmaOperand> beginning = was_plain ? unread_beginning(current) : std::nullopt;
    return beginning ? started_late(current, *beginning) : wrong_fields(current, moved);
  };
  // The same strides read a whole tile a moment ago, so look to the step before blaming them.
  if (was_plain && current.only_start_has_changed()) {
    const std::optional<MmaOperand> next = current.next_in_stage();
    if (next && next->descriptor.start != current.operand().descriptor.start) return blame_start(*next);
  }
  if (const auto repaired = repair_strides(memory, current.operand())) return wrong_fields(current, *repaired);
  if (const auto moved = repair_start(memory, current.located())) return blame_start(*moved);
  return is_scrambled ? unreadable_box(current) : std::nullopt;
}

}  // namespace b200sim::check::operands
