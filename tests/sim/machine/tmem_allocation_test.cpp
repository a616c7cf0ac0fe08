// Allocating and freeing tensor memory, alone and as a pair of CTAs.
#include <gmock/gmock.h>

#include "tests/sim/machine/ptx_kernel.hpp"

namespace b200sim::machine {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr const char* kPairAllocates = "tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [smem], %r1;";
constexpr const char* kPairFrees = "tcgen05.dealloc.cta_group::2.sync.aligned.b32 0, %r1;";

/// %p0 is true in the even CTA, and %r1 is the number of columns.
std::string finding_of_pair(const std::string& body) {
  PtxKernel kernel("setp.eq.u32 %p0, cta, 0; mov.u32 %r1, 32;" + body, "", ".reqnctapercluster 2");
  kernel.launch.grid = {2};
  return kernel.finding();
}

/// The even CTA meets the cluster barrier before the call, and the odd one after it.
std::string across_a_barrier(const std::string& call) {
  return "@%p0 barrier.cluster.arrive; @%p0 barrier.cluster.wait;" + call +
         "@!%p0 barrier.cluster.arrive; @!%p0 barrier.cluster.wait;";
}

TEST(PairAllocation, EitherCallMayWaitForThePeer) {
  EXPECT_EQ(finding_of_pair(std::string(kPairAllocates) + kPairFrees), "0 findings. ");
  EXPECT_THAT(finding_of_pair(across_a_barrier(kPairAllocates)),
              AllOf(StartsWith("tmem/tmem-pair"), HasSubstr("CTA 1 waits for CTA 0 to allocate tensor memory too"),
                    HasSubstr("CTA 0 waits for the cluster barrier")));
  EXPECT_THAT(finding_of_pair(kPairAllocates + across_a_barrier(kPairFrees)), HasSubstr("waits for CTA 0 to free"));
  EXPECT_THAT(finding_of_pair(std::string("@%p0 ") + kPairAllocates), HasSubstr("waits for CTA 1 to allocate"));
}

TEST(PairAllocation, BothMustNameTheSameSize) {
  EXPECT_THAT(finding_of_pair(std::string("@%p0 mov.u32 %r1, 64;") + kPairAllocates),
              HasSubstr("CTA 1 names 32 columns and CTA 0 names 64"));
}

TEST(TensorMemory, IsFreedOnlyFromTheStartOfAnAllocation) {
  const auto free_upper_half = [](const std::string& allocations) {
    return PtxKernel(allocations + "tcgen05.dealloc.cta_group::1.sync.aligned.b32 32, 32;").finding();
  };
  const std::string allocate = "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [smem], ";
  EXPECT_EQ(free_upper_half(allocate + "32;" + allocate + "32;"), "0 findings. ");
  EXPECT_THAT(free_upper_half(allocate + "64;"),
              StartsWith("tmem/tmem-free: TMEM address 0x20 is freed, but no allocation starts there"));
}

}  // namespace
}  // namespace b200sim::machine
