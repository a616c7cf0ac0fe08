#include "sim/machine/decode/instruction_table.hpp"

namespace b200sim::machine {

const InstructionTable& instruction_table() {
  static const InstructionTable table = [] {
    InstructionTable all;
    add_scalar_instructions(all);
    add_move_instructions(all);
    add_control_instructions(all);
    add_memory_instructions(all);
    add_atomic_instructions(all);
    add_warp_instructions(all);
    add_barrier_instructions(all);
    add_mbarrier_instructions(all);
    add_fence_instructions(all);
    add_bulk_copy_instructions(all);
    add_tmem_instructions(all);
    add_tcgen05_mma_instructions(all);
    add_cp_async_instructions(all);
    add_warp_matrix_instructions(all);
    add_wgmma_instructions(all);
    return all;
  }();
  return table;
}

}  // namespace b200sim::machine
