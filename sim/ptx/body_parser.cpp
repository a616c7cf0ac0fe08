#include "sim/ptx/body_parser.hpp"

#include <fmt/core.h>

#include <charconv>
#include <unordered_map>

#include "sim/ptx/errors.hpp"
#include "sim/ptx/literal.hpp"
#include "sim/ptx/variable_parser.hpp"

namespace b200sim::ptx {
namespace {

constexpr size_t kMaxScopeDepth = 256;
constexpr int kMaxOperandDepth = 3;
constexpr uint32_t kMaxFrameBytes = 512 << 10;  // a thread's local memory on the card

/// The names of one `{ }`. Inline asm repeats the same registers and labels in scope after scope.
struct Scope {
  struct RegisterRange {
    Type type;
    uint32_t count;
  };
  struct LabelUse {
    std::string_view name;
    uint32_t id;
    uint32_t line;
  };
  std::unordered_map<std::string_view, uint32_t> registers;
  std::unordered_map<std::string_view, RegisterRange> ranges;
  VariableNames variables;
  std::unordered_map<std::string_view, uint32_t> labels;
  std::unordered_map<std::string_view, Operand> branch_tables;
  std::vector<LabelUse> unresolved;
  uint32_t frame_end = 0;
};

class BodyParser {
 public:
  BodyParser(Lexer& lexer, Module& module, uint32_t function, const VariableNames& globals, LineTable& lines)
      : lexer_(lexer),
        module_(module),
        function_index_(function),
        function_(module.functions[function]),
        globals_(globals),
        lines_(lines) {}

  void parse() {
    lines_.begin_function();
    lexer_.expect("{");
    scopes_.emplace_back();
    for (const auto* list : {&function_.parameters, &function_.results}) {
      for (const uint32_t id : *list) scopes_.back().variables[module_.variables[id].name] = id;
    }
    while (!scopes_.empty()) parse_statement();
  }

 private:
  void parse_statement() {
    if (lexer_.accept("{")) {
      if (scopes_.size() == kMaxScopeDepth) lexer_.fail(fmt::format("scopes nest more than {} deep", kMaxScopeDepth));
      scopes_.push_back({.frame_end = scopes_.back().frame_end});
    } else if (lexer_.accept("}")) {
      close_scope();
    } else if (lexer_.accept(".reg")) {
      declare_registers();
    } else if (lexer_.accept(".loc")) {
      lines_.parse_loc(lexer_);
    } else if (lexer_.accept(".pragma")) {
      lexer_.skip_past(";");
    } else if (const bool is_extern = lexer_.accept(".extern"); is_extern || at_variable(lexer_)) {
      for (Variable& variable : parse_variables(lexer_, is_extern)) declare_variable(std::move(variable));
    } else if (lexer_.at(Token::Kind::directive)) {
      lexer_.refuse(fmt::format("the directive `{}` inside a function", lexer_.peek().text));
    } else if (!lexer_.accept(";")) {
      parse_label_or_instruction();
    }
  }

  void close_scope() {
    const Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const Scope::LabelUse& use : scope.unresolved) {
      if (const auto found = scope.labels.find(use.name); found != scope.labels.end()) {
        function_.labels[use.id] = found->second;
      } else if (scopes_.empty()) {
        throw Malformed(fmt::format("PTX line {}: there is no label `{}`", use.line, use.name));
      } else {
        scopes_.back().unresolved.push_back(use);
      }
    }
  }

