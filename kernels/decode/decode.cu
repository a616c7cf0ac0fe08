// The kernel for few queries, as in decoding. For sm_90a and sm_100a.
//
// Such a call is bound by reading K and V, so each is read once, straight into registers, for all the query heads that
// share it. The warps of a CTA take different keys, and so do several CTAs if that is what it takes to fill the card.
#include <cfloat>

#include "kernels/decode/plan.hpp"
#include "kernels/family/form.cuh"
#include "kernels/family/masks.cuh"
#include "kernels/family/softmax.cuh"

namespace b200attn::decode {

constexpr int kThreads = kWarps * kWarpSize;
constexpr int kMergeThreads = 256;

struct Arguments {
  Tensor q, k, v, o;
  Plan plan;
  CausalMask causal;
  KeyMask mask;
  LseOutput lse;
  void* workspace;
  float scale;  ///< includes log2(e)
};

struct Query {
  int batch, head, row;
};

__device__ __forceinline__ uint16_t* row_of(const Tensor& tensor, int batch, int head, int row) {
  return static_cast<uint16_t*>(tensor.data) + batch * tensor.strides.batch + head * tensor.strides.head +
         row * tensor.strides.row;
}

/// Eight elements that will not be read again.
__device__ __forceinline__ void load_chunk(uint32_t (&chunk)[4], const uint16_t* address) {
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(chunk[0]), "=r"(chunk[1]), "=r"(chunk[2]), "=r"(chunk[3])
               : "l"(address));
}

/// d[16 x 8] += a[16 x 16] b[16 x 8]. Lane l holds rows l / 4 and l / 4 + 8 of a and d, and column l / 4 of b. Of the
/// other dimension it holds 2 * (l % 4) and the next, in each group of eight.
template <typename Form>
__device__ __forceinline__ void multiply(float (&d)[4], const uint32_t (&a)[4], uint32_t b_low, uint32_t b_high) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.%10.%10.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high), "C"(Form::kPtxType));
}

/// One warp's online softmax over its share of the keys, 16 at a step.
///
/// Every load is a whole 16-byte chunk, although the fragments interleave lanes element by element. That works because
/// Q K^T may sum over the head dimension in any order, and P V may produce its columns in any order.
template <typename Form>
class WarpAttention {
 public:
  /// `queries` are the lane's two rows. No key from `end_key` on is used.
  __device__ __forceinline__ WarpAttention(const Arguments& arguments, const Query (&queries)[2], int end_key)
      : arguments_(arguments), batch_(queries[0].batch), head_(queries[0].head), end_key_(end_key) {
    const int kv_head = head_ / (arguments.q.heads / arguments.k.heads);
    k_start_ = row_of(arguments.k, batch_, kv_head, 0) + 8 * (lane_index() % 4);
    v_start_ = row_of(arguments.v, batch_, kv_head, 0) + 8 * (lane_index() / 4);
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      visible_keys_[row] = arguments.causal.visible_keys(queries[row].row);
      const uint16_t* q = row_of(arguments.q, batch_, queries[row].head, queries[row].row) + 8 * (lane_index() % 4);
#pragma unroll
      for (int chunk = 0; chunk < kKChunks; ++chunk) load_chunk(q_[row][chunk], q + 32 * chunk);
    }
  }

  /// Each of K and V is fetched for the next step as soon as this step has used it.
  __device__ __forceinline__ void run(int first_key) {
    constexpr int kStride = kWarps * kStepKeys;
    load_k(first_key);
    load_v(first_key);
#pragma unroll 1
    for (int key = first_key; key < end_key_; key += kStride) {
      float biases[4] = {};
      if (arguments_.mask.exists())
        arguments_.mask.load(biases, batch_, head_, [&](int i) { return key + own_key(i); });
#pragma unroll
      for (int i = 0; i < 4; ++i) biases[i] = key + own_key(i) < end_key_ ? biases[i] : -kInfinity;

      float s[2][4] = {};
      multiply_qk(s);
      load_k(key + kStride);
      uint32_t p[4];
      softmax(s, biases, key, p);
      multiply_pv(p, biases);
      load_v(key + kStride);
    }
  }

  /// Writes the warp's first `rows` rows, `stride` apart.
  __device__ __forceinline__ void store(Partial<Form::kHeadDim>* partials, int rows, int stride) const {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const float sum = sum_over_row(sum_[row]);
      const int index = lane_index() / 4 + 8 * row;
      if (index >= rows) continue;
      auto& partial = partials[index * stride];
      if (lane_index() % 4 == 0) {
        partial.maximum = maximum_[row];
        partial.sum = sum;
      }
#pragma unroll
      for (int product = 0; product < 8 * kVChunks; ++product) {
        float* first = partial.o + 64 * (product / 8) + 16 * (lane_index() % 4) + product % 8;
        first[0] = o_[product][2 * row];
        first[8] = o_[product][2 * row + 1];
      }
    }
  }

 private:
  static constexpr int kKChunks = Form::kHeadDim / 32;  // for a lane: four lanes share a row of Q or K
  static constexpr int kVChunks = Form::kHeadDim / 64;  // eight share a row of V

  /// The four keys of a step for which this lane holds scores, and also rows of V.
  __device__ __forceinline__ static int own_key(int i) { return 8 * (i / 2) + 2 * (lane_index() % 4) + i % 2; }

  __device__ __forceinline__ void load_k(int first_key) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int key = min(first_key + 8 * half + lane_index() / 4, end_key_ - 1);
