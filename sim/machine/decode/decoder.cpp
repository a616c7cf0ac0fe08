#include "sim/machine/decode/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/machine/cluster.hpp"
#include "sim/machine/decode/kernel_builder.hpp"
#include "sim/machine/instructions/lanewise.hpp"
#include "sim/machine/special_registers.hpp"
#include "sim/ptx/errors.hpp"
#include "sim/ptx/literal.hpp"

namespace b200sim::machine {
namespace {

using OperandKind = ptx::Operand::Kind;

constexpr size_t kMaxVectorLength = 256;

uint32_t slots_of(ptx::Type type) { return (ptx::size_in_bytes(type) + 3) / 4; }

bool invert_predicate(bool value) { return !value; }
bool equals_case(uint32_t index, uint32_t label) { return index == label; }
int32_t sign_word(int32_t low) { return low >> 31; }

void read_clock(Warp& warp, const Op& op, LaneMask lanes) {
  SlotValues time;
  time.fill(cluster_of(warp).read_clock(warp.site(op, lanes), op.target != 0));
  warp.write(op.dst[0], time.data(), lanes);
}

Op auxiliary(Handler handler, const ptx::Instruction& instruction, uint32_t target = 0) {
  return {.run = handler, .is_auxiliary = true, .target = target, .instruction = &instruction};
}

OpInfo::Operator operator_of(std::string_view opcode) {
  using enum OpInfo::Operator;
  const std::string_view name = opcode.substr(0, opcode.find('.'));
  if (name == "sub") return subtract;
  if (name == "mul" || name == "mad") return product;
  if (name == "and") return bit_and;
  if (name == "or") return bit_or;
  if (name == "selp") return select;
  if (name == "prmt") return permute;
  if (name == "mov" || name == "shfl" || name == "movmatrix") return route;
  return name == "shr" ? shift_right : other;
}

void note_modifier(OpInfo& info, std::string_view modifier) {
  const auto is = [&](auto... names) { return ((modifier == names) || ...); };
  static_assert(ptx::kTypeCount <= 8 * sizeof(info.types));
  if (const auto type = ptx::parse_type(modifier)) info.types |= 1U << static_cast<uint32_t>(*type);
  if (is("rn", "rz", "rm", "rp")) info.rounding = OpInfo::Rounding::stated;
  if (is("rni", "rzi", "rmi", "rpi")) info.rounding = OpInfo::Rounding::to_integer;
  if (is("approx", "full")) info.is_approximate = true;
  if (is("ftz")) info.flushes = true;
  if (is("sat")) info.saturates = true;
  if (is("hi")) info.is_high_half = true;
  if (is("trans")) info.transposes = true;
  if (is("pack::16b", "unpack::16b")) info.packs_columns = true;
  if (is("m8n8")) info.is_8_by_8 = true;
}

}  // namespace

Decoder::Decoder(KernelBuilder& builder, const ptx::Instruction& instruction, OpClass op_class,
                 std::vector<std::string_view> modifiers)
    : builder_(builder),
      instruction_(instruction),
      modifiers_(std::move(modifiers)),
      operand_used_(instruction.operands.size()) {
  op_.instruction = &instruction;
  op_.info.op_class = op_class;
  op_.info.operation = operator_of(instruction.opcode);
  for (const std::string_view modifier : modifiers_) note_modifier(op_.info, modifier);
  if (instruction.guard) {
    if (instruction.guard->kind != OperandKind::reg) malformed("its guard is not a declared register");
    op_.guard = builder.register_slot(instruction.guard->id);
    op_.guard_negated = instruction.guard->negated;
  }
}

bool Decoder::has(std::string_view modifier) const { return std::ranges::count(modifiers_, modifier) != 0; }

bool Decoder::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

std::optional<uint32_t> Decoder::take_one_of(std::initializer_list<std::string_view> choices) {
  const auto found = std::ranges::find_first_of(modifiers_, choices);
  if (found == modifiers_.end()) return std::nullopt;
  const uint32_t position = std::ranges::find(choices, *found) - choices.begin();
  modifiers_.erase(found);
  return position;
}

std::optional<std::string_view> Decoder::take_prefixed(std::string_view prefix) {
  const auto found = std::ranges::find_if(modifiers_, [&](auto modifier) { return modifier.starts_with(prefix); });
  if (found == modifiers_.end()) return std::nullopt;
  const std::string_view rest = found->substr(prefix.size());
  modifiers_.erase(found);
  return rest;
}

std::optional<ptx::Type> Decoder::peek_type() const {
  for (const std::string_view modifier : modifiers_) {
    if (const auto type = ptx::parse_type(modifier)) return type;
  }
  return std::nullopt;
}

ptx::Type Decoder::take_type() {
  const std::optional<ptx::Type> type = peek_type();
  if (!type) unsupported("this type");
  take(to_string(*type));
  return *type;
}

const ptx::Operand& Decoder::operand(size_t index) {
  if (index >= operand_count()) malformed(fmt::format("it needs at least {} operands", index + 1));
  operand_used_[index] = true;
  return instruction_.operands[index];
}

uint32_t Decoder::read(const ptx::Operand& operand, ptx::Type type) {
  if (operand.kind != OperandKind::vector) {
    read_scalar(operand, type);
    return 1;
  }
  if (operand.parts.size() > kMaxVectorLength) malformed("a vector is too long");
  for (const ptx::Operand& element : operand.parts) read_scalar(element, type);
  return operand.parts.size();
}

uint32_t Decoder::write(const ptx::Operand& operand, ptx::Type type) {
  if (operand.kind != OperandKind::vector) {
    write_scalar(operand, type);
    return 1;
  }
  if (operand.parts.size() > kMaxVectorLength) malformed("a vector is too long");
  for (const ptx::Operand& element : operand.parts) write_scalar(element, type);
  return operand.parts.size();
}

void Decoder::write_with_predicate(size_t index, ptx::Type type) {
  const ptx::Operand& both = operand(index);
  const bool is_pair = both.kind == OperandKind::pair;
  write_scalar(is_pair ? both.parts[0] : both, type);
  write_scalar(is_pair ? both.parts[1] : ptx::Operand{}, ptx::Type::pred);
}

void Decoder::read_constant(uint32_t value) { sources_.push_back(builder_.constant(value)); }
void Decoder::read_carry() { sources_.push_back(builder_.carry()); }
void Decoder::write_carry() { destinations_.push_back(builder_.carry()); }

void Decoder::read_literal(uint64_t bits, ptx::Type type) {
  for (uint32_t word = 0; word < slots_of(type); ++word, bits >>= 32) read_constant(bits);
}

void Decoder::read_scalar(const ptx::Operand& operand, ptx::Type type) {
  const size_t end = sources_.size() + slots_of(type);
  switch (operand.kind) {
    case OperandKind::reg:
      if (slots_of(builder_.register_type(operand.id)) < slots_of(type)) {
        malformed(fmt::format("a source register is narrower than .{}", to_string(type)));
      }
      for (Slot slot = builder_.register_slot(operand.id); sources_.size() < end; ++slot) sources_.push_back(slot);
      break;
    case OperandKind::integer:
    case OperandKind::f32:
    case OperandKind::f64: read_literal(ptx::literal_bits(operand, type), type); break;
    case OperandKind::sink: break;
    case OperandKind::variable: {
      const ptx::Variable& variable = builder_.module().variables[operand.id];
      const uint64_t address = builder_.address_of(operand.id) + operand.value;
      if (variable.space == ptx::Space::shared) {
        sources_.push_back(builder_.constant(address, true));
      } else if (variable.is_extern) {
        malformed(fmt::format("none of the files that were linked defines `{}`", ptx::demangle(variable.name)));
      } else {
        read_literal(address, type);
      }
      break;
    }
    case OperandKind::name: {
      const std::optional<SpecialRegister> special = find_special_register(operand.name);
      if (!special)
        unsupported(fmt::format("the operand `{}`, which is no declared register or variable", operand.name));
      sources_.push_back(special->changes ? builder_.temporary() : builder_.special_register(special->index));
      const bool in_nanoseconds = operand.name.starts_with("%globaltimer");
      if (special->changes) builder_.add({auxiliary(read_clock, instruction_, in_nanoseconds), {sources_.back()}});
      break;
    }
    default: malformed("a source is not a register or a value");
  }
  while (sources_.size() < end) read_constant(0);
  if (operand.negated) {
    const Slot inverse = builder_.temporary();
    builder_.add({auxiliary(lanewise<invert_predicate>, instruction_), {inverse}, {sources_.back()}});
    sources_.back() = inverse;
  }
}

void Decoder::write_scalar(const ptx::Operand& operand, ptx::Type type) {
  if (destinations_.empty()) op_.info.result_type = type;
  if (operand.kind == OperandKind::sink) {
    for (uint32_t word = 0; word < slots_of(type); ++word) destinations_.push_back(builder_.temporary());
    return;
  }
  if (operand.kind != OperandKind::reg) malformed("a destination is not a declared register");
  const Slot first = builder_.register_slot(operand.id);
  const uint32_t register_slots = slots_of(builder_.register_type(operand.id));
  if (register_slots < slots_of(type)) malformed(fmt::format("a destination is narrower than .{}", to_string(type)));
  for (uint32_t word = 0; word < slots_of(type); ++word) destinations_.push_back(first + word);
  // `ld` and `cvt` may write a narrow value to a 64-bit register.
  if (register_slots == 2 && slots_of(type) == 1) widenings_.push_back({first, first + 1, ptx::is_signed(type)});
}

int64_t Decoder::literal(size_t index) {
  if (operand(index).kind != OperandKind::integer) malformed(fmt::format("operand {} must be a literal", index + 1));
  return operand(index).value;
}

int64_t Decoder::read_address(const ptx::Operand& address) {
  if (address.kind != OperandKind::address) malformed("an address must stand in square brackets");
  const ptx::Operand& base = address.parts[0];
  const bool is_narrow = base.kind == OperandKind::reg && slots_of(builder_.register_type(base.id)) == 1;
  const size_t first = sources_.size();
  read_scalar(base, is_narrow ? ptx::Type::u32 : ptx::Type::u64);
  if (is_narrow) read_constant(0);
  if (first < 8 * sizeof(op_.info.address_sources)) op_.info.address_sources |= 3U << first;
  for (size_t index = 0; index < std::min(address_bases_.size(), operand_count()); ++index) {
    if (&address == &instruction_.operands[index]) address_bases_[index] = sources_[first];
  }
  return address.value;
}

bool Decoder::is_predicate(const ptx::Operand& operand) const {
  return operand.kind == OperandKind::reg && builder_.register_type(operand.id) == ptx::Type::pred;
}

const ptx::Variable* Decoder::named_variable(const ptx::Operand& operand) const {
  const ptx::Operand& base = operand.kind == OperandKind::address ? operand.parts[0] : operand;
  return base.kind == OperandKind::variable ? &builder_.module().variables[base.id] : nullptr;
}

void Decoder::run(Handler handler, Flow flow) {
  op_.run = handler;
  op_.flow = flow;
}

void Decoder::branch_to(const ptx::Operand& label) {
  if (label.kind != OperandKind::label) malformed("its target is not a label");
  op_.flow = Flow::branch;
  op_.target = label.id;
}

void Decoder::branch_to_one_of(const std::vector<ptx::Operand>& labels) {
  for (const ptx::Operand& label : labels) {
    if (label.kind != OperandKind::label) malformed("a target is not a label");
    branch_table_.push_back(label.id);
  }
  if (op_.guard != kNoSlot) unsupported("a guard on an indexed branch");
}

const ptx::Module& Decoder::module() const { return builder_.module(); }
const DeviceSpec& Decoder::device() const { return builder_.device(); }
void Decoder::note_register_request(uint32_t count) { builder_.note_register_request(count); }

void Decoder::unsupported(const std::string& what) { throw ptx::Unsupported("b200sim does not implement " + what); }
void Decoder::malformed(const std::string& why) { throw ptx::Malformed(why); }

void Decoder::finish() {
  if (!modifiers_.empty()) unsupported(fmt::format("the modifier `.{}` here", modifiers_.front()));
  if (std::ranges::count(operand_used_, false) != 0)
    unsupported(fmt::format("the form with {} operands", operand_count()));
  if (op_.run == nullptr && op_.flow != Flow::branch && op_.flow != Flow::exit) unsupported("this form");
  builder_.add({.op = op_, .destinations = destinations_, .sources = sources_, .address_bases = address_bases_});

  for (const Widening& widening : widenings_) {
    Op widen = auxiliary(widening.is_signed ? lanewise<sign_word> : copy_slots, instruction_);
    widen.guard = op_.guard;
    widen.guard_negated = op_.guard_negated;
    builder_.add({widen, {widening.high}, {widening.is_signed ? widening.low : builder_.constant(0)}});
  }
  for (uint32_t index = 0; index < branch_table_.size(); ++index) {
    Op branch = auxiliary(nullptr, instruction_, branch_table_[index]);
    branch.flow = Flow::branch;
    branch.guard = builder_.temporary();
    builder_.add(
        {auxiliary(lanewise<equals_case>, instruction_), {branch.guard}, {sources_[0], builder_.constant(index)}});
    builder_.add({branch});
  }
}

}  // namespace b200sim::machine
