#pragma once

#include <map>
#include <string>

#include "sim/ptx/lexer.hpp"
#include "sim/ptx/line_table.hpp"
#include "sim/ptx/module.hpp"

namespace b200sim::ptx {

using VariableNames = std::map<std::string, uint32_t, std::less<>>;

/// Reads `{ ... }` into the module's function number `function`, whose header has been read.
void parse_body(Lexer& lexer, Module& module, uint32_t function, const VariableNames& globals, LineTable& lines);

}  // namespace b200sim::ptx