  void declare_registers() {
    const std::string_view directive = lexer_.expect(Token::Kind::directive, "a type");
    const std::optional<Type> type = parse_type(directive.substr(1));
    if (!type) lexer_.refuse(fmt::format("a `{}` register", directive));
    do {
      const std::string_view name = lexer_.expect(Token::Kind::word, "a register's name");
      if (lexer_.accept("<")) {
        scopes_.back().ranges[name] = {*type, parse_count(lexer_, "a count of registers")};
        lexer_.expect(">");
      } else {
        add_register(scopes_.back(), name, *type);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  uint32_t add_register(Scope& scope, std::string_view name, Type type) {
    function_.registers.push_back(type);
    return scope.registers[name] = function_.registers.size() - 1;
  }

  /// A register of a range such as `%r<100>` comes to exist when it is first named.
  std::optional<uint32_t> find_register(Scope& scope, std::string_view name) {
    if (const auto found = scope.registers.find(name); found != scope.registers.end()) return found->second;
    for (size_t split = name.find_last_not_of("0123456789") + 1; split < name.size(); ++split) {
      const auto range = scope.ranges.find(name.substr(0, split));
      uint32_t index = UINT32_MAX;
      std::from_chars(name.data() + split, name.data() + name.size(), index);
      if (range != scope.ranges.end() && index < range->second.count)
        return add_register(scope, name, range->second.type);
    }
    return std::nullopt;
  }

  void declare_variable(Variable variable) {
    Scope& scope = scopes_.back();
    if (variable.space == Space::local || variable.space == Space::param) {
      const uint64_t offset = (uint64_t{scope.frame_end} + variable.alignment - 1) & ~uint64_t{variable.alignment - 1};
      if (offset + variable.bytes > kMaxFrameBytes) {
        lexer_.fail(fmt::format("`{}` takes a thread's local memory past {} bytes", variable.name, kMaxFrameBytes));
      }
      variable.frame_offset = offset;
      variable.function = function_index_;
      scope.frame_end = offset + variable.bytes;
      function_.frame_bytes = std::max(function_.frame_bytes, scope.frame_end);
    }
    scope.variables[variable.name] = module_.variables.size();
    module_.variables.push_back(std::move(variable));
  }

  void parse_label_or_instruction() {
    const char* start = lexer_.peek().text.data();
    Instruction instruction{.line = lexer_.peek().line, .source = lines_.current()};
    if (lexer_.accept("@")) instruction.guard = parse_name();
    instruction.opcode = lexer_.expect(Token::Kind::word, "an instruction");
    if (!instruction.guard && lexer_.accept(":")) {
      define_label(instruction.opcode);
      return;
    }
    if (lexer_.at(Token::Kind::directive)) {
      std::string& opcode = module_.joined_opcodes.emplace_back(instruction.opcode);
      while (lexer_.at(Token::Kind::directive)) opcode += lexer_.next().text;
      instruction.opcode = opcode;
    }
    const std::string_view name = instruction.opcode.substr(0, instruction.opcode.find('.'));
    if (name == "bra") {
      instruction.operands.push_back(parse_label_use());
    } else if (!lexer_.at(";")) {
      do {
        const bool is_list = name == "call" && lexer_.accept("(");
        instruction.operands.push_back(is_list ? parse_group(Operand::Kind::list, ")", 0) : parse_operand(0));
      } while (lexer_.accept(","));
    }
    const char* end = lexer_.peek().text.data();
    lexer_.expect(";");
    instruction.text = {start, end};
    function_.instructions.push_back(std::move(instruction));
  }

  void define_label(std::string_view name) {
    if (lexer_.accept(".branchtargets")) {
      Operand table{.kind = Operand::Kind::list};
      do {
        table.parts.push_back(parse_label_use());
      } while (lexer_.accept(","));
      lexer_.expect(";");
      scopes_.back().branch_tables[name] = std::move(table);
    } else if (lexer_.at(".callprototype") || lexer_.at(".calltargets")) {
      lexer_.skip_past(";");  // the indirect call that it describes is refused if it is ever reached
    } else if (!scopes_.back().labels.emplace(name, function_.instructions.size()).second) {
      lexer_.fail(fmt::format("the label `{}` is defined twice", name));
    }
  }

  Operand parse_label_use() {
    const auto id = static_cast<uint32_t>(function_.labels.size());
    const uint32_t line = lexer_.peek().line;
    scopes_.back().unresolved.push_back({lexer_.expect(Token::Kind::word, "a label"), id, line});
    function_.labels.push_back(0);
    return {.kind = Operand::Kind::label, .id = id};
  }

  Operand parse_operand(int depth) {
    if (depth > kMaxOperandDepth) lexer_.fail("an operand is nested too deeply");
    if (lexer_.accept("{")) return parse_group(Operand::Kind::vector, "}", depth);
    if (lexer_.accept("[")) return parse_address(depth);
    if (at_literal(lexer_)) return parse_literal(lexer_);
    Operand operand = parse_name();
    if (lexer_.accept("|")) return {.kind = Operand::Kind::pair, .parts = {operand, parse_name()}};
    if (operand.kind == Operand::Kind::variable && at_literal(lexer_)) operand.value = parse_integer(lexer_);
    return operand;
  }

  Operand parse_group(Operand::Kind kind, std::string_view closer, int depth) {
    Operand group{.kind = kind};
    while (!lexer_.accept(closer)) {
      if (!group.parts.empty()) lexer_.expect(",");
      group.parts.push_back(parse_operand(depth + 1));
    }
    return group;
  }

  Operand parse_address(int depth) {
    Operand address{.kind = Operand::Kind::address};
    address.parts.push_back(at_literal(lexer_) ? parse_literal(lexer_) : parse_name());
    if (at_literal(lexer_)) address.value = parse_integer(lexer_);
    while (lexer_.accept(",")) address.parts.push_back(parse_operand(depth + 1));
    lexer_.expect("]");
    return address;
  }

  Operand parse_name() {
    const bool negated = lexer_.accept("!");
    const std::string_view name = lexer_.expect(Token::Kind::word, "an operand");
    if (name == "_") return {.kind = Operand::Kind::sink};
    for (size_t depth = scopes_.size(); depth-- > 0;) {
      Scope& scope = scopes_[depth];
      if (const auto id = find_register(scope, name))
        return {.kind = Operand::Kind::reg, .negated = negated, .id = *id};
      if (const auto found = scope.variables.find(name); found != scope.variables.end()) {
        return {.kind = Operand::Kind::variable, .id = found->second};
      }
      if (const auto found = scope.branch_tables.find(name); found != scope.branch_tables.end()) return found->second;
    }
    if (const auto found = globals_.find(name); found != globals_.end()) {
      return {.kind = Operand::Kind::variable, .id = found->second};
    }
    return {.kind = Operand::Kind::name, .negated = negated, .name = std::string(name)};
  }

  Lexer& lexer_;
  Module& module_;
  uint32_t function_index_;
  Function& function_;
  const VariableNames& globals_;
  LineTable& lines_;
  std::vector<Scope> scopes_;
};

}  // namespace

void parse_body(Lexer& lexer, Module& module, uint32_t function, const VariableNames& globals, LineTable& lines) {
  BodyParser(lexer, module, function, globals, lines).parse();
}

}  // namespace b200sim::ptx
