#include "sim/ptx/literal.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>

namespace b200sim::ptx {
namespace {

constexpr int kMaxExpressionDepth = 64;

template <typename T, typename... Base>
T convert_digits(const Lexer& lexer, std::string_view digits, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base...);
  if (error != std::errc{} || end != digits.data() + digits.size()) lexer.fail_expecting("a number that fits 64 bits");
  return value;
}

Operand make_literal(Operand::Kind kind, uint64_t bits) { return {.kind = kind, .value = static_cast<int64_t>(bits)}; }

Operand read_number(const Lexer& lexer) {
  std::string_view text = lexer.peek().text;
  const char prefix = text.size() > 1 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (prefix == 'f' || prefix == 'd') {
    return make_literal(prefix == 'f' ? Operand::Kind::f32 : Operand::Kind::f64,
                        convert_digits<uint64_t>(lexer, text.substr(2), 16));
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    return make_literal(Operand::Kind::f64, std::bit_cast<uint64_t>(convert_digits<double>(lexer, text)));
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  int base = text.starts_with('0') ? 8 : 10;
  if (prefix == 'x' || prefix == 'b') {
    base = prefix == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  return make_literal(Operand::Kind::integer, convert_digits<uint64_t>(lexer, text, base));
}

int precedence(std::string_view symbol) {
  if (symbol == "*" || symbol == "/" || symbol == "%") return 6;
  if (symbol == "+" || symbol == "-") return 5;
  if (symbol == "<<" || symbol == ">>") return 4;
  if (symbol == "&") return 3;
  if (symbol == "^") return 2;
  return symbol == "|" ? 1 : 0;
}

int64_t evaluate(const Lexer& lexer, char symbol, int64_t left, int64_t right) {
  const auto a = static_cast<uint64_t>(left);
  const auto b = static_cast<uint64_t>(right);
  if ((symbol == '/' || symbol == '%') && right == 0) lexer.fail("a constant is divided by zero");
  switch (symbol) {
    case '*': return a * b;
    case '/': return right == -1 ? 0 - a : left / right;
    case '%': return a % b;
    case '+': return a + b;
    case '-': return a - b;
    case '<': return a << (b & 63);
    case '>': return left >> (b & 63);
    case '&': return a & b;
    case '^': return a ^ b;
    default: return a | b;
  }
}

Operand parse_expression(Lexer& lexer, int least_precedence, int depth);

Operand parse_unary(Lexer& lexer, int depth) {
  if (depth > kMaxExpressionDepth) lexer.fail("a constant expression is nested too deeply");
  if (lexer.accept("+")) return parse_unary(lexer, depth + 1);
  if (lexer.accept("-")) {
    const Operand operand = parse_unary(lexer, depth + 1);
    const auto bits = static_cast<uint64_t>(operand.value);
    if (operand.kind == Operand::Kind::integer) return make_literal(operand.kind, 0 - bits);
    return make_literal(operand.kind, bits ^ 1ULL << (operand.kind == Operand::Kind::f32 ? 31 : 63));
  }
  if (lexer.accept("~")) return make_literal(Operand::Kind::integer, ~parse_unary(lexer, depth + 1).value);
  if (lexer.accept("(")) {
    Operand inner = parse_expression(lexer, 1, depth + 1);
    lexer.expect(")");
    return inner;
  }
  if (lexer.accept("WARP_SZ")) return make_literal(Operand::Kind::integer, 32);
  if (!lexer.at(Token::Kind::number)) lexer.fail_expecting("a number");
  Operand number = read_number(lexer);
  lexer.next();
  return number;
}

Operand parse_expression(Lexer& lexer, int least_precedence, int depth) {
  Operand left = parse_unary(lexer, depth);
  while (lexer.at(Token::Kind::punctuation) && precedence(lexer.peek().text) >= least_precedence) {
    const std::string_view symbol = lexer.next().text;
    const Operand right = parse_expression(lexer, precedence(symbol) + 1, depth + 1);
    if (left.kind != Operand::Kind::integer || right.kind != Operand::Kind::integer) {
      lexer.refuse("arithmetic on floating-point constants");
    }
    left.value = evaluate(lexer, symbol[0], left.value, right.value);
  }
  return left;
}

}  // namespace

bool at_literal(const Lexer& lexer) {
  return lexer.at(Token::Kind::number) || lexer.at("-") || lexer.at("+") || lexer.at("~") || lexer.at("(") ||
         lexer.at("WARP_SZ");
}

Operand parse_literal(Lexer& lexer) { return parse_expression(lexer, 1, 0); }

int64_t parse_integer(Lexer& lexer) {
  const Operand literal = parse_literal(lexer);
  if (literal.kind != Operand::Kind::integer) lexer.fail("expected an integer, found a floating-point number");
  return literal.value;
}

uint32_t parse_count(Lexer& lexer, std::string_view what, uint32_t limit) {
  if (!lexer.at(Token::Kind::number)) lexer.fail_expecting(what);
  const Operand number = read_number(lexer);
  if (number.kind != Operand::Kind::integer || number.value < 0 || number.value > int64_t{limit}) {
    lexer.fail_expecting(fmt::format("{} of at most {}", what, limit));
  }
  lexer.next();
  return number.value;
}

uint64_t literal_bits(const Operand& literal, Type type) {
  const auto bits = static_cast<uint64_t>(literal.value);
  if (type == Type::pred) return bits != 0;
  if (literal.kind == Operand::Kind::f64 && size_in_bytes(type) == 4) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(bits)));
  }
  if (literal.kind == Operand::Kind::f32 && type == Type::f64) {
    return std::bit_cast<uint64_t>(static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(bits))));
  }
  return bits;
}

}  // namespace b200sim::ptx
