#pragma once

#include <string>
#include <vector>

#include "sim/trace/trace.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace b200sim::visualize {

test::ProcessResult b200viz(std::vector<std::string> arguments);

bool is_installed(const std::string& program);

/// The content of an SVG's <text> elements, still escaped.
std::vector<std::string> texts_of(const std::string& svg);

/// A name that would be markup in SVG, HTML and DOT, with a control character.
inline constexpr const char* kAwkwardName = "</text></svg><b id=\"injected\">&amp;\\\" {x}\x01";

/// Warp 0 loads a tile, warp 1 multiplies it by itself, warp 2 reads the result. Everything that has a name has this.
trace::Launch small_launch(const std::string& name);

/// Returns the file's path.
std::string save_trace(const test::ScratchFolder& folder, const std::vector<trace::Launch>& launches);

}  // namespace b200sim::visualize
