// How marks pass between registers and shared, local and global memory, and through copies. A copy moves them when it
// is issued: unless it races, nothing can tell that from later.
#pragma once

#include "sim/check/values/sources.hpp"
#include "sim/machine/footprint.hpp"

namespace b200sim::check {

class MemoryFlow {
 public:
  explicit MemoryFlow(ClusterMarks& marks) : marks_(marks), global_(marks.launch.marks) {}
  void reset();

  void begin_collective() { earlier_bytes_ = 0; }
  void access(const machine::MemoryAccess& event);
  void copy(const machine::BulkCopy& copy);
  void place_mbarrier(const Site& site, SharedAddress address);

 private:
  static constexpr uint32_t kWidestAccess = 32;
  /// The marks of the bytes that are on their way: kWidestAccess for each lane, or one row of a copy.
  using Bytes = std::vector<Mark>;

  SharedBounds bounds_of(const machine::MemoryAccess& event) const;
  /// A quick test, which may fail for an access that is clean.
  bool is_clean_as_a_whole(const machine::MemoryAccess& event) const;
  ByteMarks& memory_of(const machine::MemoryAccess& event, uint32_t lane);
  ByteMarks& local_memory_of(const machine::MemoryAccess& event, uint32_t lane);
  LaneMask lanes_that_may_read_junk(const machine::MemoryAccess& event, const SharedBounds& bounds);
  /// These four return false, and may leave `bytes` as it was, if nothing is marked.
  bool fetch(const machine::MemoryAccess& event, Bytes& bytes);
  bool fetch_global(const Site& site, uint64_t address, std::span<Mark> bytes);
  bool fetch_shared_row(const machine::BulkCopy& copy, SharedAddress start, uint32_t first, const SharedBounds& bounds,
                        std::span<Mark> bytes);
  bool take_from_registers(const machine::MemoryAccess& event, Bytes& bytes);
  void give_to_registers(const machine::MemoryAccess& event, const Bytes& bytes);
  bool swaps_out_junk(const machine::MemoryAccess& event);
  void drop_decided_bits(const machine::MemoryAccess& event, Bytes& bytes) const;
  void update_atomically(const machine::MemoryAccess& event);
  /// `bytes` is null if they are all clean.
  void deposit(const machine::MemoryAccess& event, Bytes* bytes);
  void clean_global(const machine::MemoryAccess& event);
  void mark_global(const Site& site, uint64_t address, std::span<const Mark> bytes);
  static void drop_padding(std::span<Mark> bytes);

  bool is_in_shared_memory(const machine::BulkCopy& copy, SharedAddress start) const;
  SharedBounds bounds_of(const machine::BulkCopy& copy, SharedAddress start, size_t operand) const;
  void store_asynchronously(const machine::BulkCopy& copy);
  void copy_to_shared(const machine::BulkCopy& copy);
  void copy_to_global(const machine::BulkCopy& copy);

  ClusterMarks& marks_;
  machine::GlobalMarks* global_;
  std::vector<ByteMarks> local_;  ///< by thread; empty until one is used
  Bytes moving_;
  Bytes old_;
  uint32_t earlier_bytes_ = 0;    ///< that each lane has moved since its warp last gathered
  bool is_copying_junk_ = false;  ///< between the two events of a cp.async
};

}  // namespace b200sim::check
