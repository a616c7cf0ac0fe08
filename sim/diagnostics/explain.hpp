// The table of codes, for people and for programs.
#pragma once

#include <span>
#include <string>

#include "sim/diagnostics/code.hpp"

namespace b200sim::diagnostics {

/// What is wrong and why, an example, and the fix.
std::string explain(const CodeInfo& row);
/// A line for each code.
std::string list_codes();
/// `{"codes": [...]}`
std::string codes_as_json(std::span<const CodeInfo> rows);
/// The tables of docs/findings.md.
std::string codes_as_markdown();

}  // namespace b200sim::diagnostics
