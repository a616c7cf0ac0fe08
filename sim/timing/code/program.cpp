#include "sim/timing/code/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "sim/host/elf.hpp"
#include "sim/machine/instructions/warp_mma.hpp"
#include "sim/timing/code/opcodes.hpp"
#include "sim/timing/code/toolkit.hpp"

namespace b200sim::timing {
namespace {

bool ends_block(const SassLine& line) {
  return line.name == "BRA" || line.name == "BRX" || line.name == "EXIT" || line.name == "RET" || line.name == "BPT" ||
         line.name == "CALL";
}

class SassReader {
 public:
  SassReader(const machine::Kernel& kernel, const DeviceTable& table, std::string_view text)
      : kernel_(kernel), table_(table), listing_(parse_listing(text)) {
    for (uint32_t op = 0; op < kernel.ops.size(); ++op) {
      if (kernel.ops[op].instruction) ops_on_line_[kernel.ops[op].instruction->line].push_back(op);
    }
  }

  Program read(Program::Origin origin, uint32_t registers) {
    if (listing_.lines.empty()) throw ToolkitError("nvdisasm listed no instructions");
    program_ = {.origin = origin, .registers = registers};
    for (const SassLine& line : listing_.lines) add_instruction(line);
    split_into_blocks();
    for (uint32_t block = 0; block < program_.blocks.size(); ++block) {
      connect(block);
      defer_mbarrier_waits(program_.blocks[block]);
    }
    return std::move(program_);
  }

 private:
  void add_instruction(const SassLine& line) {
    Instruction instruction = decode_sass(line, table_);
    instruction.op = program_.instructions.empty() ? 0 : program_.instructions.back().op;
    if (const auto found = ops_on_line_.find(line.ptx_line); found != ops_on_line_.end()) {
      const auto alike =
          std::ranges::find(found->second, instruction.family, [&](uint32_t op) { return family_of(kernel_.ops[op]); });
      instruction.op = alike != found->second.end() ? *alike : found->second.front();
    }
    if (instruction.family == Family::warp_mma && !begins_warp_mma(line, instruction.op))
      instruction.family = Family::none;
    count_bank_reads(line, instruction);
    program_.instructions.push_back(instruction);
  }

  /// ptxas cuts an MMA that is too large for the tensor core into several. Only the first is to stand for it.
  bool begins_warp_mma(const SassLine& line, uint32_t op) {
    const uint32_t part = warp_mma_volume(line);
    if (part == 0 || family_of(kernel_.ops[op]) != Family::warp_mma) return true;
    return mma_parts_[op]++ % std::max(machine::warp_mma_volume(kernel_.ops[op]) / part, 1U) == 0;
  }

  /// Even registers are in one bank and odd ones in the other. A source marked `.reuse` stays at hand for the next
  /// instruction that has it in the same place.
  void count_bank_reads(const SassLine& line, Instruction& instruction) {
    const Pipe pipe = instruction.cost.pipe;
    if (pipe != Pipe::fma && pipe != Pipe::imad && pipe != Pipe::alu) return;
    std::string_view operands = line.operands;
    take_until(operands, ',');
    std::set<uint64_t> read;
    for (size_t place = 0; !operands.empty() && place < reusable_.size();) {
      std::string_view operand = take_until(operands, ',');
      operand.remove_prefix(std::min(operand.find_first_not_of(" -|~!"), operand.size()));
      if (operand.starts_with('P')) continue;
      uint64_t& kept = reusable_[place++];
      if (!operand.starts_with('R') || operand.starts_with("RZ")) continue;
      const uint64_t number = leading_number(operand.substr(1));
      if (kept != number && read.insert(number).second) ++instruction.bank_reads[number % 2];
      kept = operand.find(".reuse") != std::string_view::npos ? number : kNone;
    }
  }

  uint32_t line_of(std::string_view label) const {
    const auto found = listing_.labels.find(label);
    return found != listing_.labels.end() && found->second < listing_.lines.size() ? found->second : kNone;
  }

  void split_into_blocks() {
    std::set<uint32_t> starts{0, static_cast<uint32_t>(listing_.lines.size())};
    for (const auto& [label, line] : listing_.labels) starts.insert(line);
    for (uint32_t index = 0; index < listing_.lines.size(); ++index) {
      const SassLine& line = listing_.lines[index];
      if (ends_block(line)) starts.insert(index + 1);
      if (line.name == "CALL" && line_of(line.target()) != kNone) returns_[line_of(line.target())].push_back(index + 1);
    }
    for (auto start = starts.begin(); std::next(start) != starts.end(); ++start) {
      program_.blocks.push_back({*start, *std::next(start)});
    }
  }

