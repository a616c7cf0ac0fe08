#include "sim/runtime/report/render.hpp"

#include "tests/sim/runtime/simulated_run.hpp"

namespace b200sim::test {
namespace {

using machine::Finding;

TEST(Render, ShowsBothPlacesThroughInlinedCalls) {
  const ScratchFolder folder;
  const std::string kernel =
      folder.write("kernel.cu", std::string(8, '\n') + "\tload(tile);  // next\r\n  x = tile[0];\n");
  const std::string wrapper = folder.write("tma.cuh", "  asm volatile(\"cp.async.bulk\");\n");
  const Finding finding{
      .code = machine::Code::copy_in_flight,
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
  EXPECT_EQ(replaced(runtime::render(finding, {}), folder.path(""), ""),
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
  EXPECT_THAT(runtime::render(finding, {}), HasSubstr("--> /absent/kernel.cu:3:1\n  |\n  | read here\n"));
}

TEST(Render, ShortensALongChainOfCalls) {
  Finding finding{.locations = {{}}};
  for (uint32_t depth = 1; depth <= 12; ++depth) finding.locations[0].frames.push_back({"/absent/a.cu", depth});
  EXPECT_THAT(runtime::render(finding, {}), HasSubstr("a.cu:4\n  ... 7 more inlined calls\n  ::: /absent/a.cu:12\n"));
}

TEST(Render, ColoursOnlyATerminal) {
  const auto on_terminal = [](const std::string& variable) {
    const std::string command = "'" + tool("b200sim") + "' run '" + scenarios({})[0] + "' long_copy";
    return run_process({"env", "TERM=xterm", variable, "script", "--quiet", "--command", command, "/dev/null"}).out;
  };
  EXPECT_THAT(on_terminal("NO_COLOR="), HasSubstr("\033[1;31merror[bounds"));
  EXPECT_THAT(on_terminal("NO_COLOR=1"), testing::AllOf(HasSubstr("error[bounds"), Not(HasSubstr("\033"))));
  EXPECT_THAT(simulate(scenarios({"long_copy"})).err, Not(HasSubstr("\033")));
}

}  // namespace
}  // namespace b200sim::test
