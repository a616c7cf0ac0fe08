#include "sim/timing/roles.hpp"

#include <algorithm>
#include <bitset>

namespace b200sim::timing {
namespace {

/// How often a warp ran each block.
using Visits = std::vector<uint64_t>;

Visits visits_of(const Program& program, const std::vector<Step>& steps) {
  Visits visits(program.blocks.size());
  for (const Step& step : steps) {
    if (step.kind == Step::Kind::block) ++visits[step.index];
  }
  return visits;
}

/// Whether most of the instructions of either are in blocks that both ran.
bool run_the_same_code(const Program& program, const Visits& a, const Visits& b) {
  uint64_t common = 0;
  uint64_t all = 0;
  for (size_t block = 0; block < a.size(); ++block) {
    const uint64_t instructions = (a[block] + b[block]) * program.blocks[block].instructions.size();
    all += instructions;
    if (a[block] > 0 && b[block] > 0) common += instructions;
  }
  return 4 * common >= 3 * all;
}

std::string name_for(const machine::Kernel& kernel, const Program& program, const Visits& visits) {
  using enum machine::OpClass;
  std::bitset<machine::kOpClasses> classes;
  bool has_bulk_load = false;
  for (size_t block = 0; block < visits.size(); ++block) {
    for (uint32_t op = program.blocks[block].first_op; visits[block] > 0 && op < program.blocks[block].end_op; ++op) {
      const machine::OpInfo& info = kernel.ops[op].info;
      classes.set(static_cast<size_t>(info.op_class));
      has_bulk_load |= info.is(bulk_copy) && info.space == ptx::Space::shared;
    }
  }
  const auto runs = [&](auto... any) { return (classes[static_cast<size_t>(any)] || ...); };
  std::string name;
  const auto add_if = [&](bool does, const char* word) {
    if (does) name += (name.empty() ? "" : "+") + std::string(word);
  };
  add_if(has_bulk_load || runs(cp_async), "load");
  add_if(runs(tcgen05_mma, wgmma, warp_mma), "mma");
  add_if(runs(exp2), "exp");
  add_if(!runs(exp2) && runs(tmem_load), "tmem");
  add_if(name.empty() && runs(bulk_copy, bulk_reduction), "store");
  add_if(name.empty() && runs(store, atomic, exchange, reduction), "compute");
  add_if(name.empty(), runs(mbarrier_arrive) ? "relay" : "idle");
  return name;
}

void add_instructions(const machine::Kernel& kernel, const Program& program, const Visits& visits, trace::Role& role) {
  static constexpr std::array<const char*, kPipes> kPipeNames{"", "fma", "alu", "mufu", "fp64", "shuffle", "tensor"};
  for (size_t index = 0; index < visits.size(); ++index) {
    if (visits[index] == 0) continue;
    const Block& block = program.blocks[index];
    for (uint32_t op = block.first_op; op < block.end_op; ++op) {
      if (kernel.ops[op].is_auxiliary) continue;
      role.instructions[std::string(kernel.ops[op].instruction->opcode)] += visits[index];
    }
    role.pipe_clocks["issue"] += visits[index] * block.instructions.size();
    for (const Instruction& instruction : block.instructions) {
      if (instruction.cost.pipe == Pipe::none) continue;
      role.pipe_clocks[kPipeNames[static_cast<size_t>(instruction.cost.pipe)]] +=
          visits[index] * instruction.cost.interval;
    }
  }
}

}  // namespace

Roles find_roles(const machine::Kernel& kernel, const Program& program, const Recording& recording) {
  Roles found;
  std::vector<Visits> first_members;
  std::vector<Visits> totals;
  for (size_t warp = 0; warp < recording.warps.size(); ++warp) {
    const Visits visits = visits_of(program, recording.warps[warp]);
    const std::string name = name_for(kernel, program, visits);
    size_t role = 0;
    while (role < first_members.size() &&
           (found.roles[role].name != name || !run_the_same_code(program, first_members[role], visits))) {
      ++role;
    }
    if (role == first_members.size()) {
      found.roles.push_back({name});
      first_members.push_back(visits);
      totals.emplace_back(visits.size());
    }
    std::ranges::transform(totals[role], visits, totals[role].begin(), std::plus{});
    std::vector<uint32_t>& warps = found.roles[role].warps;
    if (std::ranges::count(warps, warp % recording.warps_per_cta) == 0) warps.push_back(warp % recording.warps_per_cta);
    found.role_of.push_back(role);
  }
  for (size_t role = 0; role < totals.size(); ++role)
    add_instructions(kernel, program, totals[role], found.roles[role]);
  return found;
}

}  // namespace b200sim::timing
