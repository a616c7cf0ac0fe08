#include "sim/debug/scene.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstring>

namespace b200sim::debug {

const ClusterPast& Scene::past() const {
  for (const ClusterPast* one : resident) {
    if (one->cluster->index() == place.cluster) return *one;
  }
  throw CommandError(
      place.time == kLaunchStart
          ? "the launch has not begun; `step` runs to its first line"
          : "the launch is over, so only global memory is left; `back` and `reverse-continue` go into it");
}

const machine::Op* Scene::op_of(const machine::Warp& warp, uint32_t lane) const {
  const machine::LaneMask bit = machine::lane_bit(lane);
  if (running && running_cluster == place.cluster && running->cta == warp.cta_rank && running->warp == warp.index &&
      (running->lanes & bit) != 0) {
    return running->op;
  }
  if ((warp.live & bit) == 0) return nullptr;
  for (const machine::Wait& wait : cluster().waits()) {
    if (wait.site.cta == warp.cta_rank && wait.site.warp == warp.index && (wait.site.lanes & bit) != 0)
      return wait.site.op;
  }
  return &launch.kernel->ops[warp.pc[lane]];
}

const machine::Op& Scene::op() const {
  const machine::Op* found = op_of(warp(), place.lane);
  if (found == nullptr) {
    throw CommandError(fmt::format("lane {} of warp {} has exited; `warps` lists the others", place.lane, place.warp));
  }
  return *found;
}

std::optional<uint64_t> Scene::iteration() const {
  if (!running || running->op != &op() || running->warp != place.warp || running->cta != place.cta) return std::nullopt;
  const std::vector<uint32_t> arrivals = lines.arrivals_at(lines[lines.line_of(op(), place.depth)]);
  if (place.time % 2 != 0 || std::ranges::count(arrivals, lines.index_of(op())) == 0) return std::nullopt;
  uint64_t count = 0;
  for (const uint32_t index : arrivals) count += warp_past().executions[index];
  return count;
}

std::vector<std::string_view> operand_names(const ptx::Instruction& instruction) {
  const auto is_in_word = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::strchr("%$_.:", letter);
  };
  std::vector<std::string_view> names;
  const std::string_view text = instruction.text;
  for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_in_word)) != text.end();) {
    const std::string_view word(at, std::find_if_not(at, text.end(), is_in_word));
    if (std::isdigit(static_cast<unsigned char>(word[0])) == 0) names.push_back(word.substr(0, word.find('.')));
    at += word.size();
  }
  const size_t opcode = text.starts_with('@') ? 1 : 0;
  // The loads and stores that a call becomes all have the call's text.
  if (names.size() <= opcode || names[opcode] == "call") return {};
  names.erase(names.begin() + opcode);
  return names;
}

std::vector<WarpPast::Owner> registers_written(const machine::Op& op) {
  if (op.dst_count == 0 || op.instruction->operands.empty() || op.is_auxiliary) return {};
  const ptx::Operand& first = op.instruction->operands[0];
  const std::span<const ptx::Operand> parts = first.parts.empty() ? std::span(&first, 1) : std::span(first.parts);
  const std::vector<std::string_view> names = operand_names(*op.instruction);
  size_t next_name = op.instruction->text.starts_with('@') ? 1 : 0;
  if (names.size() < next_name + parts.size()) return {};
  // What is left over is a carry, or a predicate that the instruction does not name.
  const bool is_wide = op.dst_count >= 2 * parts.size() && op.info.op_class != machine::OpClass::shuffle &&
                       op.info.has_type(ptx::Type::b64, ptx::Type::u64, ptx::Type::s64, ptx::Type::f64,
                                        ptx::Type::f32x2, ptx::Type::b128) &&
                       op.info.result_type != ptx::Type::pred;
  const bool widens = op.dst_count == 2 && ptx::size_in_bytes(op.info.result_type) == 8;
  const uint32_t words = is_wide || widens ? op.dst_count / parts.size() / 2 * 2 : 1;
  std::vector<WarpPast::Owner> owners;
  for (const ptx::Operand& part : parts) {
    const std::string_view name = names[next_name++];
    for (uint32_t word = 0; word < words && owners.size() < op.dst_count; ++word) {
      owners.push_back({.name = part.kind == ptx::Operand::Kind::reg ? name : "", .word = word, .writer = &op});
    }
  }
  return owners;
}

std::string cta_name(const machine::Launch& launch, machine::Dim3 block) {
  return launch.grid.count() == launch.grid.x ? fmt::format("CTA {}", block.x) : "CTA " + to_string(block);
}

machine::Dim3 cta_at(const machine::Launch& launch, const std::vector<uint32_t>& numbers) {
  if (numbers.size() == 1) return machine::unflatten(numbers[0], launch.grid);
  return {numbers[0], numbers[1], numbers.size() > 2 ? numbers[2] : 0};
}

}  // namespace b200sim::debug
