#include <gtest/gtest.h>

#include "tests/kernels/support/machine_code.hpp"
#include "tests/kernels/support/run_b200attn.hpp"

namespace b200sim::test {
namespace {

constexpr int64_t kTileBytes = 128 * 128 * 2;
constexpr int64_t kRowWarpsPerCluster = 16;
constexpr int64_t kExponentialsPerTile = 64;  // for each warp

nlohmann::json counters(const std::string& arguments, int sms = 2) {
  const AttentionRun run = simulate_b200attn("--device h100 --strict --counters --sms " + std::to_string(sms),
                                             "verify --kernel general --batch 1 " + arguments);
  expect_clean(run, 1);
  return run.simulation.at("launches").at(0).at("counters");
}

/// How many times, in all, a warp did a tile of one item over again.
int64_t rebases(const std::string& input) {
  constexpr int64_t kTiles = 7;
  const int64_t executed =
      counters("--heads 1 --seq 256 --seq-kv 896 --input " + input).at("instructions").at("ex2.approx.ftz.f32");
  const int64_t again = executed - kRowWarpsPerCluster * kTiles * kExponentialsPerTile;
  return again / (kExponentialsPerTile + 2);  // a rebase also makes a factor for each of a lane's two rows
}

TEST(Softmax, OrdinaryScoresNeverRebase) { EXPECT_EQ(rebases("normal"), 0); }

TEST(Softmax, OnlyTheWarpsAndTilesThatOverflowRebase) {
  EXPECT_EQ(rebases("dominant-last"), 0);                            // 2^40 is within the limit
  EXPECT_EQ(rebases("one-row-jumps"), kRowWarpsPerCluster / 2 * 2);  // one row in 32 gains 2^60 in three tiles, twice
}

TEST(Softmax, HugeScoresRebaseEveryTile) { EXPECT_EQ(rebases("enormous"), kRowWarpsPerCluster * 6); }

/// A K or V tile is two copies, one from each CTA to both.
int64_t kv_tiles_read(const std::string& arguments) {
  const nlohmann::json instructions = counters(arguments).at("instructions");
  int64_t copies = 0;
  for (const auto& [opcode, count] : instructions.items()) {
    if (opcode.ends_with("multicast::cluster")) copies += count.get<int64_t>();
  }
  return copies / 2;
}

TEST(Loads, AClusterReadsEachKvTileOnce) { EXPECT_EQ(kv_tiles_read("--heads 1 --seq 256 --seq-kv 384"), 2 * 3); }

TEST(Loads, ACausalMaskSkipsTheTilesPastEachItem) {
  EXPECT_EQ(kv_tiles_read("--heads 1 --seq 768 --causal"), 2 * (2 + 4 + 6));
}

TEST(Schedule, EveryRowIsStoredOnceInBothOrdersOfItems) {
  for (const int heads : {3, 9}) {  // few rounds are sorted by length; many go head by head
    const nlohmann::json run = counters("--causal --seq 512 --seq-kv 130 --heads " + std::to_string(heads), 5);
    EXPECT_EQ(run.at("ctas"), 4);
    EXPECT_EQ(run.at("tma_store_bytes"), heads * 4 * kTileBytes);
  }
}

TEST(Decoding, AGroupSharesItsCtasAndTheKeysAreSplitToFillTheCard) {
  EXPECT_EQ(counters("--heads 8 --kv-heads 2 --seq 1 --seq-kv 200", 4).at("ctas"), 2);
  EXPECT_EQ(counters("--heads 8 --kv-heads 2 --seq 1 --seq-kv 2048", 4).at("ctas"), 8);
}

TEST(CompilerOutput, NothingSpillsAndTheProductsStayAsynchronous) {
  if (!have_disassembler()) GTEST_SKIP() << "cuobjdump is not installed";
  const std::vector<std::string> forms = forms_of("hopper_attentionINS_4FormINS_4Bf16");  // FP16 differs only in type
  ASSERT_EQ(forms.size(), 4);
  for (const std::string& form : forms) {
    SCOPED_TRACE(form);
    const MachineCode code(form);
    const int qk_steps = form.find("Li64E") != std::string::npos ? 4 : 8;
    EXPECT_EQ(code.local_accesses(), 0);
    EXPECT_EQ(code.resource("REG"), 168) << "setmaxnreg's budgets add up to 384 threads of 168";
    EXPECT_EQ(code.count("USETMAXREG"), 2);
    EXPECT_EQ(code.count("HGMMA"), 3 * (qk_steps + 8));
    EXPECT_EQ(code.count("WARPGROUP.DEPBAR"), 5) << "when ptxas serialises wgmma, it waits after every one";
  }
}

}  // namespace
}  // namespace b200sim::test