  void connect(uint32_t index) {
    Block& block = program_.blocks[index];
    const auto add = [&](uint32_t line) {
      const auto found = std::ranges::lower_bound(program_.blocks, line, {}, &Block::begin);
      if (found != program_.blocks.end()) block.successors.push_back(found - program_.blocks.begin());
    };
    const SassLine& last = listing_.lines[block.end - 1];
    const uint32_t target = line_of(last.target());
    // `BRA.U UP0, label`, `BRA P1, label` and `BRA.DIV UR4, label` have their condition as an operand.
    const bool is_conditional = last.is_predicated || (last.name == "BRA" && !last.operands.starts_with('`'));
    if (!ends_block(last) || is_conditional || (last.name == "CALL" && target == kNone)) add(block.end);
    block.may_exit = last.name == "EXIT";
    if (last.name == "BRA" || last.name == "CALL") add(target);
    if (last.name == "BRX") {
      for (const auto& [label, line] : listing_.labels) {
        if (last.operands.find(label) != std::string_view::npos) add(line);
      }
    }
    if (const auto later = returns_.upper_bound(block.begin); last.name == "RET" && later != returns_.begin()) {
      std::ranges::for_each(std::prev(later)->second, add);
    }
  }

  /// A warp goes on past a `try_wait`, and stops only at the instruction that needs the answer.
  void defer_mbarrier_waits(const Block& block) {
    const auto end = program_.instructions.begin() + block.end;
    for (auto wait = program_.instructions.begin() + block.begin; wait != end; ++wait) {
      if (wait->family != Family::mbarrier_wait || wait->writes == kNoScoreboard) continue;
      const auto user = std::find_if(wait + 1, end, [&](const Instruction& later) {
        return later.family == Family::none && (later.waits >> wait->writes & 1) != 0;
      });
      if (user == end) continue;
      user->family = std::exchange(wait->family, Family::none);
      user->op = wait->op;
      user->is_predicated = wait->is_predicated;
      if (user->writes == kNoScoreboard) user->cost.latency = 0;
    }
  }

  const machine::Kernel& kernel_;
  const DeviceTable& table_;
  const Listing listing_;
  std::unordered_map<uint32_t, std::vector<uint32_t>> ops_on_line_;
  std::unordered_map<uint32_t, uint32_t> mma_parts_;   ///< so far, of each op
  std::map<uint32_t, std::vector<uint32_t>> returns_;  ///< where each subroutine may return to, by its first line
  std::array<uint64_t, 3> reusable_{kNone, kNone, kNone};
  Program program_;
};

/// Whether the cubin's line table is about this PTX: most of its loads, stores and the like must point at theirs.
bool matches_ptx(const machine::Kernel& kernel, const Program& program) {
  int balance = 0;
  for (const Instruction& instruction : program.instructions) {
    if (!has_events(instruction.family) || instruction.cause == Cause::local) continue;
    if (family_of(kernel.ops[instruction.op]) == instruction.family) {
      balance += 3;
    } else if (is_access(instruction.family) && instruction.cause != Cause::constant) {
      --balance;
    }
  }
  return balance >= 0;
}

Program read_machine_code(const machine::Kernel& kernel, const machine::DeviceSpec& device) {
  const auto read = [&](std::string_view cubin, Program::Origin origin, uint32_t registers) {
    return SassReader(kernel, table_for(device), disassemble(cubin, kernel.name)).read(origin, registers);
  };
  if (!host::elf_section(kernel.cubin, ".nv_debug_line_sass").empty()) {
    Program program = read(kernel.cubin, Program::Origin::cubin, kernel.compiled_registers);
    if (matches_ptx(kernel, program)) return program;
  }
  const std::string architecture = fmt::format("sm_{}{}a", device.major, device.minor);
  Assembled cubin = assemble(kernel.syntax->text, architecture, kernel.name, 0);
  // -maxrregcount leaves no mark in the PTX.
  if (kernel.compiled_registers != 0 && cubin.registers > kernel.compiled_registers) {
    cubin = assemble(kernel.syntax->text, architecture, kernel.name, kernel.compiled_registers);
  }
  return read(cubin.bytes, Program::Origin::ptxas, cubin.registers);
}

}  // namespace

Program load_program(const machine::Kernel& kernel, const machine::DeviceSpec& device) {
  try {
    return read_machine_code(kernel, device);
  } catch (const std::runtime_error& error) {
    Program program = lower_roughly(kernel, table_for(device));
    program.why_rough = error.what();
    return program;
  }
}

}  // namespace b200sim::timing
