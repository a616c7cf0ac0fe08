#include "sim/trace/file.hpp"

#include <gtest/gtest.h>

#include <random>

namespace b200sim::trace {
namespace {

/// One of each record.
Launch example() {
  const Act act{.warp = 1, .time = 100};
  return {
      .kernel = "a \"quoted\" <name>",
      .clock_ghz = 2,
      .clocks = 1000,
      .utilisation = {{"tensor", 0.25}},
      .sources = {{"k.cu", 7, 70, "tcgen05.mma"}},
      .shared_variables = {{"tile", 1024, 512}},
      .tensors = {{.rank = 1, .dims = {64}, .box = {64}, .swizzle = layout::Swizzle::b128}},
      .roles = {{"mma", {1}, {{"add.s32", 3}}}},
      .barriers = {{.name = "full[0]", .count = 1}},
      .tracks = {{.name = "warp 1", .warp = 1, .role = 0}},
      .copies = {{.issue = act, .begin = 110, .end = 400, .tensor = 0, .coordinates = {-8}, .barrier = 0}},
      .mmas = {{.issue = act, .begin = 400, .end = 464, .instruction = {.m = 128, .n = 64}, .d_columns = 64}},
      .tmem_allocations = {{act, 900, 0, 512}},
      .tmem_accesses = {{.issue = act, .end = 140, .lanes = 32, .columns = 8}},
      .shared_accesses = {{act, 130, true, 1024, 16}},
      .arrivals = {{.issue = act, .lands = 400, .by = Arrival::By::copy}},
      .waits = {{act, 430, 0, 0, 0}},
      .slices = {{0, Slice::Kind::wait, 100, 430, "full[0]", 0, 0}},
  };
}

std::string text_of(const Launch& launch) {
  Writer writer;
  writer.add(launch);
  return writer.text();
}

std::string error_for(const std::string& text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string error_after(const std::string& from, const std::string& to) {
  std::string text = text_of(example());
  return error_for(text.replace(text.rfind(from), from.size(), to));
}

TEST(TraceFile, ReadingUndoesWriting) {
  const std::string text = text_of(example());
  const Launch read = parse(text).launches.at(0);
  EXPECT_EQ(text_of(read), text);
  EXPECT_EQ(read.kernel, example().kernel);
  EXPECT_EQ(read.tensors, example().tensors);
  EXPECT_EQ(read.copies.at(0).coordinates[0], -8);
  EXPECT_TRUE(parse(Writer().text()).launches.empty());
}

TEST(TraceFile, HoldsSlicesAndArrowsInMicroseconds) {
  const std::string text = text_of(example());
  EXPECT_TRUE(text.starts_with(R"({"traceEvents":[)"));
  EXPECT_NE(text.find(R"("name":"full[0]","cat":"wait","ts":0.050,"dur":0.165,"args":{"source":"k.cu:7")"), text.npos);
  EXPECT_NE(text.find(R"("ph":"s")"), text.npos);
  EXPECT_NE(text.find(R"("ph":"f")"), text.npos);
}

TEST(TraceFile, RefusesANewerVersion) {
  EXPECT_EQ(error_after(R"("version":1)", R"("version":2)"),
            "the trace has format version 2, and this program reads version 1");
}

TEST(TraceFile, SaysWhereAFileIsWrong) {
  EXPECT_TRUE(error_for("").starts_with("not a trace"));
  EXPECT_TRUE(error_for(std::string(100'000, '[')).starts_with("not a trace"));
  EXPECT_TRUE(error_for(R"({"traceEvents":[]})").starts_with("not a b200sim trace"));
  const std::string at = "malformed trace: /b200sim/launches/0/";
  EXPECT_EQ(error_after(R"("track":0)", R"("track":1)"), at + "slices/0 refers to a record that does not exist");
  EXPECT_EQ(error_after(R"("end":464)", R"("end":4)"), at + "mmas/0 ends before it begins");
  EXPECT_EQ(error_after(R"("n":64)", R"("n":6400)"), at + "mmas/0/instruction/n is out of range");
  EXPECT_EQ(error_after(R"("n":64)", R"("n":-1)"), at + "mmas/0/instruction/n is not a whole number");
  EXPECT_EQ(error_after(R"("by":"copy")", R"("by":"post")"), at + "arrivals/0/by has an unknown value");
  EXPECT_EQ(error_after(R"("waits")", R"("wants")"), at + "waits is missing");
}

TEST(TraceFile, ADamagedFileIsRefusedOrStillConsistent) {
  const std::string text = text_of(example());
  const std::string letters = "0123456789-e.\"{}[],:n";
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = text;
    damaged[random() % text.size()] = letters[random() % letters.size()];
    if (error_for(damaged) != "accepted") continue;
    ++accepted;
    EXPECT_EQ(error_for(text_of(parse(damaged).launches.at(0))), "accepted");
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, 1000);
}

TEST(TraceFile, NamesAPathThatCannotBeUsed) {
  EXPECT_THROW(load("/no/such/trace.json"), Error);
  EXPECT_THROW(Writer().save("/no/such/trace.json"), Error);
}

}  // namespace
}  // namespace b200sim::trace
