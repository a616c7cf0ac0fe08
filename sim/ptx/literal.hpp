#pragma once

#include "sim/ptx/lexer.hpp"
#include "sim/ptx/module.hpp"

namespace b200sim::ptx {

bool at_literal(const Lexer& lexer);

/// A number, or a constant expression on integers. The result's kind is integer, f32 or f64.
Operand parse_literal(Lexer& lexer);
int64_t parse_integer(Lexer& lexer);
/// One plain number in 0..limit.
uint32_t parse_count(Lexer& lexer, std::string_view what, uint32_t limit = UINT32_MAX);

/// A literal's bits when it is used as a `type`.
uint64_t literal_bits(const Operand& literal, Type type);

}  // namespace b200sim::ptx
