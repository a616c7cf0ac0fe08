// Everything that b200sim can report. Each code has one row in table/, in the file of its kind.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/diagnostics/cuda_error.hpp"

namespace b200sim::diagnostics {

enum class Code : uint8_t {
  // race
  data_race,
  missing_hand_off,
  copy_in_flight,
  mma_in_flight,
  accumulator_in_flight,
  overlapping_mmas,
  missing_proxy_fence,
  missing_wait_st,
  missing_wait_ld,
  unreleased_access,
  missing_syncwarp,
  missing_fence_before,
  missing_fence_after,
  peer_exited,
  peer_not_started,
  exit_in_flight,
  wgmma_fence,
  operand_in_flight,
  stream_race,
  missing_dependency_wait,
  host_race,
  unfinished_copy,
  global_race,
  unacquired_access,
  missing_tensormap_fence,
  global_not_checked,

  // barrier
  mbarrier_not_initialized,
  init_not_ordered,
  too_few_bytes,
  phase_overrun,
  phase_skipped,
  early_arrival,
  mbarrier_overrun,
  mbarrier_range,
  live_mbarrier,
  mbarrier_in_use,
  outside_member_mask,
  remote_wait,
  narrow_scope,
  thread_count_mismatch,
  barrier_id_shared,
  barrier_operand,
  cluster_barrier,
  stale_phase,

  // deadlock
  deadlock,
  register_budget,
  tmem_full,
  divergent_warp,
  instruction_limit,
  grid_not_resident,

  // tmem
  foreign_lanes,
  lane_wraps,
  unallocated_columns,
  tmem_range,
  free_in_use,
  leak,
  many_issuers,
  product_discarded,
  stale_collector,
  allocation_grows,
  lanes_disagree,
  tmem_allocation,
  tmem_free,
  tmem_pair,
  many_allocators,

  // uninitialized
  unwritten_shared,
  unwritten_tmem,
  unwritten_global,
  unwritten_local,
  absent_lane,

  // numerics
  nan_result,

  // layout
  wrong_sbo,
  wrong_lbo,
  wrong_strides,
  swapped_strides,
  swizzle_mismatch,
  wrong_box,
  wrong_major,
  wrong_start,
  wrong_step,
  out_of_step,
  stale_step,
  skipped_step,
  overlapping_steps,
  accumulator_as_operand,
  misaligned_tile,
  type_mismatch,
  base_offset,
  wrong_scale_order,
  wrong_scale_step,

  // bounds
  out_of_bounds,
  shared_overrun,
  offset_wraps,
  misaligned,
  not_shared,
  box_corner,
  box_outside_tensor,
  overlapping_rows,
  map_exceeds_allocation,
  host_call_out_of_bounds,
  invalid_free,
  host_access,
  use_after_free,
  stack_overflow,
  invalid_call,
  invalid_device_free,

  // launch
  grid_size,
  block_size,
  cluster_size,
  shared_memory,
  shared_memory_attribute,
  illegal_descriptor,
  setmaxnreg,
  copy_operand,
  tensor_map,
  invalid_tensor_map,
  needs_cluster,
  partial_warp,
  assertion,
  trap,
  no_context,
  results_not_computed,
  cooperative_too_large,
  cancel_after_failure,
  escaped_capture,
  capture_invalidated,
  warpgroup_mismatch,

  count,  ///< not a code
};

enum class Kind : uint8_t { layout, race, deadlock, barrier, tmem, bounds, uninitialized, launch, numerics };

enum class Level : uint8_t {
  error,  ///< the card can give a wrong result, a fault or a hang
  warning,
  strict,   ///< the ISA forbids it but shipped kernels do it: a warning under --strict, and otherwise not shown
  suspect,  ///< legal in itself: shown, as an error, only if it explains one
};

/// The ways in which one error leads to other findings, as a set of bits. triage.cpp says how far each reaches.
using Causes = uint8_t;
inline constexpr Causes kMisread = 1;           ///< an MMA reads other bytes than its tile's
inline constexpr Causes kWrongStride = 2;       ///< the same, and no missing wait could have made it look so
inline constexpr Causes kHandOff = 4;           ///< the warps of a pipeline are out of step
inline constexpr Causes kRace = 8;              ///< a read may come before its write
inline constexpr Causes kUnwritten = 16;        ///< nothing filled a buffer
inline constexpr Causes kUnordered = 32;        ///< nothing orders two warps, perhaps because a barrier miscounts
inline constexpr Causes kExtraAllocation = 64;  ///< the CTA holds TMEM that it does not know of
inline constexpr Causes kWrongAddress = 128;    ///< an address is computed wrongly

/// When two findings of one code, level and kernel are the same finding.
enum class Repeats : uint8_t {
  all_lines,     ///< they name the same source lines
  any_line,      ///< they share a line: one missing wait sets a writer against every reader
  same_message,  ///< the same lines, or the same words: one wrong constant is wrong wherever it is used
};

struct CodeInfo {
  Code code;
  std::string_view name;       ///< stable: programs match on it
  Level level = Level::error;  ///< the default; a check may know better for one finding
  CudaError cuda_error = CudaError::launch_failure;
  Causes is = 0;        ///< what it is, as an error, to other findings
  Causes follows = 0;   ///< the errors of which it may be a consequence
  Causes precedes = 0;  ///< those that may come to light only after it
  Repeats repeats = Repeats::all_lines;
  std::string_view summary;  ///< one line, with no full stop. This and the rest are Markdown
  std::string_view explanation;
  std::string_view example;  ///< a few lines that have the fault
  std::string_view fix;      ///< with no last full stop
  Kind kind = Kind::launch;  ///< set from the file that holds the row
};

const CodeInfo& info(Code code);
/// In the order of the manual.
std::span<const CodeInfo> all_codes();
/// From "data-race" or "race/data-race", also as a report's headline spells it.
std::optional<Code> find_code(std::string_view text);
/// "race/data-race"
std::string full_name(Code code);

std::string_view to_string(Kind kind);
std::string_view to_string(Level level);

}  // namespace b200sim::diagnostics
