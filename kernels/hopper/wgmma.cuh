// Hopper's tensor core, and the loads and stores that match its register layout. For sm_90a.
//
// A warpgroup multiplies 64 rows, 16 to a warp. Lane l holds two of those rows, l / 4 and l / 4 + 8, and of each the
// columns 2 * (l % 4) and the next, in every group of eight. A fragment is an array of such pairs of neighbours:
// pair p lies in the lane's row p % 2 and in group p / 2.
#pragma once

#include <cstdint>

namespace b200attn::wgmma {

inline constexpr int kStepDepth = 16;
inline constexpr int kPairsPerStep = kStepDepth / 4;

/// 64 rows of floats: pair p is elements 2p and 2p + 1.
template <int Columns>
using Accumulator = float[Columns / 2];
/// 64 rows of 16-bit elements, a pair to a register: the A operand of Columns / 16 steps.
template <int Columns>
using Operand = uint32_t[Columns / 4];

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
#define B200ATTN_THIRTY_TWO(d, i) \
  B200ATTN_EIGHT(d, i), B200ATTN_EIGHT(d, (i) + 8), B200ATTN_EIGHT(d, (i) + 16), B200ATTN_EIGHT(d, (i) + 24)
#define B200ATTN_INPUTS                                                                                              \
  "r"(slice[0]), "r"(slice[1]), "r"(slice[2]), "r"(slice[3]), "r"(descriptor + (offset >> 4)), "r"(kDescriptorHigh), \
      "r"(static_cast<int>(accumulate)), "n"(static_cast<int>(MajorOfB)), "C"(Form::kPtxType)

/// Starts d = a[:, 16 * step ...] * b + (accumulate ? d : 0), with b `offset` bytes past the descriptor's start.
template <typename Form, Major MajorOfB>
__device__ __forceinline__ void multiply(Accumulator<128>& d, const uint32_t* a, int step, uint32_t descriptor,
                                         uint32_t offset, bool accumulate) {
  const uint32_t* slice = a + step * kPairsPerStep;
  asm volatile(
      "{\n"
      ".reg .b64 b;\n"
      ".reg .pred accumulate;\n"
      "mov.b64 b, {%68, %69};\n"
      "setp.ne.b32 accumulate, %70, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.%72.%72 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "{%64, %65, %66, %67}, b, accumulate, 1, 1, %71;\n"
      "}"
      : B200ATTN_THIRTY_TWO(d, 0), B200ATTN_THIRTY_TWO(d, 32)
      : B200ATTN_INPUTS);
}

template <typename Form, Major MajorOfB>
__device__ __forceinline__ void multiply(Accumulator<64>& d, const uint32_t* a, int step, uint32_t descriptor,
                                         uint32_t offset, bool accumulate) {
  const uint32_t* slice = a + step * kPairsPerStep;
  asm volatile(
      "{\n"
      ".reg .b64 b;\n"
      ".reg .pred accumulate;\n"
      "mov.b64 b, {%36, %37};\n"
      "setp.ne.b32 accumulate, %38, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.%40.%40 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, "
      "{%32, %33, %34, %35}, b, accumulate, 1, 1, %39;\n"
      "}"
      : B200ATTN_THIRTY_TWO(d, 0)
      : B200ATTN_INPUTS);
}

/// No instruction: keeps the compiler from moving a use of these registers across a fence or a wait.
__device__ __forceinline__ void pin(Accumulator<128>& d) {
  asm volatile("" : B200ATTN_THIRTY_TWO(d, 0), B200ATTN_THIRTY_TWO(d, 32)::"memory");
}
__device__ __forceinline__ void pin(Accumulator<64>& d) { asm volatile("" : B200ATTN_THIRTY_TWO(d, 0)::"memory"); }
template <int Pairs>
__device__ __forceinline__ void pin(uint32_t (&a)[Pairs], int first_pair = 0, int end_pair = Pairs) {
#pragma unroll
  for (int pair = first_pair; pair < end_pair; ++pair) asm volatile("" : "+r"(a[pair])::"memory");
}

#undef B200ATTN_INPUTS
#undef B200ATTN_THIRTY_TWO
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
__device__ __forceinline__ void load_slice(uint32_t* a, int step, uint32_t address) {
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
