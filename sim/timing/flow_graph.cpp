#include "sim/timing/flow_graph.hpp"

#include <algorithm>
#include <ranges>

namespace b200sim::timing {
namespace {

using machine::Flow;

bool leaves_block(const machine::Op& op) { return op.flow == Flow::branch || op.flow == Flow::exit; }

std::vector<FlowNode> split_into_blocks(const machine::Kernel& kernel) {
  std::vector<bool> starts(kernel.ops.size() + 1);
  starts[0] = true;
  for (size_t index = 0; index < kernel.ops.size(); ++index) {
    const machine::Op& op = kernel.ops[index];
    if (op.flow == Flow::branch) starts[op.target] = true;
    if (op.flow == Flow::blocking && op.instruction->opcode.find("_wait") != std::string_view::npos)
      starts[index] = true;
    if (leaves_block(op)) starts[index + 1] = true;
  }
  std::vector<FlowNode> nodes;
  for (uint32_t index = 0; index < kernel.ops.size(); ++index) {
    if (starts[index]) nodes.push_back({index, index, std::vector<bool>(kernel.slot_count)});
    ++nodes.back().end;
  }
  return nodes;
}

std::vector<bool> live_in(const machine::Kernel& kernel, const FlowNode& node) {
  std::vector<bool> live = node.live_out;
  for (uint32_t index = node.end; index-- > node.begin;) {
    const machine::Op& op = kernel.ops[index];
    if (op.guard == machine::kNoSlot) {
      for (const machine::Slot slot : op.destinations()) live[slot] = false;
    } else {
      live[op.guard] = true;
    }
    for (const machine::Slot slot : op.sources()) live[slot] = true;
  }
  return live;
}

}  // namespace

std::vector<FlowNode> flow_graph(const machine::Kernel& kernel) {
  std::vector<FlowNode> nodes = split_into_blocks(kernel);
  std::vector<std::vector<bool>> entering(nodes.size(), std::vector<bool>(kernel.slot_count));
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t index = nodes.size(); index-- > 0;) {
      FlowNode& node = nodes[index];
      const auto flow_into = [&](uint32_t op) {
        const size_t next = std::ranges::lower_bound(nodes, op, {}, &FlowNode::begin) - nodes.begin();
        for (size_t slot = 0; next < nodes.size() && slot < kernel.slot_count; ++slot) {
          if (entering[next][slot]) node.live_out[slot] = true;
        }
      };
      const machine::Op& last = kernel.ops[node.end - 1];
      if (last.flow == Flow::branch) flow_into(last.target);
      if (!leaves_block(last) || last.guard != machine::kNoSlot) flow_into(node.end);
      std::vector<bool> live = live_in(kernel, node);
      changed |= live != entering[index];
      entering[index] = std::move(live);
    }
  }
  return nodes;
}

}  // namespace b200sim::timing
