#include "sim/machine/refusal.hpp"

#include <fmt/core.h>

#include "sim/diagnostics/frames.hpp"
#include "sim/machine/finding.hpp"
#include "sim/ptx/errors.hpp"
#include "sim/ptx/module.hpp"

namespace b200sim::machine {

std::string refusal_text(const Op& op, std::string_view headline, std::string_view why) {
  const Location location = locate(op);
  std::string place = fmt::format("PTX line {}", location.ptx_line);
  if (const diagnostics::ShownFrames frames(location); !frames.from_leading.empty()) {
    place = fmt::format("{}:{}, {}", frames.from_leading.front().file, frames.from_leading.front().line, place);
  }
  return fmt::format("{} `{}` at {}: {}\n    {}", headline, op.instruction->opcode, place, why,
                     location.ptx.substr(0, 200));
}

void unsupported_at(const Op& op, std::string_view feature) {
  throw ptx::Unsupported(refusal_text(op, "unsupported use of", fmt::format("b200sim does not implement {}", feature)));
}

}  // namespace b200sim::machine
