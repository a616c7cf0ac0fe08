#include "sim/timing/program.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "sim/timing/list_scheduler.hpp"

namespace b200sim::timing {
namespace {

constexpr Value kLiteral = kNone;
/// ptxas predicates this many ops rather than branch around them.
constexpr uint32_t kPredicatedOps = 8;

/// Whether the branch survives as an instruction. Unconditional ones that go forward are a matter of block order.
bool is_real_branch(const machine::Kernel& kernel, uint32_t index) {
  const machine::Op& op = kernel.ops[index];
  if (op.target <= index) return true;
  if (op.guard == machine::kNoSlot) return false;
  return op.target - index - 1 > kPredicatedOps ||
         std::any_of(&op + 1, kernel.ops.data() + op.target,
                     [](const machine::Op& skipped) { return skipped.flow == machine::Flow::branch; });
}

/// Lowers one block: its ops become a graph of nodes, in which node n gives the value `slot_count + n`.
class BlockCompiler {
 public:
  BlockCompiler(const machine::Kernel& kernel, const DeviceTable& table, const machine::BasicBlock& flow)
      : kernel_(kernel), table_(table), flow_(flow), held_(kernel.slot_count) {
    std::iota(held_.begin(), held_.end(), 0);
    for (const auto& constant : kernel.constants) held_[constant.slot] = kLiteral;
    block_.first_op = flow.begin;
    block_.end_op = flow.end;
  }

  Block compile(uint32_t& value_count) {
    for (uint32_t index = flow_.begin; index < flow_.end; ++index) add(index);
    for (const machine::Slot slot : flow_.live_out) {
      if (held_[slot] != slot && held_[slot] != kLiteral) {
        block_.outputs.push_back({slot, held_[slot]});
        if (Node* node = producer(held_[slot])) ++node->uses;
      }
    }
    for (Node& node : nodes_) absorb_inputs(node);
    const uint32_t values = emit();
    block_.instructions = schedule(std::move(block_.instructions), kernel_.slot_count, values);
    value_count = std::max(value_count, values);
    return std::move(block_);
  }

 private:
  struct Node {
    uint32_t op;
    Recipe recipe;
    std::vector<Value> inputs;
    bool is_offset = false;  ///< a register plus a literal, which an address can hold
    bool is_absorbed = false;
    uint32_t uses = 0;
  };

  Node* producer(Value value) { return value < kernel_.slot_count ? nullptr : &nodes_[value - kernel_.slot_count]; }

  void add(uint32_t index) {
    const machine::Op& op = kernel_.ops[index];
    const bool is_guarded = op.guard != machine::kNoSlot;
    Node node{index, recipe_for(op.info, table_)};
    if (op.flow == machine::Flow::branch) {
      if (!is_real_branch(kernel_, index)) return;
      block_.jump_clocks = table_.taken_branch;
    }
    block_.relinquishes_permit |= op.info.is(machine::OpClass::tmem_relinquish);
    // A guarded move is a select.
    if (node.recipe.chain.empty() && is_guarded && !op.is_auxiliary) node.recipe.chain = {table_.alu};

    for (const machine::Slot slot : op.sources()) add_input(node, held_[slot]);
    if (is_guarded) add_input(node, held_[op.guard]);
    const bool is_pure = node.recipe.ordering == Ordering::free && op.flow == machine::Flow::plain;
    if (node.recipe.chain.empty() || (is_pure && node.inputs.empty())) {
      rename(op, node.inputs);
      return;
    }
    node.is_offset = node.recipe.fusion == Fusion::integer_add && !is_guarded && held_[op.sources().back()] == kLiteral;
    if (is_guarded || op.src_count > 2 * op.dst_count) node.recipe.fusion = Fusion::none;
    for (const Value input : node.inputs) {
      if (Node* source = producer(input)) ++source->uses;
    }
    for (const machine::Slot slot : op.destinations()) held_[slot] = kernel_.slot_count + nodes_.size();
    nodes_.push_back(std::move(node));
  }

