#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/visualize/helpers.hpp"
#include "visualize/system/system.hpp"
#include "visualize/tiles/misread.hpp"
#include "visualize/tiles/side_figures.hpp"
#include "visualize/tiles/tile_figures.hpp"

namespace b200sim::visualize {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

class Command : public testing::Test {
 protected:
  test::ProcessResult run(std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"-o", folder.path("out")});
    return b200viz(arguments);
  }
  std::string output(const std::string& name) { return test::read_file(folder.path("out/" + name)); }
  std::vector<std::string> words(const std::string& name) { return texts_of(output(name)); }

  void expect_refusal(const std::vector<std::string>& arguments, const std::string& message) {
    const test::ProcessResult result = run(arguments);
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_FALSE(file_exists(folder.path("out")));
  }

  test::ScratchFolder folder;
};

TEST(AnyTile, IsDrawnWithoutCollidingText) {
  using enum layout::Swizzle;
  int drawn = 0;
  for (const layout::Major major : {layout::Major::k, layout::Major::mn}) {
    for (const layout::Swizzle swizzle : {none, b32, b64, b128, b128_atom32}) {
      for (const uint32_t size : {1, 2, 4}) {
        for (const auto& [rows, row_bytes] : {std::pair{8U, 32U}, {32U, 16U}, {8U, 128U}, {32U, 128U}, {256U, 512U}}) {
          const auto order = drawn % 2 == 0 ? layout::AtomOrder::down : layout::AtomOrder::across;
          const layout::Tile tile{major, swizzle, rows, row_bytes / size, size, order, 99 * 1024};
          if (!layout::tile_problems(tile).empty()) continue;
          const NamedTile t("The tile", kQ, tile);
          for (const Canvas& canvas :
               {copies_figure(t, ""), moving_start_figure(t, ""), strides_figure(t, 0, ""), swizzle_figure(t, "")}) {
            EXPECT_THAT(canvas.problems(), testing::IsEmpty()) << t.description() << ", " << size << " bytes";
          }
          ++drawn;
        }
      }
    }
  }
  EXPECT_GT(drawn, 60);
}

TEST(AnyTile, HasItsScalesAndMetadataDrawnWithoutCollidingText) {
  layout::Tile tile{layout::Major::k, layout::Swizzle::b128, 256, 1024, 1};
  tile.is_packed = true;
  const NamedTile packed("The tile", kQ, tile);
  const NamedTile wide("The tile", kQ, {layout::Major::k, layout::Swizzle::b128, 128, 64});
  for (const Canvas& canvas : {copies_figure(packed, ""), strides_figure(packed, 1, ""), swizzle_figure(packed, ""),
                               scales_figure(packed, 16, ""), metadata_figure(packed, ""), metadata_figure(wide, "")}) {
    EXPECT_THAT(canvas.problems(), testing::IsEmpty());
  }
  EXPECT_THAT(texts_of(scales_figure(packed, 16, "").svg()), IsSupersetOf({"5, 3", "101, 3"}));
}

TEST(AnyTile, IsReadWholeByItsOwnDescriptorsAndNotByOthers) {
  for (const layout::Major major : {layout::Major::k, layout::Major::mn}) {
    const layout::Tile tile{major, layout::Swizzle::b128, 64, 128};
    layout::SmemDescriptor descriptor = layout::plan_tile(tile).steps[1].descriptor;
    const auto is_right = [&] {
      return std::ranges::all_of(read_operand(tile, 1, descriptor).chunks, &OperandReads::Chunk::is_right);
    };
    EXPECT_TRUE(is_right());
    descriptor.sbo /= 2;
    EXPECT_FALSE(is_right());
  }
}

