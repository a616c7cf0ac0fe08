#include "tests/kernels/support/run_b200attn.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "tests/support/paths.hpp"

namespace b200sim::test {
namespace {

void append_words(std::vector<std::string>& command, const std::string& text) {
  std::istringstream words(text);
  for (std::string word; words >> word;) command.push_back(word);
}

nlohmann::json read_json_if_any(const std::string& path) {
  std::ifstream file(path);
  return file.peek() == EOF ? nlohmann::json() : nlohmann::json::parse(file);
}

AttentionRun run_after(std::vector<std::string> command, const std::string& arguments, const ScratchFolder& folder) {
  command.push_back(tool("b200attn"));
  append_words(command, arguments);
  command.insert(command.end(), {"--json", folder.path("report.json")});
  return {run_process(command), read_json_if_any(folder.path("report.json")),
          read_json_if_any(folder.path("simulation.json"))};
}

}  // namespace

AttentionRun run_b200attn(const std::string& arguments) { return run_after({}, arguments, ScratchFolder()); }

AttentionRun simulate_b200attn(const std::string& simulator_options, const std::string& arguments) {
  const ScratchFolder folder;
  std::vector<std::string> command = {tool("b200sim"), "run", "--json", folder.path("simulation.json")};
  append_words(command, simulator_options + " --");
  return run_after(command, arguments, folder);
}

void expect_clean(const AttentionRun& run, size_t results) {
  ASSERT_EQ(run.process.status, 0) << run.process.out << run.process.err;
  EXPECT_EQ(run.report["results"].size(), results);
  for (const auto& result : run.report["results"]) EXPECT_LT(result["rel_l2"].get<double>(), 4e-3) << result;
  if (!run.simulation.is_null()) {
    EXPECT_TRUE(run.simulation["findings"].empty()) << run.process.err;
  }
}

}  // namespace b200sim::test
