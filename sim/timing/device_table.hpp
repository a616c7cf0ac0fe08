// The timing model's parameters. device_table.cpp gives each value with its source. Times are SM clocks.
#pragma once

#include <cstdint>

#include "sim/machine/device_spec.hpp"

namespace b200sim::timing {

using Clock = int64_t;

inline constexpr uint32_t kSchedulers = 4;

/// What each of an SM's schedulers has one of.
enum class Pipe : uint8_t { none, fma, alu, mufu, fp64, shuffle, tensor };
inline constexpr size_t kPipes = 7;

/// One machine instruction.
struct Cost {
  Pipe pipe = Pipe::none;
  uint8_t interval = 0;  ///< until the pipe takes another
  uint16_t latency = 1;  ///< until the result can be used
  uint16_t stall = 1;    ///< until the warp can issue again
};

struct DeviceTable {
  // Arithmetic
  Cost fp32;
  Cost fp32x2;
  Cost half;
  Cost integer_multiply;
  Cost alu;
  Cost mufu;
  Cost fp64;
  Cost shuffle;
  Cost vote;
  Cost warp_mma;  ///< `mma.sync` m16n8k16
  bool has_three_input_max;

  // Control
  uint16_t predicate_to_branch;  ///< on top of the predicate's latency
  uint16_t branch;
  uint16_t taken_branch;  ///< on top of `branch`

  // Synchronisation
  uint16_t mbarrier_arrive_stall;
  Clock mbarrier_arrive_latency;
  Clock mbarrier_wait;  ///< from the end of the phase, or the instruction's issue if that is later
  Clock named_barrier;
  Clock named_barrier_per_warp;
  Clock remote_latency;  ///< on top, for a signal to another CTA
  uint16_t cta_fence;
  uint16_t device_fence;  ///< at cluster scope or wider

  // Memory
  uint16_t shared_latency;
  uint16_t l1_latency;
  Clock l2_latency;
  Clock hbm_latency;
  double shared_bytes_per_clock;
  double load_bytes_per_clock;   ///< from L2 into one SM
  double store_bytes_per_clock;  ///< from one SM into L2
  Clock store_clocks_per_line;
  double l2_bytes_per_clock;  ///< for the whole device
  double hbm_bytes_per_second;

  // TMA
  uint16_t tma_issue_stall;
  double tma_clocks_per_row;  ///< of up to 128 bytes
  uint32_t tma_queue;
  Clock tma_latency;  ///< on top of the memory's

  // Tensor core
  uint16_t mma_issue_stall;
  uint32_t mma_queue;
  Clock mma_latency;            ///< from leaving the pipe to being complete
  Clock mma_shared_a_latency;   ///< on top, for each 64 rows of an A in shared memory
  Clock mma_pair_latency;       ///< on top, for two CTAs
  Clock wgmma_register_period;  ///< a running wgmma has its scheduler's registers for a part of each period
  Clock wgmma_register_clocks;

  // Tensor memory
  uint16_t tmem_load_latency;
  Clock tmem_store_latency;
  double tmem_clocks_per_column;  ///< for one warp's 32 lanes; each scheduler has its own port
  uint16_t tmem_allocate_stall;

  // Launches
  Clock cta_launch;
  double kernel_launch_seconds;

  // The clock falls as the tensor core draws power: level up to a knee in its utilisation, then in a straight line.
  double boost_ghz;  ///< for a kernel that does not use it
  double tensor_ghz;
  double knee_utilisation;
  double saturated_ghz;

  double clock_ghz(double tensor_utilisation) const;
};

const DeviceTable& table_for(const machine::DeviceSpec& device);

}  // namespace b200sim::timing