#pragma unroll
      for (int chunk = 0; chunk < kKChunks; ++chunk) {
        load_chunk(k_[half][chunk], k_start_ + key * arguments_.k.strides.row + 32 * chunk);
      }
    }
  }

  __device__ __forceinline__ void load_v(int first_key) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int key = min(first_key + own_key(i), end_key_ - 1);
#pragma unroll
      for (int chunk = 0; chunk < kVChunks; ++chunk) {
        load_chunk(v_[i][chunk], v_start_ + key * arguments_.v.strides.row + 64 * chunk);
      }
    }
  }

  __device__ __forceinline__ void multiply_qk(float (&s)[2][4]) const {
#pragma unroll
    for (int step = 0; step < 2 * kKChunks; ++step) {
      const int chunk = step / 2;
      const int word = 2 * (step % 2);
      const uint32_t q[4] = {q_[0][chunk][word], q_[1][chunk][word], q_[0][chunk][word + 1], q_[1][chunk][word + 1]};
#pragma unroll
      for (int half = 0; half < 2; ++half) multiply<Form>(s[half], q, k_[half][chunk][word], k_[half][chunk][word + 1]);
    }
  }

  /// Arithmetic is not what limits this kernel, so it finds the true maximum and rescales O at every step.
  __device__ __forceinline__ void softmax(const float (&s)[2][4], const float (&biases)[4], int first_key,
                                          uint32_t (&p)[4]) {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float values[4];
      float maximum = maximum_[row];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const bool visible = first_key + own_key(i) < visible_keys_[row];
        values[i] = visible ? KeyMask::apply(s[i / 2][2 * row + i % 2], biases[i]) : -kInfinity;
        maximum = fmaxf(maximum, values[i]);
      }
      maximum = max_over_row(maximum);
      const float factor = hardware_exp2((maximum_[row] - maximum) * arguments_.scale);
      maximum_[row] = maximum;
#pragma unroll
      for (float& value : values) value = hardware_exp2((value - maximum) * arguments_.scale);
      sum_[row] = fmaf(sum_[row], factor, (values[0] + values[1]) + (values[2] + values[3]));
      p[row] = Form::pack(values[0], values[1]);
      p[row + 2] = Form::pack(values[2], values[3]);
#pragma unroll
      for (auto& product : o_) {
        product[2 * row] *= factor;
        product[2 * row + 1] *= factor;
      }
    }
  }

  /// Product n takes element n % 8 of chunk n / 8 from each lane's rows of V.
  __device__ __forceinline__ void multiply_pv(const uint32_t (&p)[4], const float (&biases)[4]) {
#pragma unroll
    for (int product = 0; product < 8 * kVChunks; ++product) {
      // A hidden key's V may hold NaN, which a probability of 0 would not cancel.
      const auto word = [&](int i) { return KeyMask::hides(biases[i]) ? 0 : v_[i][product / 8][product % 8 / 2]; };
      const int halves = product % 2 == 0 ? 0x5410 : 0x7632;
      multiply<Form>(o_[product], p, __byte_perm(word(0), word(1), halves), __byte_perm(word(2), word(3), halves));
    }
  }

  const Arguments& arguments_;
  int batch_, head_, end_key_;
  int visible_keys_[2];
  const uint16_t *k_start_, *v_start_;
  uint32_t q_[2][kKChunks][4], k_[2][kKChunks][4], v_[4][kVChunks][4];
  float o_[8 * kVChunks][4] = {};
  float maximum_[2] = {-FLT_MAX, -FLT_MAX};  // finite, so that a hidden score gives -inf and not NaN
  float sum_[2] = {};                        // over this lane's keys
};

/// Four columns of a Partial, in one thread.
struct Slice {
  int column;
  float4 o = {};
  float maximum = -FLT_MAX;
  float sum = 0;

  template <int HeadDim>
  __device__ __forceinline__ void merge(const Partial<HeadDim>* partials, int first, int end, int step, float scale) {
#pragma unroll 4
    for (int i = first; i < end; i += step) {
      const float4 other = *reinterpret_cast<const float4*>(partials[i].o + column);
      const float larger = fmaxf(maximum, partials[i].maximum);
      const float ours = hardware_exp2((maximum - larger) * scale);
      const float theirs = hardware_exp2((partials[i].maximum - larger) * scale);
      o = {o.x * ours + other.x * theirs, o.y * ours + other.y * theirs, o.z * ours + other.z * theirs,
           o.w * ours + other.w * theirs};
      sum = sum * ours + partials[i].sum * theirs;
      maximum = larger;
    }
  }

  template <int HeadDim>
  __device__ __forceinline__ void store(Partial<HeadDim>& partial) const {
    *reinterpret_cast<float4*>(partial.o + column) = o;
    if (column != 0) return;
    partial.maximum = maximum;
    partial.sum = sum;
  }

