#include <algorithm>

#include "sim/timing/code/program.hpp"

namespace b200sim::timing {
namespace {

bool names_a_clock(const ptx::Operand& operand) {
  return operand.kind == ptx::Operand::Kind::name &&
         (operand.name.starts_with("%clock") || operand.name.starts_with("%globaltimer"));
}

Family access_family(const machine::OpInfo& op, Family usual, Family local) {
  if (op.space == ptx::Space::param) return Family::none;
  if (op.space == ptx::Space::constant) return Family::constant_load;
  return op.space == ptx::Space::local ? local : usual;
}

}  // namespace

Family family_of(const machine::Op& op) {
  using enum machine::OpClass;
  using ptx::Type;
  if (op.instruction && std::ranges::any_of(op.instruction->operands, names_a_clock)) return Family::clock;
  const machine::OpInfo& info = op.info;
  const bool is_float =
      info.has_type(Type::f32, Type::f32x2, Type::f64, Type::f16, Type::f16x2, Type::bf16, Type::bf16x2);
  // These take several instructions for 64 bits, or none for predicates.
  const auto if_narrow = [&](Family family) {
    return info.has_type(Type::b64, Type::s64, Type::u64, Type::pred) ? Family::none : family;
  };
  switch (info.op_class) {
    case add: return is_float ? Family::floating : Family::integer_add;
    case multiply:
    case multiply_add: return is_float ? Family::floating : if_narrow(Family::integer_multiply);
    case logic: return if_narrow(Family::logic);
    case shift_left: return if_narrow(Family::shift);
    case minimum:
    case maximum:
    case alu: return Family::compare;
    case divide:
    case exp2:
    case special_function:
    case trigonometric:
    case tanh: return Family::special;
    case shuffle: return Family::shuffle;
    case warp_mma: return Family::warp_mma;

    case load:
    case matrix_load: return access_family(info, Family::load, Family::local_load);
    case store:
    case matrix_store: return access_family(info, Family::store, Family::local_store);
    case atomic:
    case exchange:
    case reduction: return Family::atomic;
    case tmem_load: return Family::tmem_load;
    case tmem_store: return Family::tmem_store;

    case cp_async: return Family::cp_async;
    case barrier: return Family::barrier;
    case cluster_arrive: return Family::cluster_arrive;
    case cluster_wait: return Family::cluster_wait;
    case mbarrier_arrive:
    case mbarrier_bytes:
    case cp_async_arrive: return Family::mbarrier_arrive;
    case mbarrier_wait: return Family::mbarrier_wait;
    case bulk_copy:
    case bulk_reduction:
    case try_cancel: return Family::copy;
    case wgmma: return Family::wgmma;
    case tcgen05_mma: return Family::tcgen05_mma;
    case tmem_copy: return Family::tmem_copy;
    case tcgen05_commit: return Family::commit;
    case group_commit: return Family::group_commit;
    case group_wait: return Family::group_wait;
    case wgmma_wait: return Family::wgmma_wait;
    case tmem_store_wait: return Family::tmem_store_wait;
    default: return Family::none;
  }
}

}  // namespace b200sim::timing
