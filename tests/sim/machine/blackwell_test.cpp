// Rules of the B200's own instructions. Their results are held to a reference in tests/conformance.
#include <gmock/gmock.h>

#include "tests/sim/machine/ptx_kernel.hpp"

namespace b200sim::machine {
namespace {

using ::testing::HasSubstr;

TEST(TensorMemory, AWarpReachesItsOwnQuarterWhicheverTheAddressNames) {
  for (const char* address : {"0", "0x200000", "0xE00000"}) {
    PtxKernel kernel(std::string(R"(and.b32 %r1, tid, 96; shl.b32 %r1, %r1, 16; mov.b32 %r2, )") + address + R"(;
      tcgen05.st.sync.aligned.32x32b.x1.b32 [%r1], {tid}; bar.sync 0;
      tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r2];)");
    kernel.launch.block = {128};
    EXPECT_EQ(kernel.results(), tabulate(128, [](uint32_t thread) { return thread; })) << address;
  }
}

TEST(TensorMemory, ALoadCannotRunPastTheEndOfItsQuarter) {
  EXPECT_THAT(PtxKernel("mov.b32 %r1, 0x100000; tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r1];").finding(),
              HasSubstr("a tcgen05.ld of 32 lanes starts at lane 16 of the warp's quarter"));
}

/// The finding for an MMA whose operands are zeroed tiles at the start of shared memory.
std::string mma_finding(const std::string& kind, const std::string& descriptor, const std::string& operands) {
  return PtxKernel(
             "shr.u32 %r1, smem, 4; mov.b64 %d0, {%r1, 0x4000}; mov.b32 %r2, 0; setp.eq.u32 %p0, tid, 0;"
             "@%p0 tcgen05.mma.cta_group::1.kind::" +
             kind + " [%r2], " + operands + ", %d0, " + descriptor +
             (kind.starts_with("mx") ? ", [%r2 + 32], [%r2 + 511], %p0;" : ", %p0;"))
      .finding();
}

TEST(TensorCore, AnIllegalBlockScaledMmaNamesItsField) {
  EXPECT_THAT(mma_finding("mxf8f6f4.block_scale", "0x08020000", "%d0"), HasSubstr("kind::mxf8f6f4 takes 1 (ue8m0)"));
  EXPECT_THAT(mma_finding("mxf8f6f4.block_scale", "0x04820000", "%d0"), HasSubstr("takes only 128"));
  EXPECT_THAT(mma_finding("mxf4.block_scale", "0x28820480", "%d0"), HasSubstr("A scale ID (bits 29-30) is 1"));
  EXPECT_THAT(mma_finding("mxf4nvf4.block_scale.block32", "0x08020480", "%d0"), HasSubstr("needs blocks of 16"));
  EXPECT_THAT(mma_finding("mxf8f6f4.block_scale", "0x08900000", "%d0"), HasSubstr("columns 511-512"));
}

TEST(TensorCore, AAndDShareTheirHalfOfTheLanes) {
  EXPECT_THAT(mma_finding("f16", "0x04020490", "[%r2 + 0x100020]"),
              HasSubstr("A starts at lane 16 and its accumulator at lane 0"));
}

/// `cvt` from two f32 literals.
uint32_t narrowed(const std::string& form, const std::string& values) {
  const bool is_byte = form.ends_with("e2m1x2");
  return PtxKernel(std::string(is_byte ? ".reg .b8 d;" : ".reg .b16 d;") + "cvt." + form + ".f32 d, " + values +
                   (is_byte ? "; cvt.u32.u8 %r0, d;" : "; cvt.u32.u16 %r0, d;"))
      .results()[0];
}

TEST(Microscaling, NarrowingRoundsToEvenAndSaturates) {
  EXPECT_EQ(narrowed("rn.satfinite.e2m1x2", "2.5, -0.75"), 0x4A);              // 2 and -1
  EXPECT_EQ(narrowed("rn.satfinite.e2m1x2", "0fFF800000, 0fFFC00000"), 0xF7);  // -6, and 6 for a NaN
  EXPECT_EQ(narrowed("rn.satfinite.relu.e2m1x2", "-3.0, 0.3"), 0x01);
  EXPECT_EQ(narrowed("rn.satfinite.e2m3x2", "100.0, -0.125"), 0x1F21);  // 7.5 and the smallest subnormal
  EXPECT_EQ(narrowed("rn.satfinite.e3m2x2", "27.0, 1.375"), 0x1F0E);    // 28 and 1.5
  EXPECT_EQ(narrowed("rz.ue8m0x2", "3.0, 0.0"), 0x8000);
  EXPECT_EQ(narrowed("rp.ue8m0x2", "3.0, 0f7F7FFFFF"), 0x81FF);
  EXPECT_EQ(narrowed("rp.satfinite.ue8m0x2", "2.0, 0f7F7FFFFF"), 0x80FE);
}

TEST(Microscaling, WideningIsExact) {
  const auto widened = [](const std::string& form, const std::string& bits) {
    const std::string type = form.ends_with("e2m1x2") ? "8" : "16";
    return PtxKernel(".reg .b" + type + " a; cvt.u" + type + ".u32 a, " + bits + "; cvt.rn." + form + " %r0, a;")
        .results()[0];
  };
  EXPECT_EQ(widened("f16x2.e2m1x2", "0xF1"), 0xC6003800);
  EXPECT_EQ(widened("f16x2.e2m3x2", "0x1F21"), 0x4780B000);
  EXPECT_EQ(widened("f16x2.e3m2x2", "0x1F01"), 0x4F002C00);
  EXPECT_EQ(widened("bf16x2.ue8m0x2", "0x8000"), 0x40000040);
}

}  // namespace
}  // namespace b200sim::machine
