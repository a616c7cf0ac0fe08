// What an op means, as the decoder found it. Observers read this, and never the opcode's text.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sim/ptx/type.hpp"

namespace b200sim::machine {

/// Instructions share a class when neither a check nor the timing model tells them apart.
enum class OpClass : uint8_t {
  none,  ///< an auxiliary op, or an instruction that stops the run by name

  // Arithmetic. OpInfo::types says on what.
  move,  ///< `mov` and `cvta`
  convert,
  add,  ///< and `sub`
  multiply,
  multiply_add,
  divide,  ///< and `rem`
  sign,    ///< `abs` and `neg`
  minimum,
  maximum,
  logic,  ///< `and`, `or`, `xor` and `not`
  shift_left,
  bit_count,  ///< `popc`, `clz`, `bfind` and `brev`
  select,
  alu,  ///< comparisons, bit fields and the like: one instruction of the integer unit
  exp2,
  special_function,  ///< `lg2`, `rcp`, `sqrt` and `rsqrt`
  trigonometric,
  tanh,

  // Between the lanes of a warp.
  shuffle,  ///< and `redux`, `match` and `movmatrix`
  vote,     ///< and `elect` and `activemask`
  warp_sync,

  // Control.
  branch,
  exit,  ///< and `trap`
  call,  ///< a call that is not inlined, its return, and the upkeep of the stack
  sleep,
  set_registers,
  grid_dependency,  ///< `griddepcontrol`
  try_cancel,       ///< `clusterlaunchcontrol.try_cancel`

  // Memory.
  load,
  store,
  atomic,     ///< `atom`, but for the next
  exchange,   ///< `atom.exch`, which does not depend on the old value
  reduction,  ///< `red`
  prefetch,
  matrix_load,
  matrix_store,
  cp_async,
  bulk_copy,
  bulk_reduction,
  bulk_prefetch,
  async_store,   ///< `st.async` and `red.async` to shared memory
  block_store,   ///< `st.bulk` and `tensormap`, whose bytes come from no register
  group_commit,  ///< of any kind of group
  group_wait,    ///< for cp.async or bulk groups

  // Synchronisation.
  barrier,
  cluster_arrive,
  cluster_wait,
  mbarrier_init,  ///< and `inval`
  mbarrier_arrive,
  mbarrier_bytes,  ///< `expect_tx` and `complete_tx`
  mbarrier_wait,
  cp_async_arrive,
  fence,
  proxy_fence,
  mbarrier_init_fence,

  // The tensor core before tcgen05.
  warp_mma,
  wgmma,
  wgmma_fence,
  wgmma_wait,

  // tcgen05, which stays last.
  tcgen05_mma,
  tcgen05_commit,
  tcgen05_fence,
  tmem_copy,
  tmem_allocate,
  tmem_free,
  tmem_relinquish,
  tmem_load,
  tmem_store,
  tmem_load_wait,
  tmem_store_wait,
};
inline constexpr size_t kOpClasses = static_cast<size_t>(OpClass::tmem_store_wait) + 1;

constexpr bool is_tcgen05(OpClass op_class) { return op_class >= OpClass::tcgen05_mma; }
constexpr bool is_mbarrier(OpClass op_class) {
  return op_class >= OpClass::mbarrier_init && op_class <= OpClass::cp_async_arrive;
}

/// `.volatile` counts as relaxed.
enum class Order : uint8_t { weak, relaxed, acquire, release, acq_rel };
/// `.sys` counts as `gpu`.
enum class Scope : uint8_t { cta, cluster, gpu };
/// The path by which an op reaches memory. For a proxy fence, the one that it orders against the generic proxy.
enum class Proxy : uint8_t { generic, async, alias, tensormap };

inline constexpr uint8_t kNoVariable = 0xFF;

struct OpInfo {
  enum class Rounding : uint8_t { unstated, stated, to_integer };
  /// For those who follow values, where the class does not tell.
  enum class Operator : uint8_t {
    other,
    subtract,
    product,  ///< `mul` and `mad`
    bit_and,
    bit_or,
    shift_right,
    select,   ///< `selp`
    permute,  ///< `prmt`
    route,    ///< `mov`, `shfl` and `movmatrix`, which pass bytes on unchanged
  };

  OpClass op_class = OpClass::none;
  /// As the instruction names it, so generic where the address decides. For a copy, the destination's.
  ptx::Space space = ptx::Space::generic;
  /// These two hold the instruction's defaults where it names none.
  Order order = Order::weak;
  Scope scope = Scope::gpu;
  Proxy proxy = Proxy::generic;
  Rounding rounding = Rounding::unstated;
  Operator operation = Operator::other;
  bool is_collective : 1 = false;   ///< its lanes gather first, and act as one
  bool is_move : 1 = false;         ///< each destination takes the source in its place: no instruction on the card
  bool is_high_half : 1 = false;    ///< `.hi`
  bool transposes : 1 = false;      ///< `.trans`
  bool packs_columns : 1 = false;   ///< `.pack::16b` or `.unpack::16b`
  bool is_8_by_8 : 1 = false;       ///< `.m8n8`
  bool is_approximate : 1 = false;  ///< `.approx` or `.full`
  bool flushes : 1 = false;         ///< `.ftz`
  bool saturates : 1 = false;       ///< `.sat`
  uint32_t types = 0;               ///< a bit for each ptx::Type that it names
  uint16_t address_sources = 0;     ///< a bit for each source slot that is the base of an `[address]`
  ptx::Type result_type = ptx::Type::b32;  ///< of the first destination
  /// For operands 0 and 1, if they are addresses: the entry of Kernel::shared_variables from which they are surely
  /// computed, or kNoVariable.
  std::array<uint8_t, 2> shared_variables{kNoVariable, kNoVariable};

  constexpr bool is(auto... classes) const { return ((op_class == classes) || ...); }
  constexpr bool has_type(auto... any) const { return ((types >> static_cast<uint32_t>(any) & 1) | ...) != 0; }
};

}  // namespace b200sim::machine
