#include <gtest/gtest.h>

#include <algorithm>

#include "tests/mutation/survivors.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace b200sim::mutation {
namespace {

constexpr const char* kUnrolled = R"(
.version 9.0
.target sm_100a
.address_size 64
.visible .entry product() {
.reg .b32 %r<4>; .reg .b64 %rd<4>; .reg .pred %p<2>;
.loc 1 10 1
tcgen05.mma.cta_group::1.kind::f16 [%r0], %rd0, %rd1, %r1, %p0;
tcgen05.mma.cta_group::1.kind::f16 [%r0], %rd2, %rd3, %r1, %p0;
.loc 1 11 1
tcgen05.mma.cta_group::1.kind::f16 [%r2], [%r3], %rd3, %r1, %p0;
.loc 1 12 1
again: mbarrier.try_wait.parity.shared::cta.b64 %p1, [%r2], 0;
@!%p1 bra again;
ret;
}
.file 1 "/nowhere/product.cu"
)";

TEST(Mutants, ChangeEveryCopyOfOneLineAndStayValidPtx) {
  const auto module = ptx::parse(kUnrolled);
  const std::vector<Mutant> mutants = find_mutants(*module, module->functions.front());
  const auto text_of = [&](const std::string& change, const std::string& place) {
    const auto found =
        std::ranges::find_if(mutants, [&](const Mutant& m) { return m.change == change && m.place == place; });
    return found == mutants.end() ? "" : mutated_text(*module, *found);
  };
  const std::string stale = text_of("drop-b-step", "product.cu:10");
  EXPECT_NE(stale.find("mov.b64 %first64, %rd1; tcgen05.mma.cta_group::1.kind::f16 [%r0], %rd0, %first64,"),
            std::string::npos);
  EXPECT_NE(stale.find("[%r0], %rd2, %first64,"), std::string::npos);
  EXPECT_NE(stale.find("[%r2], [%r3], %rd3,"), std::string::npos);
  EXPECT_EQ(text_of("drop-b-step", "product.cu:11"), "") << "a single MMA has no step";
  EXPECT_NE(text_of("drop-wait", "product.cu:12").find("again: setp.eq.u32 %p1, 0, 0;"), std::string::npos);
  for (const Mutant& mutant : mutants) EXPECT_NO_THROW(ptx::parse(mutated_text(*module, mutant))) << mutant.change;
}

TEST(Survivors, WrongResultsAreNeverExcusedAsEquivalent) {
  const auto excuses = read_excuses("equivalent: unused\n  * halve-a-lbo *\nmissed: unseen\n  @(3|4) drop-wait *\n");
  EXPECT_EQ(find_excuse(excuses, "3 halve-a-lbo mma()", Verdict::Kind::same_results), &excuses.front());
  EXPECT_EQ(find_excuse(excuses, "3 halve-a-lbo mma()", Verdict::Kind::wrong_results), nullptr);
  EXPECT_EQ(find_excuse(excuses, "4 drop-wait wait()", Verdict::Kind::wrong_results), &excuses.back());
  EXPECT_EQ(find_excuse(excuses, "14 drop-wait wait()", Verdict::Kind::same_results), nullptr);
  EXPECT_THROW(read_excuses("  * no reason *\n"), std::runtime_error);
}

TEST(Mutation, EverySampledMutantGetsAFindingOrIsListed) {
  const test::ProcessResult result = test::run_process({test::tool("b200mutate"), "--sample", "120", "--seed", "1"});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
}

}  // namespace
}  // namespace b200sim::mutation
