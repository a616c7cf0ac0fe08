#include <fmt/core.h>

#include "sim/ptx/body_parser.hpp"
#include "sim/ptx/literal.hpp"
#include "sim/ptx/module.hpp"
#include "sim/ptx/variable_parser.hpp"

namespace b200sim::ptx {
namespace {

class ModuleParser {
 public:
  explicit ModuleParser(Module& module) : module_(module), lexer_(module.text), lines_(module) {}

  void parse() {
    lexer_.expect(".version");
    lexer_.expect(Token::Kind::number, "a version");
    while (!lexer_.at(Token::Kind::end)) parse_directive();
    lines_.finish();
  }

 private:
  void parse_directive() {
    const bool is_extern = lexer_.accept(".extern");
    if (lexer_.at(".visible") || lexer_.at(".weak") || lexer_.at(".common")) lexer_.next();
    if (at_variable(lexer_)) {
      for (Variable& variable : parse_variables(lexer_, is_extern)) add_global(std::move(variable));
      return;
    }
    const std::string_view directive = lexer_.expect(Token::Kind::directive, "a directive");
    if (directive == ".target") {
      module_.target = lexer_.expect(Token::Kind::word, "a target");
      while (lexer_.accept(",")) lexer_.next();
    } else if (directive == ".address_size") {
      if (parse_count(lexer_, "an address size") != 64) lexer_.refuse("an address size other than 64");
    } else if (directive == ".entry" || directive == ".func") {
      parse_function(directive == ".entry");
    } else if (directive == ".file") {
      lines_.parse_file(lexer_);
    } else if (directive == ".section") {
      lines_.parse_section(lexer_);
    } else if (directive == ".pragma") {
      lexer_.skip_past(";");
    } else {
      lexer_.refuse(fmt::format("the directive `{}`", directive));
    }
  }

  void add_global(Variable variable) {
    if (variable.space == Space::local || variable.space == Space::param) {
      lexer_.refuse(fmt::format("a `.{}` variable outside a function", to_string(variable.space)));
    }
    const auto [entry, is_new] = globals_.emplace(variable.name, module_.variables.size());
    if (is_new) {
      module_.variables.push_back(std::move(variable));
    } else if (!variable.is_extern) {
      module_.variables[entry->second] = std::move(variable);
    }
  }

  std::vector<uint32_t> parse_parameter_list() {
    std::vector<uint32_t> ids;
    if (!lexer_.accept("(")) return ids;
    while (!lexer_.accept(")")) {
      if (!ids.empty()) lexer_.expect(",");
      ids.push_back(module_.variables.size());
      module_.variables.push_back(parse_parameter(lexer_));
      if (module_.variables.back().space != Space::param) lexer_.fail("a parameter must be in `.param` space");
    }
    return ids;
  }

  void parse_function(bool is_kernel) {
    Function function{.is_kernel = is_kernel};
    function.results = parse_parameter_list();
    function.name = lexer_.expect(Token::Kind::word, "a function's name");
    function.parameters = parse_parameter_list();
    while (lexer_.at(Token::Kind::directive)) parse_attribute(function.bounds);
    function.has_body = !lexer_.accept(";");

    const auto [entry, is_new] = function_indices_.emplace(function.name, module_.functions.size());
    if (is_new) module_.functions.emplace_back();
    if (!is_new && !function.has_body) return;
    Function& stored = module_.functions[entry->second];
    if (stored.has_body) lexer_.fail(fmt::format("the function `{}` is defined twice", function.name));
    stored = std::move(function);
    if (stored.has_body) parse_body(lexer_, module_, entry->second, globals_, lines_);
  }

  Extent parse_extent() {
    Extent extent{1, 1, 1};
    size_t axis = 0;
    do {
      extent[axis] = parse_count(lexer_, "an extent", 65535);
      if (extent[axis] == 0) lexer_.fail("an extent is zero");
    } while (++axis < extent.size() && lexer_.accept(","));
    return extent;
  }

  void parse_attribute(LaunchBounds& bounds) {
    const std::string_view directive = lexer_.next().text;
    if (directive == ".maxntid") {
      bounds.max_threads = parse_extent();
    } else if (directive == ".reqntid") {
      bounds.required_threads = parse_extent();
    } else if (directive == ".reqnctapercluster") {
      bounds.required_cluster = parse_extent();
    } else if (directive == ".explicitcluster") {
      bounds.explicit_cluster = true;
    } else if (directive == ".minnctapersm") {
      bounds.min_ctas_per_sm = parse_count(lexer_, "a count of CTAs", 65535);
    } else if (directive == ".maxnreg") {
      bounds.max_registers = parse_count(lexer_, "a count of registers", 65535);
    } else if (directive == ".maxclusterrank") {
      bounds.max_cluster_ctas = parse_count(lexer_, "a count of CTAs", 65535);
    } else if (directive == ".pragma") {
      lexer_.skip_past(";");
    } else if (directive != ".noreturn") {
      lexer_.refuse(fmt::format("the function attribute `{}`", directive));
    }
  }

  Module& module_;
  Lexer lexer_;
  LineTable lines_;
  VariableNames globals_;
  std::map<std::string, uint32_t> function_indices_;
};

}  // namespace

std::unique_ptr<Module> parse(std::string text) {
  auto module = std::make_unique<Module>();
  module->text = std::move(text);
  ModuleParser(*module).parse();
  return module;
}

}  // namespace b200sim::ptx