TEST_F(Command, TileShowsItsStridesAndJudgesYours) {
  std::vector<std::string> v{"tile", "--major", "mn",  "--swizzle", "128", "--rows",
                             "128",  "--cols",  "128", "--lbo",     "1024"};
  EXPECT_EQ(run(v).status, 0);
  EXPECT_THAT(words("strides.svg"), IsSupersetOf({"LBO 1024", "SBO 2048"}));
  EXPECT_FALSE(file_exists(folder.path("out/misread.svg")));

  v.insert(v.end(), {"--sbo", "1024"});
  EXPECT_EQ(run(v).status, 1);
  EXPECT_THAT(words("misread.svg"), IsSupersetOf({"128 chunks right", "128 wrong"}));
}

TEST_F(Command, TileSaysWhyItCannotBeLaidOut) {
  expect_refusal({"tile", "--major", "k", "--swizzle", "128", "--rows", "128", "--cols", "48"}, "multiple of 64");
  expect_refusal({"tile", "--major", "q", "--swizzle", "128", "--rows", "8", "--cols", "64"}, "--major");
}

TEST_F(Command, TraceDrawsEachPartOfTheKernel) {
  const test::ProcessResult result = run({"trace", save_trace(folder, {small_launch("gemm_")})});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, Not(HasSubstr("warning")));
  EXPECT_THAT(words("timeline.svg"),
              IsSupersetOf(
                  {"Timeline: the tensor core is busy for an estimated 25% of these clocks", "gemm_full", "T0 {0,0}"}));
  EXPECT_THAT(output("timeline.svg"), HasSubstr("estimates, not measurements"));
  EXPECT_THAT(words("smem-map.svg"),
              IsSupersetOf({"128 × 64 bf16, K-major, 128B swizzle", "atoms of 8 × 64", "4 MMAs, start +32 each",
                            "start 1024, LBO 0 (ignored), SBO 1024", "0x4000404000000040"}));
  EXPECT_THAT(words("tmem-map.svg"), Contains("D0"));
  // load -> TMA -> full -> mma -> tensor core -> done -> the reader
  for (const char* edge :
       {"n0 -> n1 [style=dashed", "n1 -> n4", "n4 -> n2", "n2 -> n3 [style=dashed", "n3 -> n5", "n5 -> n6"}) {
    EXPECT_THAT(output("barrier-graph.dot"), HasSubstr(edge));
  }
}

TEST_F(Command, TraceOfALongLoopOpensOnAFewSteadyTurns) {
  trace::Launch launch = small_launch("k");
  const trace::Mma first = launch.mmas.front();
  launch.mmas.clear();
  for (trace::Cycles turn = 0; turn < 64; ++turn) {
    trace::Mma& mma = launch.mmas.emplace_back(first);
    mma.issue.time = mma.begin = 1000 + 250 * turn + (turn < 32 ? 0 : 9000);  // an epilogue, half-way through
    mma.end = mma.begin + 125;
  }
  launch.clocks = 32000;
  ASSERT_EQ(run({"trace", save_trace(folder, {launch})}).status, 0);
  EXPECT_THAT(output("timeline.svg"), HasSubstr("busy for an estimated 50% of these clocks"));
  EXPECT_THAT(output("timeline.svg"), HasSubstr("Part of a run of 32000 clocks"));
  EXPECT_THAT(output("timeline-whole.svg"), HasSubstr("busy for an estimated 25% of these clocks"));
}

TEST_F(Command, TraceShowsTheArrivalThatAnnouncesACopysBytes) {
  trace::Launch launch = small_launch("k");
  launch.arrivals.push_back({.issue = {0, 0, 0, 0}, .barrier = 0, .arrivals = 1, .expected_bytes = 16384});
  ASSERT_EQ(run({"trace", save_trace(folder, {launch})}).status, 0);
  EXPECT_THAT(output("barrier-graph.dot"), HasSubstr("n0 -> n4 [style=solid"));
}

