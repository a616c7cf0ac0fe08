#include <fmt/core.h>

#include "sim/ptx/body_parser.hpp"
#include "sim/ptx/errors.hpp"
#include "sim/ptx/linker.hpp"
#include "sim/ptx/literal.hpp"
#include "sim/ptx/module.hpp"
#include "sim/ptx/variable_parser.hpp"

namespace b200sim::ptx {
namespace {

class ModuleParser {
 public:
  explicit ModuleParser(Module& module) : module_(module), lexer_(module.text), linker_(module, lexer_) {}

  void parse() {
    do {
      lexer_.expect(".version");
      lexer_.expect(Token::Kind::number, "a version");
      lines_.emplace(module_);
      while (!lexer_.at(Token::Kind::end) && !lexer_.at(".version")) parse_directive();
      lines_->finish();
      linker_.end_file();
    } while (!lexer_.at(Token::Kind::end));
    linker_.finish();
  }

 private:
  Linkage parse_linkage() {
    Linkage linkage = Linkage::local;
    const bool is_extern = lexer_.accept(".extern");
    if (lexer_.accept(".visible")) {
      linkage = Linkage::visible;
    } else if (lexer_.accept(".weak") || lexer_.accept(".common")) {
      linkage = Linkage::weak;
    }
    return is_extern ? Linkage::external : linkage;
  }

  void parse_directive() {
    const Linkage linkage = parse_linkage();
    if (at_variable(lexer_)) {
      for (Variable& variable : parse_variables(lexer_, linkage == Linkage::external))
        add_global(std::move(variable), linkage);
      return;
    }
    const std::string_view directive = lexer_.expect(Token::Kind::directive, "a directive");
    if (directive == ".target") {
      // Of linked files, the latest architecture and then the most specific counts: "sm_100a" over "sm_100".
      const std::string target(lexer_.expect(Token::Kind::word, "a target"));
      const auto rank = [](const std::string& name) { return std::tuple(name.find_last_of("0123456789") + 1, name); };
      if (rank(target) > rank(module_.target)) module_.target = target;
      while (lexer_.accept(",")) lexer_.next();
    } else if (directive == ".address_size") {
      if (parse_count(lexer_, "an address size") != 64) lexer_.refuse("an address size other than 64");
    } else if (directive == ".entry" || directive == ".func") {
      parse_function(directive == ".entry", linkage);
    } else if (directive == ".alias") {
      const std::string alias(lexer_.expect(Token::Kind::word, "a function's name"));
      lexer_.expect(",");
      linker_.add_alias(alias, std::string(lexer_.expect(Token::Kind::word, "a function's name")));
      lexer_.expect(";");
    } else if (directive == ".file") {
      lines_->parse_file(lexer_);
    } else if (directive == ".section") {
      lines_->parse_section(lexer_);
    } else if (directive == ".pragma") {
      lexer_.skip_past(";");
    } else {
      lexer_.refuse(fmt::format("the directive `{}`", directive));
    }
  }

  void add_global(Variable variable, Linkage linkage) {
    if (variable.space == Space::local || variable.space == Space::param) {
      lexer_.refuse(fmt::format("a `.{}` variable outside a function", to_string(variable.space)));
    }
    linker_.add_variable(std::move(variable), linkage);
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

  /// What b200sim does not implement in one function must not stop the module's others.
  void parse_function(bool is_kernel, Linkage linkage) {
    Function function{.is_kernel = is_kernel};
    function.results = parse_parameter_list();
    function.name = lexer_.expect(Token::Kind::word, "a function's name");
    const Lexer after_name = lexer_;
    try {
      function.parameters = parse_parameter_list();
      while (lexer_.at(Token::Kind::directive)) parse_attribute(function.bounds);
    } catch (const Unsupported& error) {
      function.refusal = fmt::format("in `{}`: {}", demangle(function.name), error.what());
      for (lexer_ = after_name; !lexer_.at("{") && !lexer_.at(";");) lexer_.next();
    }
    function.has_body = !lexer_.accept(";");
    const bool has_body = function.has_body;
    const std::optional<uint32_t> index = linker_.add_function(std::move(function), linkage);
    if (!has_body) return;
    if (!index || !module_.functions[*index].refusal.empty() || !try_body(*index)) skip_body();
  }

  bool try_body(uint32_t index) {
    const Lexer start = lexer_;
    try {
      parse_body(lexer_, module_, index, linker_.variables(), *lines_);
      return true;
    } catch (const Unsupported& error) {
      Function& function = module_.functions[index];
      function.refusal = fmt::format("in `{}`: {}", demangle(function.name), error.what());
      function.instructions.clear();
      lexer_ = start;
      return false;
    }
  }

  void skip_body() {
    lexer_.expect("{");
    for (int depth = 1; depth > 0; lexer_.next())
      depth += static_cast<int>(lexer_.at("{")) - static_cast<int>(lexer_.at("}"));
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
    } else if (directive == ".blocksareclusters") {
      bounds.blocks_are_clusters = true;
    } else if (directive == ".abi_preserve" || directive == ".abi_preserve_control") {
      parse_count(lexer_, "a count of registers");  // which side of a call saves them changes no value
    } else if (directive == ".minnctapersm" || directive == ".maxnctapersm") {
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
  Linker linker_;
  std::optional<LineTable> lines_;
};

}  // namespace

std::unique_ptr<Module> parse(std::string text) {
  auto module = std::make_unique<Module>();
  module->text = std::move(text);
  module->text_hash = std::hash<std::string>{}(module->text);
  ModuleParser(*module).parse();
  return module;
}

}  // namespace b200sim::ptx
