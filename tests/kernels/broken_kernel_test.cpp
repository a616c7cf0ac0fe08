// `b200attn verify` has to notice a wrong kernel from its output alone, with the simulator's checks off.
#include <gmock/gmock.h>

#include "tests/kernels/support/edited_kernel.hpp"

namespace b200sim::test {
namespace {

void expect_failure(const AttentionRun& run, const std::string& problem) {
  EXPECT_EQ(run.process.status, 1) << run.process.err;
  EXPECT_THAT(run.process.out, testing::AllOf(testing::HasSubstr("FAILED"), testing::HasSubstr(problem)));
  EXPECT_EQ(run.report["results"][0]["passed"], false);
}

AttentionRun edit_stage_3(const std::string& from, const std::string& to) {
  const std::string file = "kernels/ladder/03_swizzle.cu";
  return simulate_edited(file, {file, from, to}, "--no-check",
                         "verify --kernel 3 --batch 1 --heads 1 --seq 128 --seq-kv 256");
}

TEST(BrokenKernel, WrongSbo) { expect_failure(edit_stage_3(".sbo = kStripeBytes", ".sbo = kAtomBytes"), "too far"); }

TEST(BrokenKernel, WrongSwizzle) {
  expect_failure(edit_stage_3("kAtomBytes, .swizzle = Swizzle::k128Bytes", "kAtomBytes, .swizzle = Swizzle::kNone"),
                 "too far");
}

TEST(BrokenKernel, WrongTmemColumn) {
  expect_failure(edit_stage_3("kPColumn = kSColumn;", "kPColumn = kSColumn + 64;"), "too far");
}

TEST(BrokenKernel, StrayWrite) {
  const SourceEdit one_more = {"kernels/parts/accumulator.cuh", "(row)[chunk] = bits;",
                               "(row)[chunk] = reinterpret_cast<uint4*>(row)[16] = bits;"};
  expect_failure(simulate_edited("kernels/ladder/03_swizzle.cu", one_more, "--no-check",
                                 "verify --kernel 3 --batch 1 --heads 1 --seq 128 --layout padded"),
                 "1024 elements outside the output were written");
}

}  // namespace
}  // namespace b200sim::test
