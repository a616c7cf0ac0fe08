// Hopper's tensor core, and the loads and stores that match its register layout. For sm_90a.
//
// A warpgroup multiplies 64 rows, 16 to a warp. Lane l holds two of those rows, l / 4 and l / 4 + 8, and of each the
// columns 2 * (l % 4) and the next, in every group of eight. A fragment is an array of such pairs of neighbours:
// pair p lies in the lane's row p % 2 and in group p / 2.
#pragma once

#include <cstdint>

namespace b200attn::wgmma {

inline constexpr int kColumns = 128;
inline constexpr int kStepDepth = 16;
inline constexpr int kSteps = kColumns / kStepDepth;
inline constexpr int kPairs = kColumns / 4;
inline constexpr int kElements = 2 * kPairs;
inline constexpr int kPairsPerStep = kPairs / kSteps;

/// 64 x 128 floats: pair p is elements 2p and 2p + 1.
using Accumulator = float[kElements];
/// 64 x 128 BF16, a pair to a register: the A operand of eight steps.
using Operand = uint32_t[kPairs];

/// Which way B's 128-byte rows run in shared memory: along the summed dimension, or along the result's columns.
enum class Major { kK = 0, kN = 1 };

/// Describes a B operand with the 128-byte swizzle. Only the low word depends on the address.
__device__ __forceinline__ uint32_t descriptor_low(uint32_t address, uint32_t leading_byte_offset) {
  return ((address & 0x3ffff) >> 4) + (leading_byte_offset >> 4 << 16);
}
inline constexpr uint32_t kDescriptorHigh = (1024 >> 4) | (1 << 30);  // eight rows are 1024 bytes; swizzle mode 1

#define B200ATTN_EIGHT(d, i)                                                                                        \
  "+f"((d)[i]), "+f"((d)[(i) + 1]), "+f"((d)[(i) + 2]), "+f"((d)[(i) + 3]), "+f"((d)[(i) + 4]), "+f"((d)[(i) + 5]), \
      "+f"((d)[(i) + 6]), "+f"((d)[(i) + 7])
#define B200ATTN_ACCUMULATOR(d)                                                                                    \
  B200ATTN_EIGHT(d, 0), B200ATTN_EIGHT(d, 8), B200ATTN_EIGHT(d, 16), B200ATTN_EIGHT(d, 24), B200ATTN_EIGHT(d, 32), \
      B200ATTN_EIGHT(d, 40), B200ATTN_EIGHT(d, 48), B200ATTN_EIGHT(d, 56)

/// Starts d = a[:, 16 * step ...] * b + (accumulate ? d : 0), with b `offset` bytes past the descriptor's start.
template <Major MajorOfB>
__device__ __forceinline__ void multiply(Accumulator& d, const Operand& a, int step, uint32_t descriptor,
                                         uint32_t offset, bool accumulate) {
  const uint32_t* slice = a + step * kPairsPerStep;
  asm volatile(
      "{\n"
      ".reg .b64 b;\n"
      ".reg .pred accumulate;\n"
      "mov.b64 b, {%68, %69};\n"
      "setp.ne.b32 accumulate, %70, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "{%64, %65, %66, %67}, b, accumulate, 1, 1, %71;\n"
      "}"
      : B200ATTN_ACCUMULATOR(d)
      : "r"(slice[0]), "r"(slice[1]), "r"(slice[2]), "r"(slice[3]), "r"(descriptor + (offset >> 4)),
        "r"(kDescriptorHigh), "r"(static_cast<int>(accumulate)), "n"(static_cast<int>(MajorOfB)));
}

/// No instruction: keeps the compiler from moving a use of these registers across a fence or a wait.
__device__ __forceinline__ void pin(Accumulator& d) { asm volatile("" : B200ATTN_ACCUMULATOR(d)::"memory"); }
__device__ __forceinline__ void pin(Operand& a, int first_pair = 0, int end_pair = kPairs) {
#pragma unroll
  for (int pair = first_pair; pair < end_pair; ++pair) asm volatile("" : "+r"(a[pair])::"memory");
}

#undef B200ATTN_ACCUMULATOR
#undef B200ATTN_EIGHT

/// Lets the multiplications that follow see what ordinary instructions did to their registers.
__device__ __forceinline__ void fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

/// Closes a group of multiplications.
__device__ __forceinline__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for all but the newest `Pending` groups.
template <int Pending>
__device__ __forceinline__ void wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Moves one step's 16 x 16 slice of a warp's operand. Lane l gives the address of row l % 16, columns 8 * (l / 16) on.
__device__ __forceinline__ void load_slice(Operand& a, int step, uint32_t address) {
  uint32_t* slice = a + step * kPairsPerStep;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(slice[0]), "=r"(slice[1]), "=r"(slice[2]), "=r"(slice[3])
               : "r"(address)
               : "memory");
}
__device__ __forceinline__ void store_slice(const uint32_t (&slice)[kPairsPerStep], uint32_t address) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};"
               :
               : "r"(slice[0]), "r"(slice[1]), "r"(slice[2]), "r"(slice[3]), "r"(address)
               : "memory");
}

}  // namespace b200attn::wgmma
