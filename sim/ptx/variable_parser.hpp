#pragma once

#include <vector>

#include "sim/ptx/lexer.hpp"
#include "sim/ptx/module.hpp"

namespace b200sim::ptx {

/// Whether a directive that names a memory space, such as `.shared`, comes next.
bool at_variable(const Lexer& lexer);

/// One entry of a parameter list.
Variable parse_parameter(Lexer& lexer);

/// A declaration, through its semicolon.
std::vector<Variable> parse_variables(Lexer& lexer, bool is_extern);

}  // namespace b200sim::ptx
