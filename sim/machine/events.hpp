// What the machine tells its observers. observer.hpp says when.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "sim/layout/canonical.hpp"
#include "sim/layout/column_mask.hpp"
#include "sim/layout/instruction_descriptor.hpp"
#include "sim/layout/smem_descriptor.hpp"
#include "sim/layout/tensor_map.hpp"
#include "sim/layout/tmem.hpp"
#include "sim/machine/address.hpp"
#include "sim/machine/op.hpp"
#include "sim/ptx/type.hpp"

namespace b200sim::machine {

using layout::kMmaKBytes;
using layout::kTmemColumns;
using layout::kTmemLanes;

/// Numbers the asynchronous operations of one cluster, from 1, in issue order.
using AsyncId = uint64_t;

/// How the addresses of one access lie. Most accesses are regular, and can be handled as a whole.
struct AddressRange {
  enum class Pattern : uint8_t {
    unknown,      ///< there is no range: the lanes may be in several allocations or CTAs
    scattered,    ///< the lanes are anywhere in the range
    uniform,      ///< they have one address
    consecutive,  ///< they are neighbours, and share out the range in order
  };
  Pattern pattern = Pattern::unknown;
  uint32_t bytes = 0;
  uint64_t begin = 0;
  uint64_t allocation = 0;  ///< in global memory, the start of the one that holds the range

  bool is_known() const { return pattern != Pattern::unknown; }
  bool is_one_run() const { return pattern >= Pattern::uniform; }
};

/// The lanes' own loads, stores and atomics in one space. `ldmatrix` and `stmatrix` give a 16-byte row a lane.
struct MemoryAccess {
  enum class Kind : uint8_t {
    read,
    write,
    atomic,
    async_write,  ///< non-bulk `cp.async`: the bytes move now, but are promised only by its group or mbarrier
  };
  Site site;
  ptx::Space space;  ///< never generic
  Kind kind;
  Order order;
  Scope scope;
  uint32_t bytes;                      ///< for each lane; a power of two, to which the address is aligned
  const PerLane<uint64_t>* addresses;  ///< a SharedAddress in shared memory
  const uint8_t* stored = nullptr;     ///< for `st` and `stmatrix`: lane l stores the bytes from `stored + l * bytes`
  AddressRange range{};
};

inline constexpr uint32_t kNamedBarriers = 16;
inline constexpr uint32_t kClusterBarrier = kNamedBarriers;

/// A warp at a named barrier, or at the cluster's.
struct BarrierUse {
  Site site;
  uint32_t id;
  uint32_t threads;  ///< that the barrier waits for; 0 for all that have not exited
  bool relaxed;      ///< orders no memory
};

struct MbarrierState {
  uint64_t phase = 0;  ///< the one in progress, so also the number completed
  int32_t expected = 0;
  int32_t pending = 0;
  int64_t pending_bytes = 0;
};

/// One change to an mbarrier. Lanes of one instruction that do the same thing come as one event, unless the phase
/// ends between them.
struct MbarrierUpdate {
  Site site;                    ///< for asynchronous work, its issuer
  AsyncId async = 0;            ///< the copy or commit that completes; 0 for a thread's own
  bool after_cp_async = false;  ///< `cp.async.mbarrier.arrive`
  SharedAddress address = 0;
  uint32_t arrivals = 0;  ///< of all the lanes together
  uint32_t expected_bytes = 0;
  uint32_t completed_bytes = 0;
  bool drop = false;
  Order order = Order::release;
  Scope scope = Scope::cta;
  MbarrierState before;
};

struct MbarrierWait {
  Site site;
  SharedAddress address;
  uint32_t parity;
  Order order;
  Scope scope;
  uint64_t completed_phases;  ///< now; a success has seen phase `completed_phases - 1`, or none if this is 0
};

struct Fence {
  enum class Kind : uint8_t {
    memory,  ///< `fence.sc`, `fence.acq_rel`, `membar`
    mbarrier_init,
    proxy_async,
    proxy_alias,
    proxy_tensormap,
    tcgen05_before,
    tcgen05_after,
    wgmma,
  };
  Site site;
  Kind kind;
  ptx::Space space;  ///< generic for all
  Order order;
  Scope scope;
};

/// One `cp.async.bulk`, `st.async` or `red.async` by one thread. A multicast is one of these for each destination.
struct BulkCopy {
  enum class Direction : uint8_t { load, store, shared_to_shared };
  enum class Reduction : uint8_t { none, add, min, max, inc, dec, bit_and, bit_or, bit_xor };
  /// How a tensor copy picks its rows. `four_rows` is gather4 or scatter4, whose coordinates are a column and four
  /// rows.
  enum class Mode : uint8_t { tile, four_rows, im2col, im2col_w, im2col_w128 };
  static constexpr uint16_t kEveryByte = 0xFFFF;
  AsyncId id = 0;
  Site site;  ///< one lane, or all the lanes that ask for one store together
  Direction direction = Direction::load;
  Reduction reduction = Reduction::none;
  ptx::Type reduction_type = ptx::Type::u32;
  std::optional<layout::TensorMap> map;  ///< none for a plain run of bytes
  uint64_t map_address = 0;              ///< generic
  std::array<int32_t, 5> coordinates{};
  uint64_t global = 0;              ///< without a map
  SharedAddress shared = 0;         ///< what a load writes, or a store reads
  SharedAddress shared_source = 0;  ///< for shared_to_shared
  /// Row r of the box starts at `shared + r * row_pitch`, before swizzling. Without a map there is one row.
  uint32_t rows = 1;
  uint32_t row_bytes = 0;
  uint32_t row_pitch = 0;
  uint16_t multicast = 0;                ///< every destination; 0 without multicast
  std::optional<SharedAddress> barrier;  ///< none: it belongs to the thread's bulk group
  /// A load of the first `row_bytes` of these, which has no global side.
  std::optional<std::array<uint32_t, 4>> immediate{};
  Mode mode = Mode::tile;
  std::array<uint16_t, 3> pixel_offsets{};  ///< im2col: added to each pixel's W, H and D
  uint16_t halo = 0;                        ///< im2col::w: pixels beyond the map's
  uint16_t byte_mask = kEveryByte;          ///< `.cp_mask`: the bytes of each 16 that are stored

