// Ops that compute in registers, and the branches that choose between them.
#include <fmt/core.h>

#include <algorithm>

#include "sim/debug/scene.hpp"
#include "sim/debug/why/slicer.hpp"
#include "sim/machine/data_flow.hpp"

namespace b200sim::debug {
namespace {

using machine::Op;
using machine::OpClass;
using machine::Site;
using machine::Slot;

/// Stands for "the last branch that the lane came through".
constexpr Slot kLastBranch = 1 << 20;

struct ValueType {
  NumberType number;
  uint32_t count = 1;  ///< side by side
  bool is_predicate = false;

  uint32_t slots() const { return (number.bits * count + 31) / 32; }
};

ValueType value_type(ptx::Type type) {
  std::string_view name = ptx::to_string(type);
  const bool is_pair = name.ends_with("x2");
  if (is_pair) name.remove_suffix(2);
  return {find_number_type(name).value_or(*find_number_type("b8")), is_pair ? 2U : 1U, type == ptx::Type::pred};
}

/// The last type in an opcode is that of its sources.
ValueType source_type(const Op& op) {
  std::string_view rest = op.instruction->opcode;
  for (size_t dot = 0; (dot = rest.rfind('.')) != std::string_view::npos; rest = rest.substr(0, dot)) {
    if (const auto type = ptx::parse_type(rest.substr(dot + 1))) return value_type(*type);
  }
  return value_type(ptx::Type::b32);
}

std::string value_text(const ValueType& type, const Registers& registers, std::span<const Slot> slots, uint32_t lane,
                       uint32_t half) {
  uint64_t raw = registers[slots[0]][lane];
  if (type.slots() == 2) raw |= uint64_t{registers[slots[1]][lane]} << 32;
  if (type.is_predicate) return raw != 0 ? "true" : "false";
  return type.number.text(type.count == 2 ? raw >> half * type.number.bits : raw);
}

using Operator = machine::OpInfo::Operator;

bool permutes_bytes(const Op& op) {
  const Operator operation = op.info.operation;
  return !op.is_auxiliary && !op.info.is_move && (operation == Operator::route || operation == Operator::permute);
}

Node::Kind kind_of(const Op& op) {
  if (op.info.is(OpClass::warp_mma)) return Node::Kind::mma;
  if (!machine::is_register_only(op) || op.info.is(OpClass::vote)) return Node::Kind::opaque;
  if (op.info.is(OpClass::shuffle)) return Node::Kind::shuffle;
  return op.is_auxiliary || op.info.is(OpClass::move) || permutes_bytes(op) ? Node::Kind::move : Node::Kind::arithmetic;
}

}  // namespace

/// An op's other events follow its step, and must see the register wanted already.
void Slicer::find_register() {
  uint32_t time = time_;
  while (time > 0 && !std::holds_alternative<Recording::Step>(recording_.events[time].what)) --time;
  const auto* step = std::get_if<Recording::Step>(&recording_.events[time].what);
  const Site& asked = register_question_->site;
  if (step == nullptr || step->site.cta != asked.cta || step->site.warp != asked.warp ||
      (step->site.lanes & asked.lanes) == 0)
    return;
  const std::vector<WarpPast::Owner> written = registers_written(*step->site.op);
  bool is_found = false;
  for (uint32_t part = 0; part < written.size(); ++part) {
    if (written[part].name != register_question_->name) continue;
    want_register(asked, step->site.op->dst[part], machine::first_lane(asked.lanes), kWord, 0);
    is_found = true;
  }
  if (is_found) register_question_.reset();
}

void Slicer::undo(const Recording::Step& step) {
  const Site& site = step.site;
  const Op& op = *site.op;
  if (op.flow == machine::Flow::branch && op.guard != machine::kNoSlot) follow_branch(step);
  for (const Slot slot : op.destinations()) follow_guard(site, slot, step.present & ~site.lanes);
  if (site.lanes == 0 || op.dst_count == 0) return;

  Registers& registers = registers_of(site);
  Registers results(op.dst_count);
  for (uint32_t part = 0; part < op.dst_count; ++part) results[part] = registers[op.dst[part]];
  for (uint32_t part = op.dst_count; part-- > 0; recording_.overwritten.pop_back()) {
    for (const uint32_t lane : machine::each_lane(site.lanes))
      registers[op.dst[part]][lane] = recording_.overwritten.back()[lane];
  }
  if (op.info.is(OpClass::wgmma)) return;  // its own event has dealt with it, and may want its registers again
  for (uint32_t part = 0; part < op.dst_count; ++part) {
    for (const uint64_t word : wanted_words(register_cell(site, op.dst[part], 0), machine::kWarpSize)) {
      const uint32_t lane = word % machine::kWarpSize;
      if ((site.lanes & machine::lane_bit(lane)) == 0) continue;
      for (const Made& made : define(register_cell(site, op.dst[part], lane), kWord, kind_of(op), site, lane)) {
        if (op.guard != machine::kNoSlot) want_register(site, op.guard, lane, kWord, made.node, Role::condition);
        follow_sources(site, part, lane, made, results);
      }
    }
  }
}

/// The op would have written the slot, but for its guard. So the guard is why the older value is still there.
void Slicer::follow_guard(const Site& site, Slot written, machine::LaneMask lanes) {
  if (lanes == 0) return;
  for (const uint64_t word : wanted_words(register_cell(site, written, 0), machine::kWarpSize)) {
    const uint32_t lane = word % machine::kWarpSize;
    if ((lanes & machine::lane_bit(lane)) == 0) continue;
    want_register(site, site.op->guard, lane, kWord, wanted_[register_cell(site, written, lane)].back().user,
                  Role::condition);
  }
}

void Slicer::follow_branch(const Recording::Step& step) {
  const Site& site = step.site;
  for (const uint64_t word : wanted_words(register_cell(site, kLastBranch, 0), machine::kWarpSize)) {
    const uint32_t lane = word % machine::kWarpSize;
    if ((step.present & machine::lane_bit(lane)) == 0) continue;
    const auto chosen = wanted_.extract(register_cell(site, kLastBranch, lane));
    for (const Want& one : chosen.mapped()) want_register(site, site.op->guard, lane, kWord, one.user, Role::condition);
  }
  const auto [entry, is_new] = skipped_by_branch_.try_emplace(site.op);
  std::vector<Slot>& skipped = entry->second;
  if (is_new) {
    for (const Op* op = site.op; op < &launch_.kernel->ops[site.op->target]; ++op)
      std::ranges::copy(op->destinations(), std::back_inserter(skipped));
    std::ranges::sort(skipped);
    skipped.erase(std::ranges::unique(skipped).begin(), skipped.end());
  }
  for (const Slot slot : skipped) follow_guard(site, slot, site.lanes);
}

/// Runs the op on bytes that say where they are, and sees which come out.
void Slicer::follow_permutation(const Site& site, uint32_t part, uint32_t lane, Made made) {
  const Op& op = *site.op;
  const bool crosses_lanes = op.info.is(OpClass::shuffle);
  const bool is_prmt = op.info.operation == Operator::permute;
  const uint32_t data_sources = crosses_lanes ? 1 : op.src_count - static_cast<int>(is_prmt);
  Registers sources;
  for (uint32_t index = 0; index < op.src_count; ++index) {
    sources.push_back(registers_of(site)[op.src[index]]);
    for (uint32_t from = 0; from < machine::kWarpSize && index < data_sources; ++from) {
      sources.back()[from] = 0x04030201 + 0x04040404 * (crosses_lanes ? from : index);
    }
  }
  Registers results(op.dst_count);
  recording_.view->evaluate(site, sources, results);
  for (const uint32_t byte : machine::each_lane(made.bytes)) {
    const uint32_t place = (results[part][lane] >> 8 * byte & 0xFF) - 1;
    if (place >= 4 * (crosses_lanes ? machine::kWarpSize : data_sources) || (crosses_lanes && part != 0)) continue;
    want_register(site, op.src[crosses_lanes ? 0 : place / 4], crosses_lanes ? place / 4 : lane, 1 << place % 4,
                  made.node);
  }
}

void Slicer::follow_sources(const Site& site, uint32_t part, uint32_t lane, Made made, const Registers& results) {
  const Op& op = *site.op;
  Node& node = nodes_[made.node];
  if (node.kind == Node::Kind::opaque) return;
  if (node.kind == Node::Kind::mma) {
    follow_warp_mma(site, part, lane, made);
    return;
  }
  if (op.info.is_move) {
    want_register(site, op.src[part], lane, made.bytes, made.node);
    if (is_constant_[op.src[part]]) want_register(site, kLastBranch, lane, kWord, made.node);
    return;
  }
  if (permutes_bytes(op)) {
    follow_permutation(site, part, lane, made);
    return;
  }
  if (node.kind == Node::Kind::shuffle) {
    for (const uint32_t from : machine::each_lane(site.lanes)) want_register(site, op.src[0], from, kWord, made.node);
    return;
  }

  const Registers& registers = registers_of(site);
  const ValueType from = op.is_auxiliary ? value_type(ptx::Type::b32) : source_type(op);
  const ValueType to = value_type(op.info.result_type);
  // Of a pair, only one half may be wanted.
  const Bytes low_half = (1U << to.number.bytes()) - 1;
  const uint32_t half = to.slots() == 2 ? part : static_cast<uint32_t>((made.bytes & low_half) == 0);
  const bool is_half = to.count == 2 && to.number.bits >= 8 && (to.slots() == 2 || half == 1 || made.bytes <= low_half);
  const bool selects = op.info.operation == Operator::select;
  const uint32_t width = from.slots();
  std::string operands;
  for (uint32_t first = 0; first < op.src_count; first += width) {
    const std::span<const Slot> slots = op.sources().subspan(first, std::min(width, op.src_count - first));
    const bool is_condition = selects && first == 2 * width;
    if (is_half && from.count == 1 && op.src_count == 2 && first == half) continue;  // cvt packs its first source high
    ValueType type = slots.size() == width ? from : value_type(ptx::Type::b32);
    if (is_condition) type = value_type(ptx::Type::pred);
    operands += (operands.empty() ? "" : ", ") + value_text(type, registers, slots, lane, half);
    if (selects && !is_condition && (registers[op.src[2 * width]][lane] != 0) != (first == 0)) continue;
    for (uint32_t word = 0; word < slots.size(); ++word) {
      if (is_half && from.count == 2 && width == 2 && word != half) continue;
      const bool keeps_bytes =
          (selects && !is_condition) || (is_half && from.count == 2 && from.number.bits == to.number.bits);
      want_register(site, slots[word], lane, keeps_bytes ? made.bytes : kWord, made.node,
                    is_condition ? Role::condition : Role::data);
    }
  }
  const std::array<Slot, 2> own{to.slots() == 2 ? 0 : part, std::min<Slot>(1, op.dst_count - 1)};
  node.n = is_half ? half : 0;
  node.calculation =
      fmt::format("{}({}) = {}", op.instruction->opcode, operands, value_text(to, results, own, lane, half));
  if (op.info.is(OpClass::exp2) && node.calculation.ends_with("= 0") && operands != "-inf")
    node.calculation += ", an underflow";
}

}  // namespace b200sim::debug
