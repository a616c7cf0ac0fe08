// The two descriptors that tcgen05.mma takes.
#pragma once

#include <cstdint>

namespace b200attn {

enum class Swizzle : uint32_t { kNone = 0, k128Bytes = 2 };

/// Which dimension of an operand is contiguous in shared memory: the one summed over (K) or the other.
enum class Major : uint32_t { kK = 0, kMN = 1 };

/// Where the atoms of an operand lie, in bytes.
struct OperandLayout {
  int lbo;  ///< leading byte offset
  int sbo;  ///< stride byte offset
  Swizzle swizzle;
};

/// A shared-memory operand. Its addresses and offsets are stored in units of 16 bytes.
struct SharedDescriptor {
  uint32_t low;   ///< bits 0-13 start, 16-29 LBO
  uint32_t high;  ///< bits 0-13 SBO, 14-16 always 1, 29-31 swizzle

  __device__ SharedDescriptor(uint32_t start, OperandLayout layout)
      : low((start & 0x3ffff) >> 4 | layout.lbo >> 4 << 16),
        high(layout.sbo >> 4 | 1 << 14 | static_cast<uint32_t>(layout.swizzle) << 29) {}

  /// The same layout, starting `bytes` further on.
  __device__ SharedDescriptor operator+(int bytes) const {
    SharedDescriptor moved = *this;
    moved.low += bytes >> 4;
    return moved;
  }

  __device__ int sbo() const { return (high & 0x3fff) << 4; }
  __device__ uint64_t bits() const { return static_cast<uint64_t>(high) << 32 | low; }
};

/// The instruction descriptor of FP32 D[m, n] += BF16 A[m, 16] * BF16 B[16, n], with a K-major A.
constexpr uint32_t instruction_descriptor(int m, int n, Major b_major) {
  constexpr uint32_t kFp32 = 1;
  constexpr uint32_t kBf16 = 1;
  return kFp32 << 4 | kBf16 << 7 | kBf16 << 10 | static_cast<uint32_t>(b_major) << 16 | n / 8 << 17 | m / 16 << 24;
}

}  // namespace b200attn
