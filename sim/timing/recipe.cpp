#include "sim/timing/recipe.hpp"

#include <algorithm>
#include <optional>

namespace b200sim::timing {
namespace {

class Opcode {
 public:
  explicit Opcode(std::string_view text) {
    for (size_t start = 0; start <= text.size();) {
      const size_t end = std::min(text.find('.', start), text.size());
      words_.push_back(text.substr(start, end - start));
      start = end + 1;
    }
  }

  bool is(auto... names) const { return ((words_.front() == names) || ...); }
  bool has(auto... modifiers) const { return ((std::ranges::find(words_, modifiers) != words_.end()) || ...); }

  bool is_half() const { return has("f16", "f16x2", "bf16", "bf16x2"); }
  bool is_float() const { return has("f32", "f32x2", "f64") || is_half(); }
  bool is_wide_integer() const { return has("s64", "u64"); }
  bool has_integer() const { return is_wide_integer() || has("s32", "u32", "s16", "u16", "s8", "u8"); }

 private:
  std::vector<std::string_view> words_;
};

constexpr Cost stalling(uint16_t clocks) { return {.latency = clocks, .stall = clocks}; }

/// A memory order at cluster scope or wider costs a fence for the whole device.
bool needs_device_fence(const Opcode& op) {
  if (op.has("relaxed", "sync_restrict::shared::cta", "sync_restrict::shared::cluster", "mbarrier_init")) return false;
  if (op.is("barrier")) return op.has("cluster") && op.has("arrive");
  const bool releases =
      op.is("fence", "membar") || op.has("release", "acq_rel") || (op.is("mbarrier") && op.has("arrive"));
  return releases && !op.has("proxy") && op.has("cluster", "gpu", "gl", "sys");
}

Recipe tensor_recipe(const Opcode& op, const DeviceTable& table) {
  if (op.has("mma", "mma_async", "cp")) return {{stalling(table.mma_issue_stall)}, Ordering::ordered};
  if (op.has("ld")) return {{{.latency = table.tmem_load_latency}}, Ordering::tmem_load};
  if (op.has("wait::ld")) return {{Cost{}}, Ordering::tmem_wait};
  if (op.has("alloc", "dealloc")) return {{stalling(table.tmem_allocate_stall)}, Ordering::ordered};
  if (op.has("wait_group")) return {{Cost{}}, Ordering::immovable};
  return {{Cost{}}, Ordering::ordered};
}

/// For instructions that touch memory or other warps. What they cost beyond their issue comes from their events.
std::optional<Recipe> ordered_recipe(const Opcode& op, const DeviceTable& table) {
  if (op.is("tcgen05", "wgmma")) return tensor_recipe(op, table);
  Recipe recipe{{Cost{}}, Ordering::ordered};
  Cost& cost = recipe.chain.front();
  if (op.is("ld", "ldu", "ldmatrix", "atom")) {
    const bool is_shared = op.is("ldmatrix") || op.has("shared", "shared::cta", "shared::cluster");
    cost.latency = is_shared ? table.shared_latency : table.l1_latency;
  } else if (op.is("cp")) {
    if (op.has("bulk") && !op.has("commit_group", "wait_group")) cost = stalling(table.tma_issue_stall);
  } else if (op.is("mbarrier")) {
    if (!op.has("try_wait", "test_wait")) cost = stalling(table.mbarrier_arrive_stall);
  } else if (op.is("fence", "membar")) {
    if (!op.has("mbarrier_init")) cost = stalling(table.cta_fence);
  } else if (op.is("bar", "barrier")) {
    if (!op.has("warp")) recipe.ordering = Ordering::immovable;
  } else if (!op.is("st", "stmatrix", "red", "prefetch", "setmaxnreg", "nanosleep", "call", "exit", "ret", "trap")) {
    return std::nullopt;
  }
  if (needs_device_fence(op)) recipe.chain.insert(recipe.chain.begin(), stalling(table.device_fence));
  return recipe;
}

Recipe conversion_recipe(const Opcode& op, const DeviceTable& table) {
  if (!op.is_float()) return op.has("s64", "s16", "s8", "sat") ? Recipe{{table.alu}} : Recipe{};
  const bool needs_mufu = op.has_integer() || op.has("f64", "rni", "rzi", "rmi", "rpi");
  return {{needs_mufu ? table.mufu : table.alu}};
}

Recipe special_function_recipe(const Opcode& op, const DeviceTable& t) {
  const Cost step = op.has("f64") ? t.fp64 : t.fp32;
  // A correctly rounded result is refined by Newton's method.
  if (!op.has("approx", "full")) return {{t.mufu, step, step, step, step, step, t.alu}};
  if (op.is("div", "sin", "cos")) return {{t.mufu, t.fp32}};
  if (op.has("ftz") || op.is("tanh") || op.is_half()) return {{t.mufu}};
  // The unit has no subnormals: a compare, and a multiply under its predicate on either side.
  return {{t.vote, t.fp32, t.mufu, t.fp32}};
}

Recipe float_recipe(const Opcode& op, const DeviceTable& table) {
  if (op.is("ex2", "lg2", "rcp", "rsqrt", "sqrt", "sin", "cos", "tanh", "div")) {
    return special_function_recipe(op, table);
  }
  if (op.is("neg", "abs")) return {{table.fp32}, Ordering::free, Fusion::sign};
  if (op.has("f64")) return {{table.fp64}};
  if (op.is("max", "min") && op.has("f32") && table.has_three_input_max) {
    return {{table.alu}, Ordering::free, op.is("max") ? Fusion::max : Fusion::min};
  }
  if (!op.is("add", "sub", "mul", "fma", "mad")) return {{table.alu}};
  if (op.is_half()) return {{table.half}};
  if (op.has("f32x2")) return {{table.fp32x2}};
  if (op.has("rn", "rz", "rm", "rp")) return {{table.fp32}};
  return {{table.fp32}, Ordering::free, op.is("mul") ? Fusion::float_multiply : Fusion::float_add};
}

Recipe integer_recipe(const Opcode& op, const DeviceTable& t) {
  const Cost multiply = t.integer_multiply;
  const bool is_wide = op.is_wide_integer();
  if (op.is("div", "rem")) {
    // Through a floating-point reciprocal, with two corrections.
    return {{t.mufu, t.mufu, t.alu, t.mufu, multiply, multiply, multiply, multiply, t.alu, t.alu, t.alu, t.alu}};
  }
  if (op.is("mul", "mad")) return is_wide ? Recipe{{multiply, multiply, multiply}} : Recipe{{multiply}};
  if (op.is("add", "sub")) {
    return {is_wide ? std::vector{t.alu, t.alu} : std::vector{t.alu}, Ordering::free, Fusion::integer_add};
  }
  if (op.is("shl")) return {{t.alu}, Ordering::free, Fusion::shift_left};
  if (op.is("and", "or", "xor", "not")) return {{t.alu}, Ordering::free, Fusion::logic};
  if (op.is("popc", "clz", "bfind", "brev")) return {{t.mufu}};
  return {{t.alu}};
}

}  // namespace

Recipe recipe_for(std::string_view opcode, const DeviceTable& table) {
  const Opcode op(opcode);
  if (op.is("mov", "cvta") || op.has("param", "param::entry", "param::func", "const")) return {};
  if (std::optional<Recipe> recipe = ordered_recipe(op, table)) return *recipe;
  if (op.is("bra", "brx")) return {{stalling(table.branch)}, Ordering::immovable};
  if (op.is("shfl", "redux", "match", "movmatrix")) return {{table.shuffle}};
  if (op.is("vote", "elect", "activemask")) return {{table.vote}};
  if (op.is("mma")) return {{table.warp_mma}};
  if (op.is("cvt")) return conversion_recipe(op, table);
  return op.is_float() ? float_recipe(op, table) : integer_recipe(op, table);
}

bool fuses(Fusion producer, Fusion consumer) {
  switch (producer) {
    case Fusion::float_multiply: return consumer == Fusion::float_add;
    case Fusion::shift_left: return consumer == Fusion::integer_add;
    case Fusion::max:
    case Fusion::min:
    case Fusion::integer_add:
    case Fusion::logic: return consumer == producer;
    default: return false;
  }
}

}  // namespace b200sim::timing
