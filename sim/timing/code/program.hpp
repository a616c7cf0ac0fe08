// A kernel as the card runs it: machine instructions with their stall counts and scoreboards.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/machine/kernel.hpp"
#include "sim/timing/device_table.hpp"

namespace b200sim::timing {

inline constexpr uint32_t kNone = UINT32_MAX;

/// Kinds of work that can be recognised both in PTX and in machine code, one instruction for one.
enum class Family : uint8_t {
  none,
  integer_add,
  integer_multiply,
  logic,
  shift,
  compare,
  floating,
  special,
  shuffle,
  warp_mma,

  // From here on they have events.
  load,
  store,
  atomic,
  local_load,
  local_store,
  constant_load,
  tmem_load,
  tmem_store,

  // From here on the order of their events matters.
  cp_async,
  barrier,
  cluster_arrive,
  cluster_wait,
  mbarrier_arrive,
  mbarrier_wait,
  copy,
  wgmma,
  tcgen05_mma,
  tmem_copy,
  commit,
  group_commit,
  group_wait,
  wgmma_wait,
  tmem_store_wait,
  clock,
};
inline constexpr size_t kFamilies = static_cast<size_t>(Family::clock) + 1;

constexpr bool has_events(Family family) { return family >= Family::load; }
constexpr bool is_access(Family family) { return has_events(family) && family < Family::cp_async; }
Family family_of(const machine::Op& op);

/// What a warp's time goes to.
enum class Cause : uint8_t { instructions, global, local, constant, shared, tmem, tma, tensor_core, barrier };
inline constexpr std::array<std::string_view, 9> kCauseNames{
    "instructions",  "global memory", "local memory", "constant memory", "shared memory",
    "tensor memory", "TMA",           "tensor core",  "barrier"};

/// A warp has six on the card. The rough lowering has no register allocator to share them out, so it takes more.
inline constexpr uint8_t kScoreboards = 32;
inline constexpr uint8_t kNoScoreboard = kScoreboards;

struct Instruction {
  Cost cost;
  uint32_t waits = 0;                   ///< a bit for each scoreboard that must be clear before it issues
  uint8_t writes = kNoScoreboard;       ///< held until its result is there
  uint8_t reads = kNoScoreboard;        ///< held until it has read its registers
  std::array<uint8_t, 2> bank_reads{};  ///< from each bank of the register file
  Family family = Family::none;
  Cause cause = Cause::instructions;  ///< of a wait for its result
  uint8_t bytes = 4;                  ///< that an access moves for each lane
  bool is_predicated : 1 = false;
  bool yields : 1 = false;  ///< another warp goes next, if one can
  bool bypasses_l1 : 1 = false;
  bool merges_lanes : 1 = false;    ///< an atomic that counts the lanes on each word at once
  bool moves_matrices : 1 = false;  ///< `ldmatrix` or `stmatrix`, or what does their work for wmma
  uint32_t op = 0;                  ///< the one in Kernel::ops that it was made from
  uint32_t offset = 0;              ///< of a spill, in the thread's frame
};

struct Block {
  uint32_t begin = 0;  ///< in Program::instructions
  uint32_t end = 0;
  std::vector<uint32_t> successors;
  bool may_exit = false;
};

struct Program {
  enum class Origin : uint8_t { cubin, ptxas, rough };

  Origin origin = Origin::rough;
  std::string why_rough;
  uint32_t registers = 0;
  std::vector<Instruction> instructions;
  std::vector<Block> blocks;
};

/// The program's own cubin if it has line tables; else what ptxas makes of the PTX; else the rough lowering.
Program load_program(const machine::Kernel& kernel, const machine::DeviceSpec& device);

/// Folds, fuses, expands and schedules the PTX one basic block at a time, roughly as ptxas would.
Program lower_roughly(const machine::Kernel& kernel, const DeviceTable& table);

}  // namespace b200sim::timing
