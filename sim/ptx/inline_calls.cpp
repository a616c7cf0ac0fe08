#include "sim/ptx/inline_calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/ptx/errors.hpp"

namespace b200sim::ptx {
namespace {

constexpr size_t kMaxInlinedInstructions = 2'000'000;
constexpr size_t kMaxCallDepth = 200;

bool is_named(const Instruction& instruction, std::string_view name) {
  return instruction.opcode.substr(0, instruction.opcode.find('.')) == name;
}

/// How one copy of a function's body is renumbered.
struct Expansion {
  const Function& function;
  const SourcePosition* call_site = nullptr;
  std::map<uint32_t, uint32_t> arguments;  // a parameter is the caller's variable under another name
  uint32_t first_register = 0;
  uint32_t first_label = 0;
  std::map<const SourcePosition*, const SourcePosition*> positions;
};

class Inliner {
 public:
  Inliner(const Module& module, std::deque<SourcePosition>& positions) : positions_(positions) {
    for (const Function& function : module.functions) functions_[function.name] = &function;
  }

  Function flatten(const Function& kernel) {
    result_ = {.name = kernel.name,
               .is_kernel = true,
               .has_body = true,
               .parameters = kernel.parameters,
               .bounds = kernel.bounds};
    expand({.function = kernel});
    Instruction end{.opcode = "ret", .text = "ret"};
    if (!result_.instructions.empty()) {
      end.line = result_.instructions.back().line;
      end.source = result_.instructions.back().source;
    }
    result_.instructions.push_back(end);
    return std::move(result_);
  }

 private:
  uint32_t add_label() {
    result_.labels.push_back(0);
    return result_.labels.size() - 1;
  }

  void add_branch(Instruction instruction, uint32_t label) {
    instruction.opcode = "bra";
    instruction.operands = {{.kind = Operand::Kind::label, .id = label}};
    result_.instructions.push_back(std::move(instruction));
  }

  void expand(Expansion expansion) {
    const Function& function = expansion.function;
    stack_.push_back(&function);
    expansion.first_register = result_.registers.size();
    result_.registers.insert(result_.registers.end(), function.registers.begin(), function.registers.end());
    expansion.first_label = result_.labels.size();
    result_.labels.resize(result_.labels.size() + function.labels.size());
    const uint32_t end_label = add_label();

    std::vector<uint32_t> new_index;
    for (Instruction instruction : function.instructions) {
      new_index.push_back(result_.instructions.size());
      if (++work_ + result_.registers.size() / 8 > kMaxInlinedInstructions) {
        throw Unsupported(
            fmt::format("the kernel `{}` has more than {} instructions once its calls are inlined; build it without -G",
                        demangle(result_.name), kMaxInlinedInstructions));
      }
      if (instruction.guard) renumber(*instruction.guard, expansion);
      for (Operand& operand : instruction.operands) renumber(operand, expansion);
      instruction.source = reposition(instruction.source, expansion);
      if (stack_.size() > 1 && is_named(instruction, "ret")) {
        add_branch(std::move(instruction), end_label);
      } else if (!is_named(instruction, "call") || !expand_call(instruction)) {
        result_.instructions.push_back(std::move(instruction));
      }
    }
    new_index.push_back(result_.instructions.size());
    for (size_t label = 0; label < function.labels.size(); ++label) {
      result_.labels[expansion.first_label + label] = new_index[function.labels[label]];
    }
    result_.labels[end_label] = new_index.back();
    stack_.pop_back();
  }

  /// `call (results), callee, (arguments)`, where either list may be left out.
  bool expand_call(const Instruction& call) {
    const std::vector<Operand>& operands = call.operands;
    const size_t at = !operands.empty() && operands[0].kind == Operand::Kind::list ? 1 : 0;
    const auto found = at < operands.size() ? functions_.find(operands[at].name) : functions_.end();
    if (found == functions_.end()) return false;
    const Function& callee = *found->second;
    if (!callee.has_body || stack_.size() > kMaxCallDepth || std::ranges::count(stack_, &callee) != 0) return false;

    Expansion expansion{.function = callee, .call_site = call.source};
    const auto bind = [&](const std::vector<uint32_t>& parameters, const std::vector<Operand>& arguments) {
      if (parameters.size() != arguments.size()) {
        throw Malformed(
            fmt::format("PTX line {}: the call does not match the parameters of `{}`", call.line, callee.name));
      }
      for (size_t index = 0; index < parameters.size(); ++index) {
        if (arguments[index].kind != Operand::Kind::variable) {
          throw Unsupported(
              fmt::format("an argument that is not a `.param` variable is not supported (PTX line {})", call.line));
        }
        expansion.arguments[parameters[index]] = arguments[index].id;
      }
    };
    bind(callee.results, at == 1 ? operands[0].parts : std::vector<Operand>{});
    bind(callee.parameters, at + 1 < operands.size() ? operands[at + 1].parts : std::vector<Operand>{});

    const uint32_t skip = add_label();
    if (call.guard) {
      Instruction branch = call;
      branch.guard->negated = !branch.guard->negated;
      add_branch(std::move(branch), skip);
    }
    expand(std::move(expansion));
    result_.labels[skip] = result_.instructions.size();
    return true;
  }

  static void renumber(Operand& operand, const Expansion& expansion) {
    if (operand.kind == Operand::Kind::reg) operand.id += expansion.first_register;
    if (operand.kind == Operand::Kind::label) operand.id += expansion.first_label;
    if (operand.kind == Operand::Kind::variable && expansion.arguments.contains(operand.id)) {
      operand.id = expansion.arguments.at(operand.id);
    }
    for (Operand& part : operand.parts) renumber(part, expansion);
  }

  /// Hangs a position in the callee under the call, as if the compiler had inlined it.
  const SourcePosition* reposition(const SourcePosition* position, Expansion& expansion) {
    if (expansion.call_site == nullptr) return position;
    if (position == nullptr) return expansion.call_site;
    if (const auto found = expansion.positions.find(position); found != expansion.positions.end()) return found->second;
    SourcePosition moved = *position;
    if (moved.caller == nullptr) moved.function = expansion.function.name;
    moved.caller = reposition(position->caller, expansion);
    return expansion.positions[position] = &positions_.emplace_back(std::move(moved));
  }

  std::deque<SourcePosition>& positions_;
  std::map<std::string_view, const Function*> functions_;
  std::vector<const Function*> stack_;
  size_t work_ = 0;
  Function result_;
};

}  // namespace

Function inline_calls(const Module& module, const Function& kernel, std::deque<SourcePosition>& positions) {
  return Inliner(module, positions).flatten(kernel);
}

}  // namespace b200sim::ptx