TEST_F(Command, TraceJoinsUnnamedBarriersThatDoOneJob) {
  trace::Launch launch = small_launch("k");
  launch.barriers = {{.name = "smem+0 in CTA 0", .address = 0, .count = 1},
                     {.name = "smem+8 in CTA 0", .address = 8, .count = 1},
                     {.name = "smem+16 in CTA 0", .address = 16, .count = 1}};
  launch.arrivals.push_back(launch.arrivals[0]);
  launch.waits.push_back(launch.waits[0]);
  launch.arrivals.back().barrier = launch.waits.back().barrier = 2;
  ASSERT_EQ(run({"trace", save_trace(folder, {launch})}).status, 0);
  EXPECT_THAT(output("barrier-graph.dot"), HasSubstr(R"("@0[2]\n1 arrival")"));
  EXPECT_THAT(output("barrier-graph.dot"), HasSubstr(R"("@8\n)"));
}

TEST_F(Command, TraceTakesAWindowAndALaunch) {
  const std::string file = save_trace(folder, {small_launch("../a"), small_launch("b")});
  EXPECT_EQ(run({"trace", file}).status, 0);
  EXPECT_TRUE(file_exists(folder.path("out/0-___a/timeline.svg")));
  EXPECT_EQ(run({"trace", file, "--launch", "1", "--from", "1000", "--to", "1500"}).status, 0);
  EXPECT_THAT(output("timeline.svg"), HasSubstr("estimated 100%"));
}

TEST_F(Command, TraceOfAKernelThatDoesNothingIsStillDrawn) {
  const test::ProcessResult result = run({"trace", save_trace(folder, {{.kernel = "idle"}})});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(words("tmem-map.svg"), Contains("This kernel allocates no tensor memory."));
}

TEST_F(Command, TraceWithoutGraphvizKeepsTheGraphsSource) {
  const test::ProcessResult result =
      test::run_process({"env", "PATH=" + folder.path("empty"), test::tool("b200viz"), "trace",
                         save_trace(folder, {small_launch("k")}), "-o", folder.path("out")});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("install Graphviz"));
  EXPECT_THAT(output("barrier-graph.dot"), HasSubstr("digraph"));
}

TEST_F(Command, TraceRefusesBadInput) {
  const std::string file = save_trace(folder, {small_launch("k")});
  expect_refusal({"trace", folder.path("absent.json")}, "absent.json");
  expect_refusal({"trace", folder.write("other.json", "[1, 2]")}, "other.json");
  expect_refusal({"trace", file, "--launch", "1"}, "holds 1 launch, so there is no launch 1");
  expect_refusal({"trace", file, "--cta", "1"}, "cluster of 1 CTA");
  expect_refusal({"trace", file, "--from", "5000"}, "the trace runs from 0 to 2000");
}

TEST_F(Command, NamesStayTextInSvgAndDot) {
  ASSERT_EQ(run({"trace", save_trace(folder, {small_launch(kAwkwardName)})}).status, 0);
  for (const char* name : {"timeline.svg", "smem-map.svg", "tmem-map.svg", "index.html"}) {
    EXPECT_THAT(output(name), HasSubstr("&lt;/text&gt;&lt;/svg&gt;&lt;b id=&quot;injected&quot;&gt;&amp;amp;")) << name;
    EXPECT_THAT(output(name), Not(HasSubstr("<b id"))) << name;
    EXPECT_THAT(output(name), Not(HasSubstr("\x01"))) << name;
  }
  if (!is_installed("dot")) GTEST_SKIP() << "needs Graphviz";
  EXPECT_THAT(output("barrier-graph.svg"), Not(HasSubstr("<b id")));
  const test::ProcessResult graph = test::run_process({"dot", "-Tsvg", folder.path("out/barrier-graph.dot")});
  EXPECT_EQ(graph.status, 0) << graph.err;
  EXPECT_THAT(graph.out, HasSubstr("&lt;/svg&gt;&lt;b id=&quot;inj"));
}

