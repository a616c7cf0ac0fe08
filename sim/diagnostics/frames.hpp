// Which lines of a chain of inlined calls a report shows, and how it names them.
#pragma once

#include <string>
#include <vector>

#include "sim/diagnostics/finding.hpp"

namespace b200sim::diagnostics {

/// Whether a file belongs to the CUDA Toolkit or the system, and so is left out of reports.
bool is_toolkit_header(const std::string& path);

/// The same file without any "/../", if it exists.
std::string direct_path(const std::string& path);

/// The frames in the user's own files. If there are none such, the leading frame and its callers.
struct ShownFrames {
  std::vector<SourceFrame> from_leading;  ///< the frame that a report starts at, then the calls inlined there
  std::vector<SourceFrame> callers;       ///< what leads to it, nearest first

  explicit ShownFrames(const Location& location);
};

/// "attention.cu:120", or "PTX line 800".
std::string short_position(const Location& location);

}  // namespace b200sim::diagnostics