  /// In shared memory. footprint.hpp has the rest of the copy's geometry.
  uint32_t bytes() const { return rows * row_bytes; }
  layout::Swizzle swizzle() const { return map ? map->swizzle : layout::Swizzle::none; }
};

struct MmaOperand {
  enum class Home : uint8_t { shared, tmem, registers };
  Home home = Home::shared;
  layout::ElementType type = layout::ElementType::invalid;
  layout::Major major = layout::Major::k;
  uint32_t rows = 0;  ///< the extent along M or N that each CTA supplies
  uint64_t descriptor_bits = 0;
  layout::SmemDescriptor descriptor{};  ///< its start is an offset, the same in both CTAs of a pair
  layout::TmemAddress tmem{};
  uint32_t row_bits = 8 * kMmaKBytes;  ///< the room that one row takes along K
  bool is_packed = false;              ///< two 4-bit elements to a byte; otherwise they are padded to a byte each

  /// The room that one element takes.
  uint32_t element_bits() const { return is_packed ? 4 : 8 * layout::element_bytes(type); }
  uint32_t k() const { return row_bits / element_bits(); }
  uint32_t row_bytes() const { return row_bits / 8; }
  uint32_t tmem_columns() const { return row_bits / 32; }
};

/// The scale factors of a block-scaled MMA's A or B, in tensor memory. Each quarter of the lanes has its own copy.
/// Row r has lane r % 32 of column r / 32, whose bytes from `first_byte` on are for its blocks along K.
struct ScaleFactors {
  uint32_t first_column = 0;
  uint32_t columns = 0;
  uint32_t first_byte = 0;
};

/// Permission to keep an operand inside the tensor core from one MMA to the next: A, or with `.ws`, B.
struct Collector {
  enum class Use : uint8_t { discard, fill, use, last_use };
  Use use = Use::discard;
  uint8_t buffer = 0;
};

/// One `tcgen05.mma`, or one warp's quarter of a `wgmma` (`a.rows` is still the warpgroup's 64). If
/// `instruction.sparse`, `a` is the half that is stored, and a row of `b` is twice as long.
struct Mma {
  AsyncId id = 0;
  Site site;
  layout::DescriptorFormat family = layout::DescriptorFormat::tcgen05;
  layout::MmaKind kind = layout::MmaKind::f16;
  uint32_t instruction_bits = 0;                ///< tcgen05 only
  layout::InstructionDescriptor instruction{};  ///< M and N are a pair's totals
  uint32_t first_cta = 0;                       ///< it works in CTAs first_cta .. first_cta + cta_group - 1
  uint32_t cta_group = 1;
  MmaOperand a;
  MmaOperand b;
  layout::TmemAddress d{};  ///< tcgen05 only. With M = 64 on one CTA, it uses 16 lanes of every 32
  uint32_t d_columns = 0;
  bool accumulate = false;
  uint32_t scale_shift = 0;
  std::array<uint32_t, 8> disabled_lanes{};
  uint32_t scale_block = 0;  ///< the elements along K that share a scale factor; 0 without block scaling
  ScaleFactors a_scales{};
  ScaleFactors b_scales{};       ///< its rows are the columns of the CTA's D
  uint32_t metadata_column = 0;  ///< of a sparse tcgen05 MMA, with its selector added
  bool weight_stationary = false;
  bool shifts_a = false;  ///< `.ashift`: afterwards, A's columns are shifted as by `tcgen05.shift`
  Collector collector{};
  layout::ColumnMask column_mask{};  ///< `b.rows` includes the columns that it shifts past

