#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "sim/host/files.hpp"
#include "sim/host/process.hpp"
#include "sim/host/temporary_folder.hpp"
#include "tests/support/paths.hpp"

namespace b200sim::host {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::StartsWith;

/// A file's path in a temporary folder that was made while TMPDIR had this value.
std::string path_under_tmpdir(const std::string& tmpdir) {
  const char* const current = std::getenv("TMPDIR");
  const std::string before = current != nullptr ? current : "/tmp";
  setenv("TMPDIR", tmpdir.c_str(), 1);
  std::string path = TemporaryFolder().path("file");
  setenv("TMPDIR", before.c_str(), 1);
  return path;
}

TEST(TemporaryFolder, GoesAwayWithWhatIsInIt) {
  fs::path root;
  {
    const TemporaryFolder folder;
    root = folder.path("");
    ASSERT_TRUE(fs::create_directory(folder.path("inner")));
  }
  EXPECT_FALSE(fs::exists(root));
}

TEST(TemporaryFolder, IsInTmpdirOrElseInTmp) {
  const TemporaryFolder parent;
  EXPECT_THAT(path_under_tmpdir(parent.path("")), StartsWith(parent.path("b200sim-")));
  EXPECT_EQ(fs::path(path_under_tmpdir(parent.path("missing"))).parent_path().parent_path(), "/tmp");
}

TEST(ReadFile, GivesEveryByteOfARegularFileAndNothingElse) {
  const test::ScratchFolder folder;
  const std::string bytes("a\0\r\n\xff", 5);
  EXPECT_EQ(read_file(folder.write("bytes", bytes)), bytes);
  EXPECT_EQ(read_file(folder.write("empty", "")), "");
  EXPECT_EQ(read_file(folder.path("missing")), std::nullopt);
  EXPECT_EQ(read_file(folder.path("")), std::nullopt);
}

TEST(RunProcess, KeepsTheStatusAndBothOutputsApart) {
  const ProcessResult result = run_process({"sh", "-c", "echo \"$0\"; echo bad >&2; exit 3", "two words"});
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.out, "two words\n");
  EXPECT_EQ(result.err, "bad\n");
}

TEST(RunProcess, ReportsASignalAsAShellDoes) {
  EXPECT_EQ(run_process({"sh", "-c", "kill -KILL $$"}).status, 128 + SIGKILL);
}

TEST(RunProcess, NamesAProgramThatCannotStart) {
  EXPECT_THAT([] { run_process({"b200sim-no-such-program"}); },
              testing::ThrowsMessage<std::system_error>(HasSubstr("cannot run b200sim-no-such-program")));
}

}  // namespace
}  // namespace b200sim::host
