// What last touched each cell of a memory: a 16-byte chunk of shared memory, or one column of 32 TMEM lanes.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/check/order/access.hpp"

namespace b200sim::check {

/// A cell's bytes, or its lanes.
using Parts = uint32_t;

/// Only the lanes that touch these parts of this cell.
Access narrowed(Access access, uint32_t cell, Parts parts);

/// A cell is the heads of two lists of accesses. The lists never change, so cells with one history share them, and a
/// copy or an MMA is checked once for each history that it meets instead of once for each cell.
class Shadow {
 public:
  class Judge {
   public:
    virtual ~Judge() = default;
    /// The two overlap in `cell`, which is not yet updated; one writes, and they are not both strong. Returns the
    /// findings that it has withheld, as Reporter::withhold does.
    virtual uint32_t conflict(const Access& earlier, const Access& later, uint32_t cell, Parts overlap) = 0;
  };

  explicit Shadow(Judge& judge) : judge_(judge) {}
  void reset(uint32_t cells);
  void forget(uint32_t first_cell, uint32_t count);

  /// Starts an access, which `touch` then applies to the same parts of any number of cells.
  void begin(const Access& access, Parts parts);
  /// Goes on to other lanes of the access that was begun, and touches their one cell. Returns the same as `touch`.
  uint32_t touch_by_lanes(LaneMask lanes, bool is_duplicate, uint32_t cell, Parts parts);
  /// Returns the findings that were withheld for this cell, or for an earlier one with its history.
  uint32_t touch(uint32_t cell) {
    if (cells_[cell] != last_.from || last_.is_judged_by_cell) find_transition(cell);
    cells_[cell] = last_.to;
    return last_.withheld;
  }

  /// For the judge to call from `conflict`, if its verdict may differ between cells that have one history.
  void judge_each_cell() { is_judged_by_cell_ = true; }

  Parts written(uint32_t cell) const {
    return nodes_[cells_[cell].owners].written | nodes_[cells_[cell].sharers].written;
  }
  /// Whether `test(access)` holds for any access that is remembered for these parts of the cell.
  template <typename Test>
  bool any_access(uint32_t cell, Parts parts, Test test) const {
    for (List list : {cells_[cell].owners, cells_[cell].sharers}) {
      for (; list != 0; list = nodes_[list].next) {
        if ((nodes_[list].parts & parts) != 0 && test(narrowed(nodes_[list].access, cell, parts))) return true;
      }
    }
    return false;
  }
  /// The same for the writes among them, without a walk through all the reads.
  template <typename Test>
  bool any_write(uint32_t cell, Parts parts, Test test) const {
    for (List list : {cells_[cell].owners, cells_[cell].sharers}) {
      for (; (nodes_[list].written & parts) != 0; list = nodes_[list].next) {
        const Node& node = nodes_[list];
        if (node.access.writes && (node.parts & parts) != 0 && test(narrowed(node.access, cell, parts))) return true;
      }
    }
    return false;
  }
  /// The same for all of some cells, with each write as a whole.
  template <typename Test>
  bool any_write_in_cells(uint32_t first_cell, uint32_t count, Test test) const {
    for (uint32_t cell = first_cell; cell < first_cell + count; ++cell) {
      if (cell != first_cell && cells_[cell] == cells_[cell - 1]) continue;
      for (List list : {cells_[cell].owners, cells_[cell].sharers}) {
        for (; nodes_[list].written != 0; list = nodes_[list].next) {
          if (nodes_[list].access.writes && test(nodes_[list].access)) return true;
        }
      }
    }
    return false;
  }

 private:
  using List = uint32_t;  ///< indexes nodes_; 0 is empty

  struct Node {
    Access access;
    Parts parts = 0;
    List next = 0;
    // Of the whole list from here:
    Parts written = 0;
    uint16_t room = 0;  ///< the nodes that may be added before it is pruned
    bool all_strong = true;
  };
  struct Cell {
    List owners = 0;   ///< the last ordinary write to each part
    List sharers = 0;  ///< reads, strong writes and duplicate stores since

    bool operator==(const Cell&) const = default;
  };
  struct Transition {
    Cell from;
    Cell to;
    uint32_t withheld = 0;
    bool is_judged_by_cell = false;
    uint64_t access_number = 0;
  };

  void find_transition(uint32_t cell);
  Cell after_access(Cell before);
  uint32_t judge_history(uint32_t cell);
  uint32_t judge_list(List list, uint32_t cell);
  List push(const Access& access, Parts parts, List next);
  List without_parts(List list);
  List with_sharer(List list);
  List pruned(List list);
  List build_from_scratch();
  void collect_garbage();

  Judge& judge_;
  std::vector<Cell> cells_;
  std::vector<Node> nodes_;
  size_t collect_at_ = 0;

  Access access_;
  Parts parts_ = 0;
  uint64_t access_number_ = 0;
  List sole_owner_ = 0;  ///< this access alone, once some cell has needed it
  bool is_judged_by_cell_ = false;
  Transition last_;
  std::vector<Transition> transitions_;  ///< a cache, made at its first use

  std::vector<std::pair<List, Parts>> scratch_;
  std::vector<uint32_t> marks_;
};

}  // namespace b200sim::check