  layout::DataPath data_path() const {
    return layout::data_path(cta_group, instruction.m, instruction.sparse, weight_stationary);
  }
};

/// `tcgen05.cp`. It reads `source.rows` rows of `row_bytes`, K-major, and writes `row_bytes / 4` columns of every lane,
/// or of one lane in each quarter. `tcgen05.shift` is a copy whose source is its destination, in tensor memory: each
/// lane but the last of its quarter takes the cells of the next.
struct TmemCopy {
  enum class Spread : uint8_t { none, warps_02_13, warps_01_23, all_warps, one_lane_a_quarter };
  AsyncId id = 0;
  Site site;
  uint32_t first_cta = 0;
  uint32_t cta_group = 1;
  MmaOperand source;
  uint32_t row_bytes = 0;
  Spread spread = Spread::none;
  layout::TmemAddress destination{};

  bool is_shift() const { return source.home == MmaOperand::Home::tmem; }
  /// The row of the source that a lane gets, if it gets one.
  std::optional<uint32_t> row_for(uint32_t lane) const {
    if (spread == Spread::one_lane_a_quarter)
      return lane % kWarpSize == destination.lane ? std::optional(lane / kWarpSize) : std::nullopt;
    return spread == Spread::warps_01_23 ? lane / 64 * 32 + lane % 32 : lane % source.rows;
  }
};

/// `tcgen05.commit`, by one thread.
struct Commit {
  AsyncId id = 0;
  Site site;
  SharedAddress barrier = 0;
  uint16_t multicast = 0;
};

/// `tcgen05.ld` or `tcgen05.st`: a rectangle of the warp's own CTA. The 16x32bx2 shape comes as two.
struct TmemAccess {
  Site site;
  bool is_store;
  layout::TmemShape shape;
  uint32_t address;     ///< as given
  uint32_t first_lane;  ///< in the warp's own quarter, whichever the address names
  uint32_t lanes;
  uint32_t first_column;
  uint32_t columns;
};

struct TmemAllocation {
  Site site;
  uint32_t first_column;
  uint32_t columns;
  uint32_t cta_group;
};

/// The three kinds of per-thread commit group.
enum class GroupKind : uint8_t { bulk, cp_async, wgmma };

struct GroupWait {
  Site site;
  GroupKind kind;
  uint32_t may_stay_pending;
  bool reads_only;  ///< `.read`
};

/// Why some lanes are not running.
struct Wait {
  enum class Kind : uint8_t {
    mbarrier,      ///< `object` is its address and `value` the parity
    barrier,       ///< `object` is its id
    convergence,   ///< `value` is the mask of the lanes that are missing
    tmem_columns,  ///< `value` of them
    registers,     ///< `value` for each thread
    warpgroup,     ///< for the other three warps to commit `value` wgmma groups
    tmem_peer,     ///< for the other CTA of the pair to allocate or free tensor memory too
    prerequisite,  ///< `griddepcontrol.wait`
    shared_poll,   ///< they spin, reading `value` at `address`
    global_poll,   ///< likewise
    turn,          ///< for nothing: they can run
  };
  Site site;
  Kind kind;
  uint32_t object = 0;
  uint32_t value = 0;
  uint64_t address = 0;
};

}  // namespace b200sim::machine
