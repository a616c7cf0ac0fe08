#pragma once

#include <map>
#include <string>
#include <string_view>

#include "sim/machine/decode/decoder.hpp"

namespace b200sim::machine {

/// Every instruction that the machine implements, by the start of its opcode. The longest match wins.
using InstructionTable = std::map<std::string_view, void (*)(Decoder&)>;

const InstructionTable& instruction_table();

// One for each family in sim/machine/instructions.
void add_scalar_instructions(InstructionTable& table);
void add_move_instructions(InstructionTable& table);
void add_control_instructions(InstructionTable& table);
void add_memory_instructions(InstructionTable& table);
void add_atomic_instructions(InstructionTable& table);
void add_warp_instructions(InstructionTable& table);
void add_barrier_instructions(InstructionTable& table);
void add_mbarrier_instructions(InstructionTable& table);
void add_fence_instructions(InstructionTable& table);
void add_bulk_copy_instructions(InstructionTable& table);
void add_tmem_instructions(InstructionTable& table);
void add_tcgen05_mma_instructions(InstructionTable& table);
void add_cp_async_instructions(InstructionTable& table);
void add_warp_matrix_instructions(InstructionTable& table);
void add_wgmma_instructions(InstructionTable& table);

}  // namespace b200sim::machine
