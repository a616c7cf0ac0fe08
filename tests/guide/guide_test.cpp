// Holds the guide to the code that it describes. B200SIM_UPDATE=1 rewrites its answers and its tables.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "kernels/ladder/published.hpp"
#include "tests/kernels/support/edited_kernel.hpp"
#include "tests/support/paths.hpp"

namespace b200sim::test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

/// What stands between each `opening` and the next `closing`.
std::vector<std::string> between(const std::string& text, const std::string& opening, const std::string& closing) {
  std::vector<std::string> found;
  for (size_t at = text.find(opening); at != std::string::npos; at = text.find(opening, at)) {
    at += opening.size();
    found.push_back(text.substr(at, text.find(closing, at) - at));
  }
  return found;
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char character) { return character == ' ' || character == '\n'; });
  return text;
}

std::vector<std::string> chapters(const std::string& except) {
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(source_path("docs/guide"))) {
    if (except.find(entry.path().stem()) == std::string::npos) names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::string file_of_kernel(const std::string& kernel) {
  for (const auto& entry : fs::directory_iterator(source_path("kernels/ladder"))) {
    const std::string name = entry.path().filename();
    if (name.starts_with(fmt::format("{:0>2}_", kernel))) return "kernels/ladder/" + name;
  }
  return "kernels/general/general.cu";
}

/// The first error without its source lines, or else b200attn's verdict.
std::string answer_of(const AttentionRun& run) {
  std::string answer;
  for (const auto& finding : run.simulation["findings"]) {
    if (finding["severity"] != "error") continue;
    const auto text = [&](const char* key) { return finding[key].template get<std::string>(); };
    answer = fmt::format("error[{}/{}]: {}\n", text("kind"), text("code"), text("message"));
    for (const auto& [key, label] : {std::pair("notes", "  = note: "), std::pair("advice", "  = help: ")}) {
      for (const auto& remark : finding[key]) {
        std::string margin = label;
        for (const std::string& line : lines_of(remark))
          answer += std::exchange(margin, std::string(10, ' ')) + line + '\n';
      }
    }
    return answer;
  }
  return lines_of(run.process.out).back() + '\n';
}

class Chapter : public testing::TestWithParam<std::string> {
 protected:
  void expect_text(const std::string& opening, const std::string& closing, const std::string& wanted) {
    const std::string found = between(text, opening, closing).at(0);
    if (std::getenv("B200SIM_UPDATE") == nullptr) {
      EXPECT_EQ(found, wanted) << "run this test with B200SIM_UPDATE=1 to rewrite " << path;
    } else {
      std::ofstream(path) << text.replace(text.find(opening) + opening.size(), found.size(), wanted);
    }
  }

  std::string path = source_path("docs/guide/" + GetParam() + ".md");
  std::string text = read_file(path);
};

TEST_P(Chapter, QuotesTheSource) {
  std::vector<std::string> excerpts = between(text, "```cpp\n// ", "```");
  ASSERT_FALSE(excerpts.empty());
  ASSERT_EQ(excerpts.size(), between(text, "```cpp", "```").size()) << "an excerpt names no file";
  std::ranges::move(between(text, "```python\n# ", "```"), std::back_inserter(excerpts));
  for (const std::string& excerpt : excerpts) {
    const std::string file = lines_of(excerpt)[0];
    const std::string source = without_spaces(read_file(source_path(file)));
    for (const std::string& piece : between("// ..." + excerpt.substr(file.size()), "// ...", "// ...")) {
      EXPECT_NE(source.find(without_spaces(piece)), std::string::npos) << file << " no longer has:" << piece;
    }
  }
}

TEST_P(Chapter, GivesTheAnswerThatItsExerciseGets) {
  const std::vector<std::string> diff = lines_of(between(text, "```diff\n--- ", "```").at(0));
  SourceEdit edit{diff[0], "\n", "\n"};
  for (size_t index = 1; index < diff.size(); ++index)
    (diff[index][0] == '-' ? edit.from : edit.to) += diff[index].substr(1) + '\n';
  const std::string arguments = between(text, "```console\n$ ./lab ", "\n").at(0);
  const AttentionRun run =
      simulate_edited(file_of_kernel(between(arguments, "--kernel ", " ").at(0)), edit, "--strict", arguments);
  EXPECT_EQ(run.process.status, 1) << run.process.err;
  expect_text("$ ./lab " + arguments + '\n', "```", answer_of(run));
}

class StageChapter : public Chapter {};

TEST_P(StageChapter, GivesTheEffectThatTheTimingPageDoes) {
  const int stage = std::stoi(GetParam());
  const std::string timing = between(read_file(source_path("docs/timing.md")), "### The ladder", "###").at(0);
  std::string heads;
  std::string rule = "|---|";
  std::string published = "| Published, for the article's kernels |";
  std::string estimated = "| Estimated, for ours |";
  for (int shown = std::max(stage - 1, 1); shown <= (stage == 15 ? 18 : stage); ++shown) {
    heads += fmt::format(" Stage {} |", shown);
    rule += "--:|";
    published += fmt::format(" {:.1f} |", b200attn::published::kPercentOfFa4[shown - 1][0]);
    estimated += fmt::format(" {} |", between(timing, fmt::format("\n| {} | ", shown), " ").at(0));
  }
  expect_text("| Percent of FlashAttention-4 |", "\n\n",
              fmt::format("{}\n{}\n{}\n{}", heads, rule, published, estimated));
}

std::string test_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = info.param;
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Guide, Chapter, testing::ValuesIn(chapters("README")), test_name);
INSTANTIATE_TEST_SUITE_P(Guide, StageChapter, testing::ValuesIn(chapters("README capstone")), test_name);

TEST(Docs, LinkOnlyToFilesThatExist) {
  std::vector<fs::path> pages{source_path("README.md"), source_path("diagrams/README.md")};
  for (const auto& entry : fs::recursive_directory_iterator(source_path("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  for (const fs::path& page : pages) {
    for (const std::string& link : between(read_file(page), "](", ")")) {
      if (link.starts_with("http") || link.find(' ') != std::string::npos) continue;
      EXPECT_TRUE(fs::exists(page.parent_path() / link.substr(0, link.find('#')))) << page << " links to " << link;
    }
  }
}

}  // namespace
}  // namespace b200sim::test
