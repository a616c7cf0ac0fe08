#include "sim/ptx/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/ptx/errors.hpp"

namespace b200sim::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$'; }
bool is_name_part(char c) { return is_letter(c) || is_digit(c); }

}  // namespace

Lexer::Lexer(std::string_view text) : text_(text.substr(0, text.find('\0'))) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  scan();
}

Token Lexer::next() {
  const Token token = current_;
  if (token.kind == Token::Kind::end) fail("the text ends too soon");
  scan();
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  scan();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("`{}`", text));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return next().text;
}

void Lexer::skip_past(std::string_view text) {
  while (!accept(text)) next();
}

void Lexer::fail(const std::string& why) const { throw Malformed(fmt::format("PTX line {}: {}", current_.line, why)); }

void Lexer::fail_expecting(std::string_view what) const {
  fail(at(Token::Kind::end) ? fmt::format("expected {}, but the text ends", what)
                            : fmt::format("expected {}, found `{}`", what, current_.text.substr(0, 60)));
}

void Lexer::refuse(const std::string& feature) const {
  throw Unsupported(fmt::format("{} is not supported (PTX line {})", feature, current_.line));
}

void Lexer::skip_space_and_comments() {
  while (true) {
    size_t end = position_ + 1;
    if (look() == '/' && look(1) == '/') {
      end = std::min(text_.find_first_of("\r\n", position_), text_.size());
    } else if (look() == '/' && look(1) == '*') {
      end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos) fail("a comment never ends");
      end += 2;
    } else if (look() != ' ' && (look() < '\t' || look() > '\r')) {
      return;
    }
    line_ += std::count(text_.begin() + position_, text_.begin() + end, '\n');
    position_ = end;
  }
}

void Lexer::scan() {
  skip_space_and_comments();
  const size_t start = position_;
  const char first = look();
  current_.line = line_;
  if (first == '\0') {
    current_.kind = Token::Kind::end;
  } else if (is_letter(first) || (first == '%' && is_name_part(look(1)))) {
    current_.kind = Token::Kind::word;
    scan_word();
  } else if (first == '.' && is_name_part(look(1))) {
    current_.kind = Token::Kind::directive;
    scan_word();
  } else if (is_digit(first)) {
    scan_number();
  } else if (first == '"') {
    scan_string();
    return;
  } else if (first < '!' || first > '~') {
    fail(fmt::format("byte 0x{:02X} cannot occur in PTX", static_cast<uint8_t>(first)));
  } else {
    current_.kind = Token::Kind::punctuation;
    position_ += (first == '<' || first == '>') && look(1) == first ? 2 : 1;
  }
  current_.text = text_.substr(start, position_ - start);
}

void Lexer::scan_word() {
  const bool takes_dots = current_.kind == Token::Kind::word;
  for (++position_;;) {
    if (is_name_part(look()) || (takes_dots && look() == '.' && is_name_part(look(1)))) {
      ++position_;
    } else if (look() == ':' && look(1) == ':') {
      position_ += 2;
    } else {
      return;
    }
  }
}

void Lexer::scan_number() {
  current_.kind = Token::Kind::number;
  const bool is_decimal = look() != '0' || !is_letter(look(1));
  while (is_name_part(look()) || look() == '.') {
    const bool signed_exponent = is_decimal && (look() == 'e' || look() == 'E') && (look(1) == '-' || look(1) == '+');
    position_ += signed_exponent ? 2 : 1;
  }
}

void Lexer::scan_string() {
  const size_t start = ++position_;
  while (look() != '"') {
    if (look() == '\0' || look() == '\n') fail("a string never ends");
    position_ += look() == '\\' ? 2 : 1;
  }
  current_.kind = Token::Kind::string;
  current_.text = text_.substr(start, position_++ - start);
}

}  // namespace b200sim::ptx
