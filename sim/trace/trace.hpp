// What one cluster of a launch did, and when the timing model thinks it did it. Records refer to each other by index;
// the reader guarantees that every index is valid and that nothing ends before it begins.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/layout/instruction_descriptor.hpp"
#include "sim/layout/smem_descriptor.hpp"
#include "sim/layout/tensor_map.hpp"
#include "sim/layout/tmem.hpp"

namespace b200sim::trace {

/// Estimated SM clocks since the cluster began.
using Cycles = uint64_t;

/// An instruction's place. For one inside a thin wrapper, this is the wrapper's call.
struct Source {
  std::string file;  ///< empty without -lineinfo
  uint32_t line = 0;
  uint32_t ptx_line = 0;
  std::string opcode;
};

/// Who did something, where, and when.
struct Act {
  uint32_t cta = 0;  ///< rank in the cluster
  uint32_t warp = 0;
  uint32_t source = 0;
  Cycles time = 0;
};

struct SharedVariable {
  std::string name;
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

/// Warps that run the same code.
struct Role {
  std::string name;                              ///< from what they do: "load", "mma", "exp", "tmem", "compute"...
  std::vector<uint32_t> warps;                   ///< within a CTA
  std::map<std::string, uint64_t> instructions;  ///< executed warp instructions, by PTX opcode
  std::map<std::string, uint64_t> pipe_clocks;   ///< by unit: what the model charged these warps, after ptxas
};

/// One `cp.async.bulk`.
struct Copy {
  enum class Direction : uint8_t { load, store, shared_to_shared };
  Act issue;
  Cycles begin = 0;  ///< the engine takes it up
  Cycles end = 0;    ///< the last byte has arrived
  Direction direction = Direction::load;
  std::optional<uint32_t> tensor;  ///< in Launch::tensors, which has the box and the swizzle; none for plain bytes
  std::array<int32_t, 5> coordinates{};
  uint32_t shared_cta = 0;
  uint32_t shared = 0;  ///< row r of the box starts at `shared + r * row_pitch`, before swizzling
  uint32_t rows = 1;
  uint32_t row_bytes = 0;
  uint32_t row_pitch = 0;
  std::optional<uint32_t> barrier;
};

struct MmaOperand {
  enum class Home : uint8_t { shared, tmem, registers };
  Home home = Home::shared;
  uint32_t rows = 0;  ///< along M or N, in each CTA
  layout::SmemDescriptor descriptor{};
  layout::TmemAddress tmem{};
};

/// One `tcgen05.mma`, or one warp's quarter of a `wgmma`. The operands' types and majors are in `instruction`.
struct Mma {
  Act issue;
  Cycles begin = 0;  ///< in the tensor pipe
  Cycles end = 0;
  layout::DescriptorFormat family = layout::DescriptorFormat::tcgen05;
  layout::MmaKind kind = layout::MmaKind::f16;
  layout::InstructionDescriptor instruction{};
  uint32_t cta_group = 1;
  MmaOperand a;
  MmaOperand b;
  layout::TmemAddress d{};  ///< tcgen05 only
  uint32_t d_columns = 0;
  bool accumulate = false;
};

struct TmemAllocation {
  Act allocate;
  Cycles freed = 0;
  uint32_t first_column = 0;
  uint32_t columns = 0;
};

/// One `tcgen05.ld` or `tcgen05.st`.
struct TmemAccess {
  Act issue;
  Cycles end = 0;
  bool is_store = false;
  layout::TmemShape shape = layout::TmemShape::s32x32b;
  uint32_t first_lane = 0;
  uint32_t lanes = 0;
  uint32_t first_column = 0;
  uint32_t columns = 0;
};

/// A warp's own loads, or stores, of shared memory between two waits, with the range that holds them all.
struct SharedAccess {
  Act first;
  Cycles end = 0;
  bool is_store = false;
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

struct Barrier {
  enum class Kind : uint8_t { mbarrier, named, cluster };
  Kind kind = Kind::mbarrier;
  std::string name;  ///< "kv_full[2]", "bar 0"
  uint32_t cta = 0;
  uint32_t address = 0;  ///< an mbarrier's offset, or a named barrier's id
  uint32_t count = 0;    ///< arrivals a phase; threads for a named barrier, where 0 is all
};

struct Arrival {
  enum class By : uint8_t { thread, copy, commit };
  Act issue;  ///< for asynchronous work, its issue
  Cycles lands = 0;
  By by = By::thread;
  uint32_t barrier = 0;
  uint64_t phase = 0;
  uint32_t arrivals = 0;
  uint32_t expected_bytes = 0;
  uint32_t completed_bytes = 0;
};

/// A wait that passed, whether or not it had to block.
struct Wait {
  Act begin;
  Cycles end = 0;
  uint32_t barrier = 0;
  std::optional<uint64_t> phase;         ///< that it saw end; none if it passed on a fresh barrier's parity
  std::optional<uint32_t> last_arrival;  ///< the one that ended that phase
};

struct Track {
  enum class Kind : uint8_t { warp, tensor, tma };
  Kind kind = Kind::warp;
  std::string name;
  uint32_t cta = 0;
  uint32_t warp = 0;
  std::optional<uint32_t> role;
};

/// A stretch of one track; a track's slices do not overlap. Neighbouring copies for one barrier are one slice, and
/// so are neighbouring MMAs on one accumulator.
struct Slice {
  enum class Kind : uint8_t { run, wait, mma, copy };
  uint32_t track = 0;
  Kind kind = Kind::run;
  Cycles begin = 0;
  Cycles end = 0;
  std::string name;
  uint32_t source = 0;             ///< where it starts
  std::optional<uint32_t> record;  ///< the first in Launch::waits, mmas or copies, as `kind` says
};

struct Launch {
  std::string kernel;
  std::string device;
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  uint32_t cluster_ctas = 1;
  double clock_ghz = 1;
  Cycles clocks = 0;             ///< until the traced cluster ends
  double estimated_seconds = 0;  ///< for the whole launch
  bool truncated = false;        ///< the records stop before `clocks`, to keep the file small
  /// The busy share of each unit of one SM, from 0 to 1: "tensor", "mufu", "fma", "alu", "issue", "smem", "tma"...
  std::map<std::string, double> utilisation;

  std::vector<Source> sources;
  std::vector<SharedVariable> shared_variables;
  std::vector<layout::TensorMap> tensors;  ///< `base` is replaced by 1, 2, 3... so that traces repeat
  std::vector<Role> roles;
  std::vector<Barrier> barriers;
  std::vector<Track> tracks;

  // Each in order of issue.
  std::vector<Copy> copies;
  std::vector<Mma> mmas;
  std::vector<TmemAllocation> tmem_allocations;
  std::vector<TmemAccess> tmem_accesses;
  std::vector<SharedAccess> shared_accesses;
  std::vector<Arrival> arrivals;
  std::vector<Wait> waits;
  std::vector<Slice> slices;
};

struct Trace {
  std::vector<Launch> launches;
};

}  // namespace b200sim::trace
