// `b200sim scan`
#include "tests/sim/runtime/simulated_run.hpp"

namespace b200sim::test {
namespace {

ProcessResult scan(const Words& arguments) { return run_process(Words{tool("b200sim"), "scan"} + arguments); }

TEST(Scan, PassesWhatRuns) {
  for (const std::string& file : {program_source("sum.ptx"), test_program("host_scenarios")}) {
    const ProcessResult result = scan({file});
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    EXPECT_THAT(result.out, HasSubstr("nothing unsupported"));
  }
}

TEST(Scan, ListsEachUnsupportedInstructionOnce) {
  const ScratchFolder folder;
  const std::string query = "txq.width.b32 %r1, [%rd1];\n";
  const std::string text =
      replaced(read_file(program_source("sum.ptx")), "ret;", query + query + "suq.width.b32 %r1, [%rd1];\nret;");
  const ProcessResult result = scan({folder.write("sum.ptx", text)});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, testing::ContainsRegex("`sum`.*txq.*and in 1 more place.*suq.*2 unsupported in 1 kernel"));
}

TEST(Scan, ListsAProgramsUnsupportedCalls) {
  const ProcessResult result = scan({test_program("runtime_scenarios")});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, testing::StartsWith("unsupported function cudaDestroyTextureObject\n"));
  EXPECT_THAT(result.out, HasSubstr(": 1 unsupported in"));
}

TEST(Scan, RefusesWhatItCannotJudge) {
  const ScratchFolder folder;
  const std::string program = read_file(test_program("runtime_scenarios"));
  const std::vector<std::pair<Words, std::string>> cases{
      {{folder.path("absent")}, "cannot read"},
      {{program_source("greeting.cu")}, "compile a .cu file first"},
      {{folder.write("cut", program.substr(0, 5000))}, "no kernel"},
      {{"--device", "h100", test_program("runtime_scenarios")}, "--device b200"}};
  for (const auto& [arguments, words] : cases) {
    const ProcessResult result = scan(arguments);
    EXPECT_EQ(result.status, 2) << words;
    EXPECT_THAT(result.err, HasSubstr(words));
  }
}

}  // namespace
}  // namespace b200sim::test
