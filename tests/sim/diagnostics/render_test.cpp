#include "sim/diagnostics/render.hpp"

#include "sim/diagnostics/json.hpp"
#include "tests/sim/runtime/simulated_run.hpp"

namespace b200sim::test {
namespace {

using namespace diagnostics;

TEST(Render, ShowsBothPlacesThroughInlinedCalls) {
  const ScratchFolder folder;
  const std::string kernel =
      folder.write("kernel.cu", std::string(8, '\n') + "\tload(tile);  // next\r\n  x = tile[0];\n");
  const std::string wrapper = folder.write("tma.cuh", "  asm volatile(\"cp.async.bulk\");\n");
  const Finding finding{
      .code = Code::copy_in_flight,
      .message = "`tile` is read before its copy ends",
      .locations = {{"read here", {{kernel, 10, 7}}, 90, "ld.shared.b32 %r1, [%r2];", {1, 0, 0}, 4, 0xFF, true},
                    {"written here",
                     {{kernel, 9, 2}, {"/opt/cuda/include/cccl/a.h", 5, 1, "hidden"}, {wrapper, 1, 3, "load"}},
                     70,
                     "cp.async.bulk;",
                     {1, 0, 0},
                     0,
                     1,
                     true}},
      .notes = {"first line\nsecond line"},
      .advice = {"wait on the barrier"},
      .kernel = "copy"};
  EXPECT_EQ(replaced(render(finding, {}), folder.path(""), ""),
            R"(error[race/copy-in-flight]: `tile` is read before its copy ends
  --> kernel.cu:10:7
   |
10 |   x = tile[0];
   |       ^^^^^^^ read here
   |
   = by: CTA (1, 0, 0), warp 4, lanes 0-7
   = ptx: line 90: ld.shared.b32 %r1, [%r2];
   |
  --> kernel.cu:9:2
   |
 9 |  load(tile);  // next
   |  ---------- written here
  ::: tma.cuh:1:3, in load
 1 |   asm volatile("cp.async.bulk");
   |
   = by: CTA (1, 0, 0), warp 0, lane 0
   = ptx: line 70: cp.async.bulk;
   |
   = kernel: copy
   = note: first line
           second line
   = help: wait on the barrier

)");
}

TEST(Render, KeepsTheLabelWhenTheSourceIsGone) {
  const Finding finding{.locations = {{"read here", {{"/absent/kernel.cu", 3, 1}}}}};
  EXPECT_THAT(render(finding, {}), HasSubstr("--> /absent/kernel.cu:3:1\n  |\n  | read here\n"));
}

TEST(Render, ShortensALongChainOfCalls) {
  Finding finding{.locations = {{}}};
  for (uint32_t depth = 1; depth <= 12; ++depth) finding.locations[0].frames.push_back({"/absent/a.cu", depth});
  EXPECT_THAT(render(finding, {}), HasSubstr("a.cu:4\n  ... 7 more inlined calls\n  ::: /absent/a.cu:12\n"));
}

TEST(Render, StartsAtTheLeadingFrameAndNamesItsCallers) {
  const Location location{.frames = {{"/absent/entry.h", 1}, {"/absent/loop.h", 2}, {"/absent/mma.h", 3}},
                          .leading_frame = 1};
  const Finding finding{.locations = {location}};
  EXPECT_THAT(render(finding, {}),
              HasSubstr("--> /absent/loop.h:2\n  |\n ::: /absent/mma.h:3\n <<< called from /absent/entry.h:1\n"));
  EXPECT_EQ(to_json(finding)["locations"][0]["file"], "/absent/loop.h");
}

TEST(Json, AFindingComesBackAsItWent) {
  const Finding finding{
      .code = Code::wrong_sbo,
      .level = Level::warning,
      .message = "m",
      .locations = {{"here", {{"a.cu", 3, 1, "f"}}, 9, "ld", {1, 2, 3}, 4, 5, true}},
      .notes = {"n"},
      .advice = {"a"},
      .facts = {{"rows", 128U}, {"descriptor", Bits{255}}, {"fetched", TensorElements{{{0, 8}}, std::nullopt}}},
      .kernel = "k",
      .occurrences = 7};
  const nlohmann::ordered_json entry = to_json(finding);
  EXPECT_EQ(entry["facts"].dump(), R"({"descriptor":"0x00000000000000ff","fetched":"0,8 -","rows":"128"})");
  EXPECT_EQ(to_json(finding_from_json(entry)), entry);
  EXPECT_EQ(render(finding_from_json(entry), {}), render(finding, {}));
}

}  // namespace
}  // namespace b200sim::test
