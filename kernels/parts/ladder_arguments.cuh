// What a stage of the ladder is launched with, and how the output is cut into work items.
#pragma once

#include "kernels/parts/tile.cuh"

namespace b200attn {

/// One or two neighbouring Q tiles of one head, to be taken through all of that head's K and V.
struct WorkItem {
  int first_row, head, batch;

  __device__ TilePosition q_tile(int q) const { return {first_row + q * kTileRows, head, batch}; }
  __device__ TilePosition kv_tile(int tile) const { return {tile * kTileRows, head, batch}; }
};

struct LadderArguments {
  CUtensorMap q_map, k_map, v_map;
  uint16_t* o;
  Strides o_strides;
  float scale;
  int kv_tiles;
  unsigned heads, rows_per_item, items_per_head;
  int items;

  LadderArguments(const Problem& problem, int q_tiles_per_item, const Box& qk_box, const Box& v_box)
      : q_map(make_tensor_map(problem.q, qk_box)),
        k_map(make_tensor_map(problem.k, qk_box)),
        v_map(make_tensor_map(problem.v, v_box)),
        o(static_cast<uint16_t*>(problem.o.data)),
        o_strides(problem.o.strides),
        scale(problem.scale),
        kv_tiles(problem.k.rows / kTileRows),
        heads(problem.q.heads),
        rows_per_item(q_tiles_per_item * kTileRows),
        items_per_head(problem.q.rows / rows_per_item),
        items(problem.q.batch * heads * items_per_head) {}

  /// Neighbouring items share a head, so CTAs that run together find its K and V in L2.
  __device__ WorkItem work_item(unsigned index) const {
    const unsigned sequence = index / items_per_head;
    return {static_cast<int>(index % items_per_head * rows_per_item), static_cast<int>(sequence % heads),
            static_cast<int>(sequence / heads)};
  }

  __device__ uint16_t* output_row(TilePosition tile, int row) const {
    return o + tile.batch * o_strides.batch + tile.head * o_strides.head + (tile.row + row) * o_strides.row;
  }
};

}  // namespace b200attn