std::string report_with(const std::string& facts) {
  return fmt::format(R"({{"findings": [{{"kind": "race", "message": "other", "locations": []}},
    {{"kind": "layout", "message": "SBO is <wrong>", "locations": [{{"file": "/src/k.cu", "line": 7}}],
      "facts": {{"operand": "A", "major": "k", "element_bytes": "2", {}}}}}]}})",
                     facts);
}

TEST_F(Command, FindingShowsWantedBesideFetched) {
  const std::string facts = R"("wanted": "4,0 5,0 4,8 5,8", "fetched": "4,0 9,0 4,8 -")";
  ASSERT_EQ(run({"finding", folder.write("report.json", report_with(facts))}).status, 0);
  EXPECT_THAT(words("finding-1.svg"), IsSupersetOf({"SBO is &lt;wrong&gt;", "[5, 8–15]", "[9, 0–7]", "2 chunks right",
                                                    "2 wrong (1 outside the tile)"}));
  EXPECT_THAT(output("finding-1.svg"), HasSubstr("at k.cu:7"));

  ASSERT_EQ(run({"finding", folder.write("report.json", report_with(R"("fetched": "4,0 5,0 4,8 6,8")"))}).status, 0);
  EXPECT_THAT(words("finding-1.svg"), Contains("3 chunks right"));
}

TEST_F(Command, FindingShowsWhoseScaleFactorEachRowGets) {
  std::string fetched;
  for (int index = 0; index < 128; ++index) fetched += fmt::format("{},{} ", 900 + index / 4, index % 4);
  const auto draw = [&](const std::string& list) {
    return run({"finding", folder.write("report.json", report_with(R"("fetched_scales": ")" + list + '"'))}).status;
  };
  ASSERT_EQ(draw(fetched), 0);
  EXPECT_THAT(words("finding-1.svg"), IsSupersetOf({"1, 2", "901, 2"}));
  EXPECT_EQ(draw("0,0 0,1"), 2);
}

TEST_F(Command, FindingWithTheWrongMajorWantsPartsOfColumns) {
  const std::string facts = R"("wanted_major": "mn", "wanted": "0,0 0,1 8,0 8,1", "fetched": "0,0 1,0 0,8 1,8")";
  ASSERT_EQ(run({"finding", folder.write("report.json", report_with(facts))}).status, 0);
  EXPECT_THAT(words("finding-1.svg"), IsSupersetOf({"[8–15, 1]", "0 chunks right"}));
}

TEST_F(Command, FindingAboutThreadsStoresIsDrawnFromItsDescriptors) {
  const auto bits = [](uint32_t lbo) { return layout::encode(layout::SmemDescriptor{.lbo = lbo, .sbo = 128}); };
  const std::string facts =
      fmt::format(R"("fetched": "- - - -", "descriptor": "{:#x}", "wanted_descriptor": "{:#x}")", bits(16), bits(128));
  ASSERT_EQ(run({"finding", folder.write("report.json", report_with(facts))}).status, 0);
  EXPECT_THAT(words("finding-1.svg"), IsSupersetOf({"[1, 8–15]", "2 chunks right", "2 wrong (1 outside the tile)"}));
}

TEST_F(Command, FindingRefusesBadReports) {
  expect_refusal({"finding", folder.write("a.json", "{")}, "is not a report from `b200sim run --json`");
  expect_refusal({"finding", folder.write("b.json", R"({"version": 2, "findings": []})")}, "format version 2");
  expect_refusal({"finding", folder.write("c.json", report_with(R"("fetched": "0,0 1,0 0,8")"))},
                 "do not describe one operand");
  EXPECT_THAT(run({"finding", folder.write("d.json", R"({"findings": []})")}).err, HasSubstr("nothing to draw"));
}

TEST_F(Command, FiguresNamesAFilterThatMatchesNothing) {
  const test::ProcessResult result = b200viz({"figures", folder.path("out"), "--only", "nonesuch"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("no figure has 'nonesuch'"));
}

}  // namespace
}  // namespace b200sim::visualize
