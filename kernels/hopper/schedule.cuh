// Which rows each cluster works on, and which keys they see.
#pragma once

#include <algorithm>

#include "kernels/family/masks.cuh"
#include "kernels/hopper/cluster.cuh"

namespace b200attn::hopper {

inline constexpr int kTileRows = 128;  ///< of Q for one CTA, and of K or V for one step
inline constexpr int kItemRows = cluster::kCtas * kTileRows;

/// One cluster's work on 256 query rows of one head.
struct Item {
  int batch, head, kv_head;
  int row;  ///< the first of this CTA's half
  int kv_tiles;
};

struct Schedule {
  int clusters;
  int items;
  int items_per_head;
  int heads;
  int interleaved_heads;  ///< 1, or all the heads of all batches: see item()
  int heads_per_kv_head;
  CausalMask causal;

  /// Rounds are dealt forwards and backwards in turn, which evens out the lengths of causal items.
  __device__ __forceinline__ int item_index(int round) const {
    return round * clusters + (round % 2 == 0 ? cluster::index() : clusters - 1 - cluster::index());
  }
  __device__ __forceinline__ bool has_item(int round) const { return item_index(round) < items; }

  /// A head's longest item comes first. Its items are neighbours, so that they find its K and V in L2, unless the heads
  /// are interleaved, which sorts all items by length.
  __device__ __forceinline__ Item item(int round) const {
    const unsigned index = item_index(round);
    const bool interleaved = interleaved_heads > 1;
    const unsigned period = interleaved ? interleaved_heads : items_per_head;
    const unsigned flat_head = interleaved ? index % period : index / period;
    const int place = interleaved ? index / period : index % period;
    const int head = flat_head % heads;
    const int row = (items_per_head - 1 - place) * kItemRows;
    // Both CTAs take every tile, since they load them together. Rows that see nothing take one, all of it masked.
    const int keys = max(causal.visible_keys(row + kItemRows - 1), 1);
    return {.batch = static_cast<int>(flat_head / heads),
            .head = head,
            .kv_head = head / heads_per_kv_head,
            .row = row + cluster::rank() * kTileRows,
            .kv_tiles = (keys + kTileRows - 1) / kTileRows};
  }
};

inline Schedule make_schedule(const Problem& problem) {
  constexpr int kFewRounds = 8;  // too few for causal items to even out unless they are sorted
  const int all_heads = problem.q.batch * problem.q.heads;
  const int items_per_head = (problem.q.rows + kItemRows - 1) / kItemRows;
  const int items = all_heads * items_per_head;
  const int clusters = std::clamp(problem.sm_count / cluster::kCtas, 1, items);
  return {.clusters = clusters,
          .items = items,
          .items_per_head = items_per_head,
          .heads = problem.q.heads,
          .interleaved_heads = problem.causal && items <= kFewRounds * clusters ? all_heads : 1,
          .heads_per_kv_head = problem.q.heads / problem.k.heads,
          .causal = CausalMask(problem)};
}

}  // namespace b200attn::hopper
