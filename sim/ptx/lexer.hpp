#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace b200sim::ptx {

struct Token {
  enum class Kind : uint8_t {
    word,       ///< a name or an opcode, with its inner dots and `::`
    directive,  ///< a dot and a name
    number,
    string,  ///< `text` is what stands between the quotes
    punctuation,
    end,
  };
  Kind kind = Kind::end;
  std::string_view text;
  uint32_t line = 1;
};

/// PTX text as tokens, with one of lookahead. Its errors are ptx::Malformed.
class Lexer {
 public:
  explicit Lexer(std::string_view text);

  const Token& peek() const { return current_; }
  Token next();
  bool at(std::string_view text) const { return current_.text == text && current_.kind != Token::Kind::string; }
  bool at(Token::Kind kind) const { return current_.kind == kind; }
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, std::string_view what);
  /// Through the next token with this text.
  void skip_past(std::string_view text);

  [[noreturn]] void fail(const std::string& why) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;
  [[noreturn]] void refuse(const std::string& feature) const;

 private:
  void skip_space_and_comments();
  void scan();
  void scan_word();
  void scan_number();
  void scan_string();
  char look(size_t ahead = 0) const { return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0'; }

  std::string_view text_;
  size_t position_ = 0;
  uint32_t line_ = 1;
  Token current_;
};

}  // namespace b200sim::ptx
