#include <fmt/core.h>

#include "kernels/cli/options.hpp"
#include "kernels/cli/report.hpp"
#include "kernels/harness/trial.hpp"

namespace b200attn::cli {

bool verify(const Options& options) {
  // Several work items, and an odd number of KV tiles that takes the ring round more than once.
  const auto cases = expand_cases(options, {.batch = 2, .heads = 2, .q_len = 512, .kv_len = 640});
  const std::vector<int> stages = choose_stages(options, cases);

  Report report(options.json_path);
  for (const harness::Case& test : cases) {
    fmt::print("\n{}\n", describe(test));
    harness::Trial trial(test);
    print_sampling(test, trial.reference());
    fmt::print("   {:<20} {:>9} {:>10}\n", "kernel", "rel L2", "worst row");
    for (const int stage : stages) {
      const harness::Accuracy accuracy = trial.verify(stage, options.repeats.value_or(1));
      fmt::print("{} {:>9.2e} {:>10.2e}  {}\n", kernel_column(stage), accuracy.rel_l2, accuracy.worst_row,
                 accuracy.problem.empty() ? "ok" : "FAILED: " + accuracy.problem);
      report.add({stage, test, accuracy});
    }
  }
  return report.finish();
}

}  // namespace b200attn::cli
