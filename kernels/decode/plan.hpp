// How a call with few queries is cut up among the CTAs of the decoding kernel.
#pragma once

#include <algorithm>

#include "kernels/library/launch.hpp"

namespace b200attn::decode {

inline constexpr int kRows = 16;  ///< of one mma.sync, and so of one CTA
inline constexpr int kWarps = 4;
inline constexpr int kStepKeys = 16;  ///< that a warp takes at a time

/// As many as the registers allow.
constexpr int ctas_per_sm(int head_dim) { return head_dim == 64 ? 3 : 2; }

/// A row's attention over some of the keys, not yet normalised.
template <int HeadDim>
struct alignas(16) Partial {
  float o[HeadDim];
  float maximum;  ///< of the raw scores
  float sum;
};

inline bool takes(const Problem& problem) { return problem.q.rows <= kRows; }

/// A *pack* is the query heads that read the same keys. Its rows are their queries, head after head.
struct Plan {
  int heads_per_pack;
  int ctas_per_pack;  ///< for one split
  int ctas_per_split;
  int keys;  ///< that any query sees
  int splits = 1;
  int keys_per_split;

  Plan(const Problem& problem, bool may_split) {
    const bool mask_differs_by_head = problem.key_mask.data != nullptr && problem.key_mask.head_stride != 0;
    heads_per_pack = mask_differs_by_head ? 1 : problem.q.heads / problem.k.heads;
    ctas_per_pack = static_cast<int>((int64_t{heads_per_pack} * problem.q.rows + kRows - 1) / kRows);
    ctas_per_split = problem.q.batch * (problem.q.heads / heads_per_pack) * ctas_per_pack;
    keys = problem.causal ? std::min(problem.q.rows + problem.causal_offset, problem.k.rows) : problem.k.rows;

    constexpr int kRoundKeys = kWarps * kStepKeys;
    const int wanted = may_split ? choose_splits(ctas_per_sm(problem.q.columns) * problem.sm_count) : 1;
    keys_per_split = ((keys + wanted - 1) / wanted + kRoundKeys - 1) / kRoundKeys * kRoundKeys;
    splits = (keys - 1) / keys_per_split + 1;
  }

  size_t workspace_bytes(const Problem& problem) const {
    const size_t partial = problem.q.columns == 64 ? sizeof(Partial<64>) : sizeof(Partial<128>);
    return splits == 1 ? 0 : partial * splits * problem.q.batch * problem.q.heads * problem.q.rows;
  }

 private:
  /// The fewest splits that keep most of the card busy in every wave of CTAs, or else those that come nearest.
  int choose_splits(int resident_ctas) const {
    constexpr int kFewestKeys = 256;  // a shorter split saves less time than the merge costs
    constexpr double kBusyEnough = 0.9;
    const int most = std::min(keys / kFewestKeys, std::max(resident_ctas / ctas_per_split, 8));
    int best = 1;
    double best_share = 0;
    for (int count = 1; count <= most && best_share < kBusyEnough; ++count) {
      const int64_t ctas = int64_t{ctas_per_split} * count;
      const int64_t waves = (ctas + resident_ctas - 1) / resident_ctas;
      const double share = static_cast<double>(ctas) / static_cast<double>(waves * resident_ctas);
      if (share > best_share) {
        best = count;
        best_share = share;
      }
    }
    return best;
  }
};

}  // namespace b200attn::decode
