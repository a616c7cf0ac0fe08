#include "sim/diagnostics/table/rows.hpp"

namespace b200sim::diagnostics::table {

std::vector<CodeInfo> uninitialized_rows() {
  return {
      {.code = Code::unwritten_shared,
       .name = "unwritten-shared",
       .is = kUnwritten,
       .follows = kHandOff | kMisread | kRace | kUnwritten,
       .precedes = kHandOff | kRace,
       .repeats = any_line,
       .summary = "Shared memory is read that nothing has written",
       .explanation =
           "Shared memory starts with whatever the last CTA left there. It is an error when an MMA's operand has a gap "
           "along K or is missing altogether, when an atomic or a load whose value is used at once finds nothing "
           "written, and when a TMA store's whole box is unwritten. It is a warning when only whole rows of an operand "
           "are missing, when a load may be a prefetch, and when part of a stored box is unwritten.",
       .example = "__shared__ int count;\n"
                  "atomicAdd(&count, 1);",
       .fix = "Write or zero the memory first, and synchronise"},
      {.code = Code::unwritten_tmem,
       .name = "unwritten-tmem",
       .is = kUnwritten,
       .follows = kHandOff | kMisread | kRace | kUnwritten,
       .precedes = kHandOff | kRace,
       .repeats = any_line,
       .summary = "Tensor memory is read that nothing has written",
       .explanation = "New columns hold junk. It is an error when an MMA accumulates onto them or takes A from them, "
                      "and when a `tcgen05.ld` of nothing but such columns is used. It is a warning when only some of "
                      "the load's columns, or some warps' rows of A, are unwritten.",
       .example = "tcgen05_alloc(&d, 128);\n"
                  "tcgen05_mma(d, a, b, /*accumulate=*/true);",
       .fix = "Do not accumulate on the first step, and check the column offset"},
  };
}

}  // namespace b200sim::diagnostics::table
