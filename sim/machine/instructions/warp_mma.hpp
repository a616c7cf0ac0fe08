// Where an mma.sync or a wmma.mma has its matrices, for observers that follow values.
#pragma once

#include "sim/machine/instructions/fragments.hpp"

namespace b200sim::machine {

struct MatrixInRegisters {
  Fragment fragment;
  uint32_t element_bits;
  std::span<const Slot> slots;  ///< they hold a lane's elements in order, and may go on beyond those
};

/// D = A B' + C. A sparse A is the half that is stored.
struct WarpProduct {
  MatrixInRegisters a;
  MatrixInRegisters b;
  MatrixInRegisters c;
  MatrixInRegisters d;
  bool is_transposed = false;  ///< `a` is the instruction's B, and `b` its A
};

/// For an op of OpClass::warp_mma. None for Volta's m8n8k4 on f16, which is four products.
std::optional<WarpProduct> describe_warp_mma(const Op& op);
/// M x N x K, as the instruction names them.
uint32_t warp_mma_volume(const Op& op);

}  // namespace b200sim::machine
