#include "sim/diagnostics/table/rows.hpp"

namespace b200sim::diagnostics::table {

std::vector<CodeInfo> deadlock_rows() {
  return {
      {.code = Code::deadlock,
       .name = "deadlock",
       .cuda_error = launch_timeout,
       .follows = kHandOff,
       .summary = "No warp can go on",
       .explanation =
           "Every warp that has not exited waits for something that nothing will bring. The report lists who waits for "
           "what. For each mbarrier it gives the phase, who has arrived, who still owes an arrival, and the bytes "
           "promised beside the bytes copied. When one barrier is plainly the cause, the headline names it.",
       .example = "init(full, 2);\n"
                  "arrive(full);  // by one thread\n"
                  "wait(full, 0);",
       .fix = "Look for a count that is too high, a dropped arrival or commit, too many expected bytes, or a wrong "
              "first parity"},
      {.code = Code::register_budget,
       .name = "register-budget",
       .cuda_error = launch_timeout,
       .summary = "A `setmaxnreg.inc` asks for more registers than the other warpgroups give up",
       .explanation = "A CTA's registers are fixed at launch. A warpgroup that asks for more waits until others have "
                      "released as many.",
       .example = "// launched with 168 each\n"
                  "if (producer) setmaxnreg_dec<56>(); else setmaxnreg_inc<240>();  // 56 + 2 * 240 > 3 * 168",
       .fix = "Keep the sum of the warpgroups' counts within what it was at launch"},
      {.code = Code::tmem_full,
       .name = "tmem-full",
       .cuda_error = launch_timeout,
       .follows = kExtraAllocation,
       .summary = "A `tcgen05.alloc` waits for columns that the CTA itself holds",
       .explanation = "Tensor memory has 512 columns, and an allocation waits until enough of them are free.",
       .example = "tcgen05_alloc(&s, 512);\n"
                  "tcgen05_alloc(&o, 128);",
       .fix = "Free columns first, or make one allocation and divide it"},
      {.code = Code::divergent_warp,
       .name = "divergent-warp",
       .cuda_error = launch_timeout,
       .summary = "Some lanes wait at a warp-wide instruction that the others never reach",
       .explanation = "An instruction marked `.sync` waits for all the lanes that it names.",
       .example = "if (row_max_changed) tcgen05_ld(o, values);  // true in some lanes only",
       .fix = "Make the branch uniform, with a vote if need be"},
      {.code = Code::instruction_limit,
       .name = "instruction-limit",
       .cuda_error = launch_timeout,
       .summary = "A CTA ran past `--max-instructions`",
       .explanation =
           "This is usually a loop that never ends. The report shows where a warp was when the limit was reached.",
       .example = "for (unsigned n = 32; n >= 0; n /= 2) { ... }",
       .fix = "Fix the loop's condition, or raise the limit if the kernel really is that long"},
      {.code = Code::grid_not_resident,
       .name = "grid-not-resident",
       .cuda_error = launch_timeout,
       .summary = "The running CTAs wait for CTAs that cannot start",
       .explanation = "A CTA starts only when an earlier one has exited and left room. If those that are running wait "
                      "for one that has not started, none ever exits.",
       .example = "atomicAdd(&arrived, 1);\n"
                  "while (load_acquire(&arrived) < gridDim.x) {}  // 10,000 CTAs",
       .fix =
           "Launch no more CTAs than are resident together, with a cooperative launch, or wait only for earlier CTAs"},
  };
}

}  // namespace b200sim::diagnostics::table