  /// Once every key has been merged in.
  template <typename Form>
  __device__ __forceinline__ void store_result(const Arguments& arguments, Query query) const {
    const float factor = normalizer(sum);
    *reinterpret_cast<uint2*>(row_of(arguments.o, query.batch, query.head, query.row) + column) = {
        Form::pack(o.x * factor, o.y * factor), Form::pack(o.z * factor, o.w * factor)};
    if (column != 0 || !arguments.lse.wanted()) return;
    arguments.lse.store(query.batch, query.head, query.row, Baseline{maximum, 0}.log_sum_exp(sum, arguments.scale));
  }
};

/// The query's Partials in the workspace, one for each split.
template <int HeadDim>
__device__ __forceinline__ Partial<HeadDim>* partials_of(const Arguments& arguments, Query query) {
  const int64_t index =
      static_cast<int64_t>(query.batch * arguments.q.heads + query.head) * arguments.q.rows + query.row;
  return static_cast<Partial<HeadDim>*>(arguments.workspace) + index * arguments.plan.splits;
}

template <typename Form>
__global__ void __launch_bounds__(kThreads, ctas_per_sm(Form::kHeadDim))
    decode_attention(const __grid_constant__ Arguments arguments) {
  constexpr int kSlices = Form::kHeadDim / 4;
  __shared__ Partial<Form::kHeadDim> of_warps[kRows][kWarps];

  // CTAs that read the same keys are neighbours, so that all but one find them in L2.
  const Plan& plan = arguments.plan;
  const int split = blockIdx.x / plan.ctas_per_split;
  const int cta = blockIdx.x % plan.ctas_per_split;
  const int first_head = cta / plan.ctas_per_pack * plan.heads_per_pack;  // counted across batches
  const int first_row = cta % plan.ctas_per_pack * kRows;
  const int rows = min(plan.heads_per_pack * arguments.q.rows - first_row, kRows);
  const auto query = [&](int row) {
    const int packed = first_row + min(row, rows - 1);  // spare rows repeat the last, and are not stored
    return Query{first_head / arguments.q.heads, first_head % arguments.q.heads + packed / arguments.q.rows,
                 packed % arguments.q.rows};
  };

  const int warp = warp_index();
  const int first_key = split * plan.keys_per_split;
  WarpAttention<Form> attention(arguments, {query(lane_index() / 4), query(lane_index() / 4 + 8)},
                                first_key + min(plan.keys_per_split, plan.keys - first_key));
  attention.run(first_key + warp * kStepKeys);
  attention.store(&of_warps[0][warp], rows, kWarps);
  __syncthreads();

  for (int row = threadIdx.x / kSlices; row < rows; row += kThreads / kSlices) {
    Slice slice{static_cast<int>(4 * (threadIdx.x % kSlices))};
    slice.merge(of_warps[row], 0, kWarps, 1, arguments.scale);
    if (plan.splits == 1) {
      slice.store_result<Form>(arguments, query(row));
    } else {
      slice.store(partials_of<Form::kHeadDim>(arguments, query(row))[split]);
    }
  }
}

/// A CTA for each query. Groups of its threads merge a share of the splits each, and the first group merges those.
template <typename Form>
__global__ void __launch_bounds__(kMergeThreads) merge_splits(const __grid_constant__ Arguments arguments) {
  constexpr int kSlices = Form::kHeadDim / 4;
  constexpr int kGroups = kMergeThreads / kSlices;
  __shared__ Partial<Form::kHeadDim> of_groups[kGroups];

  const int index = blockIdx.x;
  const int head = index / arguments.q.rows;
  const Query query = {head / arguments.q.heads, head % arguments.q.heads, index % arguments.q.rows};
  const int group = threadIdx.x / kSlices;
  Slice slice{static_cast<int>(4 * (threadIdx.x % kSlices))};
  slice.merge(partials_of<Form::kHeadDim>(arguments, query), group, arguments.plan.splits, kGroups, arguments.scale);
  if (group != 0) slice.store(of_groups[group]);
  __syncthreads();
  if (group != 0) return;
  slice.merge(of_groups, 1, kGroups, 1, arguments.scale);
  slice.store_result<Form>(arguments, query);
}

}  // namespace b200attn::decode

void b200attn::launch_decode(const Problem& problem) {
  using namespace decode;
  const Plan plan(problem, problem.workspace != nullptr);
  const Arguments arguments = {
      problem.q,           problem.k,        problem.v,          problem.o,         plan,
      CausalMask(problem), KeyMask(problem), LseOutput(problem), problem.workspace, problem.scale * kLog2E};
  with_form(problem, [&]<typename Form>(Form) {
    launch_kernel(decode_attention<Form>, plan.ctas_per_split * plan.splits, kThreads, 0, problem.stream, arguments);
    if (plan.splits == 1) return;
    const int queries = problem.q.batch * problem.q.heads * problem.q.rows;
    launch_kernel(merge_splits<Form>, queries, kMergeThreads, 0, problem.stream, arguments);
  });
}
