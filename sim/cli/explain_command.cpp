#include "sim/cli/explain_command.hpp"

#include <fmt/core.h>

#include "sim/diagnostics/explain.hpp"
#include "sim/diagnostics/policy.hpp"
#include "sim/layout/pasted_values.hpp"

namespace b200sim::cli {

int explain_command(const ExplainOptions& options) try {
  using namespace diagnostics;
  if (options.list == !options.code.empty()) {
    throw layout::UsageError("give one code, as in `b200sim explain data-race`, or --list to see them all");
  }
  if (options.list) {
    fmt::print("{}", options.json ? codes_as_json(all_codes()) : list_codes());
  } else {
    const CodeInfo& row = info(parse_code(options.code));
    fmt::print("{}", options.json ? codes_as_json({&row, 1}) : explain(row));
  }
  return 0;
} catch (const diagnostics::PolicyError& error) {
  throw layout::UsageError(error.what());
}

}  // namespace b200sim::cli
