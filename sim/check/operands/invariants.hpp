// The three invariants of a product, which alone give the layout check's errors:
//   1. Each operand is a matrix.
//   2. A and B pair the same K.
//   3. No K is added twice in place of another.
// They are decided from provenance. No search for a better descriptor, and no source line, has a say.
#pragma once

#include <optional>

#include "sim/check/operands/current_operand.hpp"

namespace b200sim::check::operands {

struct Violation {
  enum class Kind : uint8_t {
    // Each operand is a matrix.
    scrambled,          ///< so far as its tile can fill it, a copied operand is no matrix of that tile
    overhangs_tile,     ///< it runs off its tile, yet part of the tile is never read
    overlaps_itself,    ///< stored by threads, it has one `place` as two elements, yet part of it is never read
    holds_accumulator,  ///< TMEM column `place` has an MMA's result, and no packed elements
    // A and B pair the same K.
    halves_differ,  ///< the two halves of its K are further apart than the other operand's
    out_of_step,    ///< the distance between A's K and B's has changed since `earlier`, within one stage of each
    // No K is added twice.
    repeats_k,          ///< it repeats a step, and `next`, the K that should have come, is never read
    repeats_half,       ///< half of its K has been added
    overlaps_step,      ///< stored by threads, it shares `place` with an earlier step, yet part of it is never read
    overlaps_tmem_step  ///< TMEM column `place` meets two K of B
  };
  Kind kind = Kind::scrambled;
  uint32_t place = 0;
  const MmaStep* earlier = nullptr;
  std::optional<MmaOperand> next;
  std::optional<UnreadPart> if_never_read;
};

/// The first invariant. It takes one MMA, so it can also be asked of the second CTA of a pair.
std::optional<Violation> check_is_matrix(const CurrentOperand& current);

/// The second and third.
std::optional<Violation> check_steps(const CurrentOperand& current);

}  // namespace b200sim::check::operands
