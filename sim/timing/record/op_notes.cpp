#include "sim/timing/record/op_notes.hpp"

#include <map>

#include "sim/machine/instructions/warp_mma.hpp"
#include "sim/machine/instructions/wmma.hpp"
#include "sim/timing/code/recipe.hpp"

namespace b200sim::timing {
namespace {

float flops_of(const machine::Op& op) {
  using enum ptx::Type;
  if (op.info.is(machine::OpClass::warp_mma)) return 2.0F * machine::warp_mma_volume(op) / machine::kWarpSize;
  if (family_of(op) != Family::floating) return 0;
  return (op.info.is(machine::OpClass::multiply_add) ? 2 : 1) * (op.info.has_type(f32x2, f16x2, bf16x2) ? 2 : 1);
}

uint32_t entry_op(const machine::Kernel& kernel, const machine::BasicBlock& block, const DeviceTable& table) {
  uint32_t first = kNone;
  for (uint32_t index = block.begin; index < block.end; ++index) {
    const machine::Op& op = kernel.ops[index];
    if (op.is_auxiliary) continue;
    if (has_events(family_of(op)) || recipe_for(op.info, table).mobility != Mobility::free) return index;
    first = std::min(first, index);
  }
  return first;
}

}  // namespace

std::vector<OpNote> note_ops(const machine::Kernel& kernel, const Program& program, const DeviceTable& table) {
  // By PTX line, since an inlined function has several ops for one.
  std::map<uint32_t, const Instruction*> accesses;
  for (const Instruction& instruction : program.instructions) {
    const machine::Op& op = kernel.ops[instruction.op];
    if (is_access(instruction.family) && family_of(op) == instruction.family) {
      accesses.try_emplace(op.instruction->line, &instruction);
    }
  }
  std::vector<OpNote> notes(kernel.ops.size());
  for (size_t index = 0; index < notes.size(); ++index) {
    const machine::Op& op = kernel.ops[index];
    if (op.is_auxiliary || !op.instruction) continue;
    OpNote& note = notes[index];
    note.flops = flops_of(op);
    if (family_of(op) == Family::clock) note.step = Step::Kind::clock_read;
    if (op.info.is(machine::OpClass::tmem_relinquish)) note.step = Step::Kind::tmem_relinquish;
    note.is_access = is_access(family_of(op));
    note.moves_fragment = machine::moves_wmma_fragment(op.info);
    if (const auto found = accesses.find(op.instruction->line); found != accesses.end()) note.made = found->second;
  }
  for (uint32_t block = 0; block < kernel.blocks.size(); ++block) {
    if (const uint32_t op = entry_op(kernel, kernel.blocks[block], table); op != kNone) notes[op].block = block;
  }
  return notes;
}

}  // namespace b200sim::timing
