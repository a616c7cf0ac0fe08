#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/check/layout/diagnosis.hpp"
#include "sim/check/layout/repair.hpp"
#include "sim/layout/tile_verdict.hpp"

namespace b200sim::check::operands {
namespace {

using layout::Swizzle;

std::string swizzle_phrase(Swizzle swizzle) {
  return swizzle == Swizzle::none ? "no swizzle" : fmt::format("the {} swizzle", to_string(swizzle));
}

void advise_stride(Diagnosis& diagnosis, const char* field, uint32_t given, uint32_t wanted, uint32_t element_bytes) {
  if (given == wanted) return;
  diagnosis.advice.push_back(fmt::format("set {} to {} bytes (field value {})", field, wanted, wanted / kChunkBytes));
  const std::string slip = layout::likely_slip(given, wanted, element_bytes);
  if (!slip.empty()) diagnosis.notes.push_back(fmt::format("{} is {}: {}", field, given, slip));
}

Diagnosis wrong_strides(const Subject& subject, const layout::SmemDescriptor& wanted) {
  const layout::SmemDescriptor& given = subject.operand().descriptor;
  const char name = subject.name();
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

Diagnosis wrong_swizzle(const Subject& subject, Swizzle copied) {
  return {Code::swizzle_mismatch,
          fmt::format("operand {} is read with {}, but {} {}", subject.name(),
                      swizzle_phrase(subject.operand().descriptor.swizzle),
                      subject.reading().from_tensor() ? "was copied with" : "its strides are those for",
                      swizzle_phrase(copied))};
}

Diagnosis wrong_start(const Subject& subject, uint32_t wanted) {
  const uint32_t given = subject.operand().descriptor.start;
  const Reading* previous = subject.previous();
  if (previous == nullptr || previous->operand.home != MmaOperand::Home::shared) {
    return {.code = Code::wrong_start,
            .message = fmt::format("operand {} starts {} bytes into its tile, and runs off it", subject.name(),
                                   given - wanted),
            .advice = {fmt::format("start the descriptor at shared address {}, not {}", wanted, given)}};
  }
  const int64_t from = previous->operand.descriptor.start;
  Diagnosis diagnosis{.code = Code::wrong_step,
                      .message = fmt::format("operand {}'s start moves by {} bytes between MMAs, but its tile needs {}",
                                             subject.name(), given - from, wanted - from),
                      .advice = {fmt::format("move start by {} bytes here (add {} to the descriptor), from {} to {}",
                                             wanted - from, (wanted - from) / kChunkBytes, from, wanted)}};
  if (std::min(given, wanted) > previous->operand.descriptor.start) {
    const std::string slip =
        layout::likely_slip(given - from, wanted - from, layout::element_bytes(subject.operand().type));
    if (!slip.empty()) diagnosis.notes.push_back(fmt::format("the step is {}: {}", given - from, slip));
  }
  return diagnosis;
}

/// The cases in which no descriptor could read what the copy laid down.
std::optional<Diagnosis> judge_box(const Subject& subject) {
  const Copy& copy = subject.memory.copy_of(subject.memory.at(subject.reading().halves[0]));
  const Swizzle copied = copy.map().swizzle;
  const Swizzle read = subject.operand().descriptor.swizzle;
  const uint32_t element_bytes = layout::element_bytes(copy.map());
  Diagnosis diagnosis;
  if (copied != read) {
    diagnosis = wrong_swizzle(subject, copied);
    diagnosis.advice = {fmt::format("give the tensor map {} and a box {} elements wide", swizzle_phrase(read),
                                    layout::span_bytes(read) / element_bytes)};
  } else if (copied == Swizzle::none && copy.event.row_bytes != kChunkBytes) {
    diagnosis = {.code = Code::wrong_box,
                 .message = fmt::format("operand {} was copied in rows of {} bytes, but without a swizzle an MMA reads "
                                        "rows of 16",
                                        subject.name(), copy.event.row_bytes),
                 .advice = {fmt::format("copy slices {} elements wide, or give the tensor map and the descriptor a "
                                        "swizzle as wide as the box",
                                        kChunkBytes / element_bytes)}};
  } else {
    return std::nullopt;
  }
  if (copied == Swizzle::none && std::cmp_equal(copy.pitch, copy.event.row_bytes)) {
    diagnosis.level = Level::warning;
    diagnosis.notes.emplace_back(
        "the box is one unbroken run of global memory: if that data is already arranged for "
        "the MMA, all is well");
  }
  return diagnosis;
}

}  // namespace

Diagnosis wrong_fields(const Subject& subject, const MmaOperand& wanted) {
  const layout::SmemDescriptor& given = subject.operand().descriptor;
  const layout::SmemDescriptor& right = wanted.descriptor;
  Diagnosis diagnosis;
  if (wanted.major != subject.operand().major) {
    diagnosis = {Code::wrong_major,
                 fmt::format("operand {} is read as {}, but its strides and steps are those for {}", subject.name(),
                             to_string(subject.operand().major), to_string(wanted.major))};
    diagnosis.advice = {fmt::format(
        "set {}'s major to {}: bit {} of the instruction descriptor, or wgmma's imm-trans-{}", subject.name(),
        wanted.major == layout::Major::k ? 0 : 1, 15 + subject.side, subject.side == 0 ? 'a' : 'b')};
  } else if (right.start != given.start) {
    diagnosis = wrong_start(subject, right.start);
  } else if (right.swizzle != given.swizzle) {
    diagnosis = wrong_swizzle(subject, right.swizzle);
    diagnosis.advice = {fmt::format("give the descriptor {}: bits 61-63 = {}", swizzle_phrase(right.swizzle),
                                    layout::smem_field::kSwizzle.raw(layout::encode(right)))};
  } else if (right.base_offset != given.base_offset) {
    diagnosis = {Code::base_offset,
                 fmt::format("operand {}'s base offset is {}, but its copy swizzled by absolute address",
                             subject.name(), given.base_offset)};
    diagnosis.advice = {
        fmt::format("align the tile to {} bytes, and leave the base offset 0", layout::pattern_bytes(given.swizzle))};

  } else {
    diagnosis = wrong_strides(subject, right);
  }
  const uint32_t element_bytes = layout::element_bytes(wanted.type);
  advise_stride(diagnosis, "LBO", given.lbo, right.lbo, element_bytes);
  advise_stride(diagnosis, "SBO", given.sbo, right.sbo, element_bytes);
  if (diagnosis.code == Code::swapped_strides) diagnosis.notes.clear();
  if (diagnosis.code == Code::wrong_sbo && given.lbo == right.sbo && given.swizzle != Swizzle::none &&
      wanted.major == layout::Major::k) {
    diagnosis.notes = {"that value is in LBO, which a swizzled K-major operand ignores"};
  }
  diagnosis.wanted = wanted;
  return diagnosis;
}

std::optional<Diagnosis> judge_tile(const Subject& subject, Shape shape) {
  const Provenance& memory = subject.memory;
  const Reading* previous = subject.previous();
  const auto only_start_differs = [&] {
    layout::SmemDescriptor unmoved = subject.operand().descriptor;
    unmoved.start = previous->operand.descriptor.start;
    return unmoved == previous->operand.descriptor;
  };
  // An operand that has run off the threads' tile is not to be fitted to the copy that it strayed into.
  if (previous != nullptr && previous->source == Reading::Source::threads && only_start_differs()) {
    if (auto diagnosis = judge_stored(subject)) return diagnosis;
  }
  const bool was_plain = previous != nullptr && previous->is_plain &&
                         memory.written_at(previous->halves[0]) < subject.accumulation.steps.back().time;
  if (was_plain && steps_suit_other_major(memory, previous->operand, subject.operand())) {
    return wrong_fields(subject, *repair_major(memory, subject.operand()));
  }
  const auto blame_start = [&](const MmaOperand& moved) {
    const std::optional<Diagnosis> late = was_plain ? started_late(subject) : std::nullopt;
    return late ? *late : wrong_fields(subject, moved);
  };
  // The same strides read a whole tile a moment ago, so look to the step before blaming them.
  if (was_plain && shape == Shape::broken && only_start_differs()) {
    const Position next{previous->mn, previous->k[0] + k_extent(previous->operand)};
    if (const auto moved = moved_to(memory, *previous, next, previous->batch)) return blame_start(*moved);
  }
  if (const auto repaired = repair_strides(memory, subject.operand())) return wrong_fields(subject, *repaired);
  if (shape != Shape::broken) return std::nullopt;
  if (const auto moved = repair_start(memory, subject.reading())) return blame_start(*moved);
  return judge_box(subject);
}

}  // namespace b200sim::check::operands
