// The table of codes, `b200sim explain`, and the manual's list. B200SIM_UPDATE=1 rewrites that list.
#include <cstdlib>
#include <fstream>
#include <set>

#include "sim/diagnostics/explain.hpp"
#include "tests/sim/runtime/simulated_run.hpp"

namespace b200sim::test {
namespace {

using namespace diagnostics;

TEST(Table, EveryCodeHasOneWholeRow) {
  std::set<std::string_view> names;
  for (size_t number = 0; number < static_cast<size_t>(Code::count); ++number) {
    const CodeInfo& row = info(static_cast<Code>(number));
    EXPECT_TRUE(names.insert(row.name).second) << row.name;
    for (const std::string_view text : {row.summary, row.explanation, row.example, row.fix}) {
      EXPECT_GT(text.size(), 5) << row.name;
    }
    EXPECT_NE(row.level, Level::suspect) << row.name;
  }
  EXPECT_EQ(all_codes().size(), names.size());
}

TEST(Table, FindsACodeAsPeopleTypeIt) {
  for (const char* text : {"data-race", "race/data-race", "error[race/data-race]:", "Data_Race", " data-race\r"}) {
    EXPECT_EQ(find_code(text), Code::data_race) << text;
  }
  for (const char* text : {"", "race", "tmem/data-race", "[", "]["}) EXPECT_EQ(find_code(text), std::nullopt) << text;
}

TEST(Table, TheManualListsIt) {
  const std::string path = source_path("docs/findings.md");
  const std::string marker = "<!-- From here on, this page is generated from sim/diagnostics/table. -->\n";
  const std::string page = read_file(path);
  ASSERT_THAT(page, HasSubstr(marker));
  const std::string wanted = page.substr(0, page.find(marker)) + marker + codes_as_markdown();
  if (std::getenv("B200SIM_UPDATE") != nullptr) std::ofstream(path) << wanted;
  EXPECT_TRUE(read_file(path) == wanted) << "run B200SIM_UPDATE=1 ./lab test -R diagnostics";
}

TEST(Explain, ExplainsEveryCodeThatItLists) {
  const nlohmann::json list = nlohmann::json::parse(run_process({tool("b200sim"), "explain", "--list", "--json"}).out);
  ASSERT_EQ(list["codes"].size(), all_codes().size());
  for (const nlohmann::json& entry : list["codes"]) {
    const std::string name = entry["kind"].get<std::string>() + '/' + entry["code"].get<std::string>();
    const ProcessResult run = run_process({tool("b200sim"), "explain", name});
    EXPECT_EQ(run.status, 0);
    EXPECT_THAT(run.out, testing::AllOf(testing::StartsWith(name), HasSubstr("For example"), HasSubstr("To fix it")));
  }
}

TEST(Explain, RefusesAnUnknownCode) {
  const ProcessResult run = run_process({tool("b200sim"), "explain", "wrong-sob"});
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, HasSubstr("there is no code `wrong-sob`; did you mean `layout/wrong-s"));
  EXPECT_EQ(run_process({tool("b200sim"), "explain"}).status, 2);
}

}  // namespace
}  // namespace b200sim::test
