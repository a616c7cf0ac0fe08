// Which work items each CTA of the general kernel takes, and which K/V tiles each of them needs.
#pragma once

#include <algorithm>

#include "kernels/family/masks.cuh"
#include "kernels/parts/tile.cuh"

namespace b200attn::general {

inline constexpr int kQTiles = 2;
inline constexpr int kItemRows = kQTiles * kTileRows;

/// Two neighbouring Q tiles of one head.
struct WorkItem {
  int first_row, head, kv_head, batch;
  int tiles_of_first, tiles_of_second;

  /// Q tile `q` needs the first this many K/V tiles. Never 0, so that every item has the same hand-offs.
  __device__ int kv_tiles(int q) const { return q == 0 ? tiles_of_first : tiles_of_second; }
  __device__ int kv_tiles() const { return max(tiles_of_first, tiles_of_second); }

  __device__ TilePosition q_tile(int q) const { return {first_row + q * kTileRows, head, batch}; }
  __device__ TilePosition kv_tile(int tile) const { return {tile * kTileRows, kv_head, batch}; }
};

class Schedule {
 public:
  explicit Schedule(const Problem& problem)
      : q_len_(problem.q.rows),
        causal_(problem),
        heads_(problem.q.heads),
        heads_per_kv_head_(heads_ / problem.k.heads),
        items_per_head_((q_len_ + kItemRows - 1) / kItemRows),
        items_(problem.q.batch * heads_ * items_per_head_),
        in_pairs_(problem.causal && items_ > problem.sm_count),
        ctas_(std::min(in_pairs_ ? (items_ + 1) / 2 : items_, problem.sm_count)) {}

  int ctas() const { return ctas_; }

  // A CTA's items are `for (index = first(); has(index); index = after(index))`. Causal items differ in length, so a
  // CTA takes them in pairs: a head's longest with its shortest, and so on inwards.
  __device__ int first() const { return in_pairs_ ? 2 * blockIdx.x : blockIdx.x; }
  __device__ bool has(int index) const { return index < items_; }
  __device__ int after(int index) const {
    if (!in_pairs_) return index + ctas_;
    return index % 2 == 0 ? index + 1 : index - 1 + 2 * ctas_;
  }

  __device__ WorkItem item(unsigned index) const {
    const unsigned sequence = index / items_per_head_;
    unsigned position = index % items_per_head_;
    if (in_pairs_) position = position % 2 == 0 ? items_per_head_ - 1 - position / 2 : position / 2;
    const int row = position * kItemRows;
    const unsigned head = sequence % heads_;
    return {row,
            static_cast<int>(head),
            static_cast<int>(head / heads_per_kv_head_),
            static_cast<int>(sequence / heads_),
            tiles_seen_from(row),
            tiles_seen_from(row + kTileRows)};
  }

  __device__ int visible_keys(int query) const { return causal_.visible_keys(min(query, q_len_ - 1)); }

 private:
  __device__ int tiles_seen_from(int first_row) const {
    const int keys = first_row < q_len_ ? visible_keys(first_row + kTileRows - 1) : 0;
    return static_cast<unsigned>(max(keys, 1) + kTileRows - 1) / kTileRows;
  }

  int q_len_;
  CausalMask causal_;
  unsigned heads_, heads_per_kv_head_, items_per_head_;
  int items_;
  bool in_pairs_;
  int ctas_;
};

}  // namespace b200attn::general
