#include "sim/diagnostics/frames.hpp"

#include <fmt/core.h>

namespace b200sim::diagnostics {

std::string short_position(const Location& location) {
  if (location.frames.empty()) return fmt::format("PTX line {}", location.ptx_line);
  const SourceFrame& frame = location.frames[location.leading_frame];
  return fmt::format("{}:{}", frame.file.substr(frame.file.rfind('/') + 1), frame.line);
}

}  // namespace b200sim::diagnostics
