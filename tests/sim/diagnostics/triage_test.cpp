#include "sim/diagnostics/triage.hpp"

#include "tests/sim/runtime/simulated_run.hpp"

namespace b200sim::test {
namespace {

using namespace diagnostics;

Location at(uint32_t line, uint32_t warp = 0) {
  return {.frames = {{"/home/me/src/gemm.cu", line}}, .warp = warp, .has_threads = true};
}

Finding made(Code code, std::vector<Location> locations, std::optional<Level> level = {}, std::string memory = {}) {
  return {.code = code,
          .level = level.value_or(info(code).level),
          .message = std::to_string(locations[0].frames[0].line),
          .locations = std::move(locations),
          .memory = std::move(memory),
          .kernel = "void lib::gemm<128, true>"};
}

Triage triaged(const std::vector<Finding>& findings, const Policy& policy = {}) {
  FindingList list;
  for (const Finding& finding : findings) list.add(finding);
  return triage(list, policy);
}

/// The codes that are shown, with a question mark after a warning.
std::string shown(const std::vector<Finding>& findings, const Policy& policy = {}) {
  std::string text;
  for (const Finding& finding : triaged(findings, policy).shown) {
    text += (text.empty() ? "" : " ") + std::string(info(finding.code).name) + (finding.is_error() ? "" : "?");
  }
  return text;
}

Policy from_file(const std::string& text) { return {.overrides = parse_suppressions(text, "known")}; }

TEST(Repeats, OneWriterAgainstManyReadersIsOneRace) {
  const Triage result =
      triaged({made(Code::data_race, {at(2), at(1)}), made(Code::data_race, {at(3), at(1)}),
               made(Code::data_race, {at(1), at(3)}, Level::warning), made(Code::data_race, {at(5), at(4)})});
  ASSERT_EQ(result.shown.size(), 2);
  EXPECT_EQ(result.shown[0].occurrences, 3);
}

TEST(Consequences, BecomeANoteOnTheirCause) {
  const std::vector<Finding> findings{made(Code::too_few_bytes, {at(1, 0)}),
                                      made(Code::copy_in_flight, {at(7, 1), at(2, 0)})};
  ASSERT_EQ(shown(findings), "too-few-bytes");
  EXPECT_THAT(triaged(findings).shown[0].notes.back(), HasSubstr("race/copy-in-flight at gemm.cu:7"));
  EXPECT_EQ(shown(findings, {.all_findings = true}), "too-few-bytes copy-in-flight");
  EXPECT_EQ(shown(findings, from_file("allow too-few-bytes")), "copy-in-flight");
}

TEST(Consequences, NeedSomethingInCommon) {
  EXPECT_EQ(shown({made(Code::too_few_bytes, {at(1, 0)}), made(Code::copy_in_flight, {at(7, 2), at(2, 3)})}),
            "too-few-bytes copy-in-flight");
  const Finding unwritten = made(Code::unwritten_shared, {at(1)}, {}, "counts");
  EXPECT_EQ(shown({unwritten, made(Code::unwritten_shared, {at(2)}, {}, "totals")}),
            "unwritten-shared unwritten-shared");
  EXPECT_EQ(shown({unwritten, made(Code::data_race, {at(4), at(3)}, {}, "tile")}), "unwritten-shared data-race");
  EXPECT_EQ(shown({unwritten, made(Code::data_race, {at(4), at(3)}, {}, "counts")}), "data-race");
}

TEST(Consequences, AWarningHidesNoError) {
  EXPECT_EQ(shown({made(Code::phase_overrun, {at(1)}, Level::warning), made(Code::leak, {at(1)})}),
            "phase-overrun? leak");
}

TEST(Consequences, AWrongStrideExplainsAnEarlierRaceOfItsMma) {
  const Finding race = made(Code::copy_in_flight, {at(9), at(2)});
  EXPECT_EQ(shown({race, made(Code::wrong_sbo, {at(9)})}), "wrong-sbo");
  EXPECT_EQ(shown({race, made(Code::wrong_step, {at(9)})}), "copy-in-flight wrong-step");
}

TEST(Suspects, ShowOnlyAsTheCauseOfAnError) {
  const Finding suspect = made(Code::stale_phase, {at(1)}, Level::suspect);
  EXPECT_EQ(shown({suspect}, {.strict = true}), "");
  EXPECT_EQ(shown({suspect, made(Code::leak, {at(2)})}), "leak");
  EXPECT_EQ(shown({suspect, made(Code::mbarrier_overrun, {at(2)})}), "stale-phase");
}

TEST(Policy, SetsLevels) {
  const std::vector<Finding> findings{made(Code::lane_wraps, {at(1)}), made(Code::allocation_grows, {at(2)})};
  EXPECT_EQ(shown(findings), "allocation-grows?");
  EXPECT_EQ(shown(findings, {.strict = true}), "lane-wraps? allocation-grows?");
  EXPECT_EQ(shown(findings, from_file("deny *")), "lane-wraps allocation-grows");
  EXPECT_EQ(shown(findings, from_file("deny *\nallow lane-wraps")), "allocation-grows");
  EXPECT_EQ(triaged(findings, from_file("allow *")).silenced.size(), 1);
}

TEST(Policy, AnAllowedErrorTakesWithItWhatItCausesOnItsOwnLines) {
  const std::vector<Finding> findings{made(Code::unwritten_shared, {at(3)}), made(Code::data_race, {at(4), at(3)})};
  EXPECT_EQ(shown(findings, from_file("# ours\rallow data-race\r")), "");
  EXPECT_EQ(triaged(findings, from_file("allow data-race")).silenced.size(), 2);
  EXPECT_EQ(shown(findings, from_file("allow data-race\ndeny unwritten-shared")), "unwritten-shared");
  EXPECT_EQ(shown({made(Code::stale_phase, {at(1)}, Level::suspect), made(Code::copy_in_flight, {at(2)})},
                  from_file("allow copy-in-flight")),
            "");
}

TEST(Policy, NeverHidesWhatStoppedAKernel) {
  Finding fault = made(Code::out_of_bounds, {at(1)});
  fault.stopped_kernel = true;
  EXPECT_EQ(shown({fault}, from_file("allow out-of-bounds")), "out-of-bounds");
}

TEST(Suppressions, MatchByKernelFileAndLine) {
  const std::vector<Finding> race{made(Code::data_race, {at(40), at(12)})};
  for (const char* where :
       {"", "kernel=gemm", "kernel=lib::gemm", "kernel=*gem*", "kernel=\"void lib::gemm<128, true>\"", "file=gemm.cu",
        "file=./src/gemm.cu:12", "file=*.cu:40 kernel = gemm  # known", "file=/home/me/src/gemm.cu"}) {
    EXPECT_EQ(shown(race, from_file(std::string("\xEF\xBB\xBF# ours\r\n\r\nallow\tdata-race ") + where + "\r\n")), "")
        << where;
  }
  for (const char* where : {"kernel=emm", "file=emm.cu", "file=gemm.cu:41", "file=gemm.cu kernel=other"}) {
    EXPECT_EQ(shown(race, from_file(std::string("allow data-race ") + where)), "data-race") << where;
  }
}

TEST(Suppressions, ABadLineIsNamed) {
  for (const char* line :
       {"allow", "permit leak", "allow leek", "allow leak gemm.cu", "allow leak file=", "allow leak file=a.cu:x",
        "allow leak file=:3", "allow leak line=3", "allow leak kernel=a kernel=b"}) {
    EXPECT_THAT([&] { from_file(std::string("allow leak\n") + line); },
                testing::ThrowsMessage<PolicyError>(HasSubstr("known:2: ")))
        << line;
  }
}

}  // namespace
}  // namespace b200sim::test