  static void add_input(Node& node, Value value) {
    if (value != kLiteral && std::ranges::find(node.inputs, value) == node.inputs.end()) node.inputs.push_back(value);
  }

  /// For an op that leaves no instruction behind.
  void rename(const machine::Op& op, const std::vector<Value>& inputs) {
    std::vector<Value> values(op.dst_count, inputs.empty() ? kLiteral : std::ranges::max(inputs));
    if (op.dst_count == op.src_count) {
      std::ranges::transform(op.sources(), values.begin(), [&](machine::Slot slot) { return held_[slot]; });
    }
    for (size_t i = 0; i < values.size(); ++i) held_[op.dst[i]] = values[i];
  }

  static bool absorbs(const Node& user, const Node& source) {
    if (user.recipe.ordering != Ordering::free) return source.is_offset;
    if (source.recipe.fusion == Fusion::sign) return true;
    return source.uses == 1 && fuses(source.recipe.fusion, user.recipe.fusion);
  }

  void absorb_inputs(Node& node) {
    for (const Value input : std::exchange(node.inputs, {})) {
      Node* source = producer(input);
      if (!source || !absorbs(node, *source)) {
        add_input(node, input);
        continue;
      }
      source->is_absorbed = --source->uses == 0;
      for (const Value inherited : source->inputs) {
        add_input(node, inherited);
        if (Node* origin = producer(inherited); origin && !source->is_absorbed) ++origin->uses;
      }
      // No instruction has a fourth input.
      if (source->recipe.fusion != Fusion::sign) node.recipe.fusion = Fusion::none;
    }
  }

  /// Returns the number of values, with those between the links of a chain.
  uint32_t emit() {
    Value next_value = kernel_.slot_count + nodes_.size();
    for (size_t index = 0; index < nodes_.size(); ++index) {
      Node& node = nodes_[index];
      if (node.is_absorbed) continue;
      std::vector<Value> inputs = std::move(node.inputs);
      for (const Cost& cost : node.recipe.chain) {
        const bool is_last = &cost == &node.recipe.chain.back();
        const bool is_branch = kernel_.ops[node.op].flow == machine::Flow::branch;
        const Value result = is_last ? kernel_.slot_count + index : next_value++;
        block_.instructions.push_back({.cost = cost,
                                       .ordering = node.recipe.ordering,
                                       .input_delay = static_cast<uint8_t>(is_branch ? table_.predicate_to_branch : 0),
                                       .has_events = is_last && node.recipe.ordering != Ordering::free,
                                       .op = node.op,
                                       .result = result,
                                       .inputs = std::exchange(inputs, {result})});
      }
    }
    return next_value;
  }

  const machine::Kernel& kernel_;
  const DeviceTable& table_;
  const machine::BasicBlock& flow_;
  std::vector<Value> held_;  ///< by each slot, so far
  std::vector<Node> nodes_;
  Block block_;
};

uint32_t entry_op(const machine::Kernel& kernel, const Block& block) {
  const auto ordered = std::ranges::find_if(block.instructions, [&](const Instruction& instruction) {
    return instruction.has_events && !kernel.ops[instruction.op].is_auxiliary;
  });
  if (ordered != block.instructions.end()) return ordered->op;
  uint32_t op = block.first_op;
  while (op + 1 < block.end_op && kernel.ops[op].is_auxiliary) ++op;
  return op;
}

}  // namespace

Program compile(const machine::Kernel& kernel, const DeviceTable& table) {
  Program program{.block_entered_at = std::vector<uint32_t>(kernel.ops.size(), kNone)};
  for (const machine::BasicBlock& flow : kernel.blocks) {
    Block block = BlockCompiler(kernel, table, flow).compile(program.value_count);
    program.block_entered_at[entry_op(kernel, block)] = program.blocks.size();
    program.blocks.push_back(std::move(block));
  }
  return program;
}

}  // namespace b200sim::timing
