// Holds what the chapters say of their timelines to the traces that those are drawn from.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/guide/chapter_text.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/timing_tools.hpp"
#include "visualize/course/attention.hpp"
#include "visualize/course/ladder.hpp"

namespace b200sim::test {
namespace {

using visualize::Activity;
using visualize::kSteadyTile;
using visualize::Ladder;

double clocks_for_a_pair(const Activity& activity) {
  return iterations(activity, kSteadyTile, 2).length() / 2 / q_tile_count(activity);
}

double longest_tensor_core_pause(const Activity& activity) {
  double longest = 0;
  for (size_t i = 1; i < activity.products.size(); ++i)
    longest = std::max(longest, activity.products[i].time.low - activity.products[i - 1].time.high);
  return longest;
}

double copies_for_k_and_v(const Activity& activity) {
  const auto tokens = tokens_of(activity);
  return 1.0 * (tokens.at(0)->copies.size() + tokens.at(1)->copies.size());
}

TEST(Chapters, AgreeWithTheirTimelines) {
  if (!has_timing_tools()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  Ladder ladder(build_path("bin"));
  const auto pace = [&](int stage, Ladder::Run run = Ladder::Run::usual) {
    return clocks_for_a_pair(ladder.stage(stage, run));
  };
  expect_claim("01-baseline", "A pair takes over 10,000 clocks", pace(1), 10000, 11000);
  expect_claim("01-baseline", "the tensor core works for 1024", least_tensor_clocks(ladder.stage(1)), 1024, 1024);
  expect_claim("01-baseline", "issuing 272 small copies", copies_for_k_and_v(ladder.stage(1)), 272, 272);
  expect_claim("03-swizzle", "34 copies together", copies_for_k_and_v(ladder.stage(3)), 34, 34);

  const Activity& seventh = ladder.stage(7);
  const double lag = qk_of(seventh, kSteadyTile, 1).time.high - qk_of(seventh, kSteadyTile, 0).time.high;
  expect_claim("07-compute-pipeline", "about 1500 clocks behind", std::min(lag, 2 * pace(7) - lag), 1250, 1750);
  expect_claim("07-compute-pipeline", "in a turn of about 4500", 2 * pace(7), 4250, 4750);
  expect_claim("07-compute-pipeline", "$T$ is about 3500 clocks", 2 * pace(7) - 1024, 3250, 3750);

  constexpr Ladder::Run kRising = Ladder::Run::rising;
  expect_claim("12-split-correction", "no faster than stage 10", pace(11, kRising) / pace(10), 0.97, 1.2);
  expect_claim("12-split-correction", "about a tenth faster", pace(11, kRising) / pace(12, kRising), 1.07, 1.14);
  expect_claim("13-early-pv", "about a tenth less time", pace(13) / pace(12), 0.87, 0.93);
  expect_claim("14-persistent", "idles for about 5000 clocks",
               longest_tensor_core_pause(ladder.stage(14, Ladder::Run::two_items)), 4300, 5800);
  expect_claim("15-last-steps", "about 85% of the time", 1024 / pace(18), 0.82, 0.88);
}

TEST(Chapters, BeyondTheArticleAgreeWithTheirTimelines) {
  if (!has_timing_tools()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  Ladder ladder(build_path("bin"));
  const auto seam = [&](int stage) { return item_seam(ladder.stage(stage, Ladder::Run::two_items)).length(); };
  const auto turn = [&](int stage) { return steady_turn(ladder.stage(stage)); };
  expect_claim("20-tma-output", "about two fifths less time", seam(20) / seam(19), 0.53, 0.67);
  expect_claim("21-short-tail", "about a quarter less time", turn(21).low_p / turn(20).low_p, 0.67, 0.82);
  expect_claim("22-uniform-issue", "start no sooner after their barrier", turn(22).hand_off / turn(21).hand_off, 0.95,
               2);
  expect_claim("22-uniform-issue", "It is the softmax that is quicker", turn(21).length() - turn(22).length(), 10, 200);
  expect_claim("23-no-drain", "about a fifth less time", seam(23) / seam(22), 0.74, 0.86);
  expect_claim("23-no-drain", "a turn about a tenth longer", turn(23).length() / 2048, 1.06, 1.14);
}

}  // namespace
}  // namespace b200sim::test
