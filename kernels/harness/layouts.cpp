#include "kernels/harness/layouts.hpp"

namespace b200attn::harness {
namespace {

void transpose(Placements& tensors) {
  for (Placement& tensor : tensors) tensor.strides = blhd(tensor.heads, tensor.rows, tensor.columns);
}

void fuse(Placements& tensors) {
  transpose(tensors);
  const Strides strides = blhd(tensors[kQ].heads + 2 * tensors[kK].heads, std::max(tensors[kQ].rows, tensors[kK].rows),
                               tensors[kQ].columns);
  int64_t first_head = 0;
  for (const int index : {kQ, kK, kV}) {
    tensors[index].buffer = 0;
    tensors[index].strides = strides;
    tensors[index].offset = first_head * tensors[index].columns;
    first_head += tensors[index].heads;
  }
}

void pad(Placements& tensors) {
  for (Placement& tensor : tensors) {
    const int64_t row = tensor.columns + 8 * (1 + tensor.buffer);  // different for each, in case two are confused
    const int64_t head = (tensor.rows + 3) * row;
    tensor.strides = {(tensor.heads + 1) * head, head, row};
    tensor.offset = head + 8;
    tensor.margin = head;
  }
}

void broadcast(Placements& tensors) { tensors[kK].strides.batch = tensors[kV].strides.batch = 0; }

void spread(Placements& tensors) {
  int64_t offset = 0;
  for (Placement& tensor : tensors) {
    tensor.buffer = 0;
    tensor.offset = offset;
    offset += tensor.strides.batch;
  }
  for (Placement& tensor : tensors) tensor.strides.batch = (int64_t{1} << 32) + offset;
}

struct Layout {
  const char* name;
  const char* help;
  void (*arrange)(Placements&);
};

constexpr Layout kLayouts[] = {
    {"bhld", "contiguous [batch, head, length, head size]", [](Placements&) {}},
    {"blhd", "contiguous [batch, length, head, head size]", transpose},
    {"fused", "Q, K and V as views of one [batch, length, all heads, head size] buffer", fuse},
    {"padded", "slices of larger tensors, with NaN around every row, head and batch", pad},
    {"broadcast", "K and V shared by all batches, through a stride of 0", broadcast},
    {"far", "batches more than 2^32 elements apart; takes 8 GiB for each after the first", spread},
};

}  // namespace

std::vector<Choice> layouts() {
  std::vector<Choice> choices;
  for (const Layout& layout : kLayouts) choices.push_back({layout.name, layout.help});
  return choices;
}

Placements place_tensors(const Case& test) {
  const auto* layout = std::ranges::find(kLayouts, test.layout, &Layout::name);
  if (layout == std::end(kLayouts)) throw std::invalid_argument("there is no layout named " + test.layout);
  const auto contiguous = [&](int buffer, int64_t heads, int64_t rows) {
    return Placement{buffer, heads, rows, test.head_dim, bhld(heads, rows, test.head_dim)};
  };
  Placements tensors = {contiguous(kQ, test.heads, test.q_len), contiguous(kK, test.kv_heads, test.kv_len),
                        contiguous(kV, test.kv_heads, test.kv_len), contiguous(kO, test.heads, test.q_len)};
  layout->arrange(tensors);
  return tensors;
}

Params make_params(const Case& test, int stage) {
  const Placements tensors = place_tensors(test);
  Params params = b200attn_default_params(test.batch, test.heads, test.kv_heads, test.q_len, test.kv_len);
  params.q_strides = tensors[kQ].strides;
  params.k_strides = tensors[kK].strides;
  params.v_strides = tensors[kV].strides;
  params.o_strides = tensors[kO].strides;
  params.head_dim = test.head_dim;
  params.dtype = test.dtype;
  params.key_mask_dtype = test.mask_dtype;
  params.key_mask_batch_stride = test.mask_heads() * test.kv_len;
  params.key_mask_head_stride = test.mask_heads() == 1 ? 0 : test.kv_len;
  params.scale = test.scale;
  params.causal = test.causal;
  params.stage = stage;
  return params;
}

}  // namespace b200attn::harness
