// The forms that the library's kernels are compiled in: an element type and a head size.
#pragma once

#include "kernels/library/launch.hpp"
#include "kernels/ptx/math.cuh"

namespace b200attn {

struct Bf16 {
  static constexpr char kPtxType[] = "bf16";
  static constexpr uint32_t kDescriptorFormat = 1;  ///< in tcgen05's instruction descriptor
  /// BF16 has the range of a float, so a large P costs no precision: this limit only leaves O room for V.
  static constexpr float kLargestProbability = 0x1p60f;
};

struct Fp16 {
  static constexpr char kPtxType[] = "f16";
  static constexpr uint32_t kDescriptorFormat = 0;
  static constexpr float kLargestProbability = 0x1p15f;
};

template <typename Element, int HeadDim>
struct Form : Element {
  static constexpr int kHeadDim = HeadDim;

  /// Rounds two floats to elements; `low` is the one that comes first in memory.
  __device__ __forceinline__ static uint32_t pack(float low, float high) {
    uint32_t packed;
    asm("cvt.rn.%3x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low), "C"(Element::kPtxType));
    return packed;
  }
};

/// Calls `launch` with the problem's Form.
template <typename Launch>
void with_form(const Problem& problem, const Launch& launch) {
  const bool narrow = problem.q.columns == 64;
  if (problem.q.dtype == B200ATTN_FP16) {
    narrow ? launch(Form<Fp16, 64>{}) : launch(Form<Fp16, 128>{});
  } else {
    narrow ? launch(Form<Bf16, 64>{}) : launch(Form<Bf16, 128>{});
  }
}

}  // namespace b200attn
