// What the rules look at, and what they conclude.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/check/layout/reading.hpp"
#include "sim/machine/finding.hpp"

namespace b200sim::check::operands {

using diagnostics::Code;
using diagnostics::Level;

/// One MMA of an accumulation. Side 0 is A and side 1 is B.
struct Step {
  std::array<Reading, 2> sides;
  Time time = 0;
};

/// The MMAs that have added to one accumulator since it was last overwritten.
struct Accumulation {
  Time began = 0;
  std::vector<Step> steps;  ///< the latest few, oldest first
};

/// One operand of the MMA that is being issued.
struct Subject {
  const Provenance& memory;
  const Accumulation& accumulation;
  const Step& step;
  uint32_t side;

  char name() const { return side == 0 ? 'A' : 'B'; }
  const Reading& reading() const { return step.sides[side]; }
  const MmaOperand& operand() const { return reading().operand; }
  Reader reader() const {
    return {accumulation.began, static_cast<uint8_t>(side), operand().major == layout::Major::k};
  }
  const Reading& other() const { return step.sides[1 - side]; }
  const Reading* previous() const {
    return accumulation.steps.empty() ? nullptr : &accumulation.steps.back().sides[side];
  }
  /// Whether the other operand has moved on by one MMA since the previous step.
  bool other_follows() const {
    return !accumulation.steps.empty() && other().follows(accumulation.steps.back().sides[1 - side]);
  }
};

struct Diagnosis {
  Code code;
  std::string message;
  std::optional<MmaOperand> wanted;  ///< the operand as it should have been
  std::vector<std::string> notes;
  std::vector<std::string> advice;
  Level level = Level::error;
  /// A shared address. The diagnosis holds only if nothing reads it before it is overwritten or the kernel ends.
  std::optional<uint32_t> unless_read;
  /// Only a read by the subject's own accumulation counts: another tile of Q may well read all of K.
  bool by_this_accumulation = false;
};

/// Names the fields in which `wanted` differs from the subject, and the values that they need.
Diagnosis wrong_fields(const Subject& subject, const MmaOperand& wanted);

/// Rules about one MMA's operand, for when its shape is `patched` or `broken`. They leave out a wrong major that only
/// the next MMA can confirm.
std::optional<Diagnosis> judge_tile(const Subject& subject, Shape shape);

/// Rules about how an operand that came from a tensor moves along K.
std::optional<Diagnosis> judge_steps(const Subject& subject);

/// For an operand that has left the previous step's tile: whether that tile's beginning is yet to be read.
std::optional<Diagnosis> started_late(const Subject& subject);

/// Rules about operands that threads stored, in shared or tensor memory.
std::optional<Diagnosis> judge_stored(const Subject& subject);

}  // namespace b200sim::check::operands
