#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/layout/tile_plan.hpp"
#include "tests/visualize/helpers.hpp"

namespace b200sim::visualize {
namespace {

using testing::HasSubstr;
using testing::Not;

class Explorer : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_installed("chromium")) GTEST_SKIP() << "needs chromium";
  }

  /// What explorer_driver.js saw on the page, in a browser that can reach no host.
  std::string drive(const std::string& page) {
    const std::string driver = test::read_file(test::source_path("tests/visualize/explorer_driver.js"));
    const std::string file = folder.write("page.html", test::read_file(page) + "<script>" + driver + "</script>");
    // Chromium's sandbox cannot start in most containers, or as root.
    const test::ProcessResult browser = test::run_process(
        {"env", "HOME=" + folder.path(""), "DBUS_SESSION_BUS_ADDRESS=disabled:", "DBUS_SYSTEM_BUS_ADDRESS=disabled:",
         "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server",
         "--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
         "--user-data-dir=" + folder.path("profile"), "--window-size=1200,2000", "--dump-dom", "file://" + file});
    EXPECT_EQ(browser.status, 0) << browser.err;
    const size_t results = browser.out.find("<body><pre>");
    return results == std::string::npos ? "the driver did not finish" : browser.out.substr(results);
  }

  test::ScratchFolder folder;
};

/// The driver's line for a tile: it points 43% of the way down and 70.1% of the way across, and picks MMA 1.
std::string expected_line(const layout::Tile& tile) {
  const layout::TileElement element{tile.rows * 430 / 1000, tile.cols * 701 / 1000};
  const uint32_t address = layout::tile_address(tile, element);
  const layout::TilePlan plan = layout::plan_tile(tile);
  const layout::SmemDescriptor& d = plan.steps[1].descriptor;
  const auto stride = [](uint32_t bytes, bool used) { return used ? std::to_string(bytes) : "ignored"; };
  return fmt::format("\n{}|{}|{}|row {}, column {}|{}|{}|{}|{}|{}\n", to_string(tile.major), tile.element_bytes,
                     to_string(tile.swizzle), element.row, element.col, address, layout::bank_of(address), d.start,
                     stride(d.sbo, plan.uses_sbo), stride(d.lbo, plan.uses_lbo));
}

TEST_F(Explorer, AgreesWithTheModelInEveryModeAndWorksOffline) {
  const std::string seen = drive(test::source_path("diagrams/explorer.html"));
  EXPECT_THAT(seen, Not(HasSubstr("ERROR")));
  using enum layout::Swizzle;
  for (const layout::Major major : {layout::Major::k, layout::Major::mn}) {
    for (const layout::Swizzle swizzle : {none, b32, b64, b128, b128_atom32}) {
      for (const uint32_t size : {1, 2, 4}) {
        const layout::Tile tile{major, swizzle, major == layout::Major::mn && size == 1 ? 64U : 32U, 256 / size, size};
        if (layout::tile_problems(tile).empty()) {
          EXPECT_THAT(seen, HasSubstr(expected_line(tile)));
        } else {
          EXPECT_THAT(seen, Not(HasSubstr(fmt::format("\n{}|{}|{}|", to_string(major), size, to_string(swizzle)))));
        }
      }
    }
  }
  // Line 9 is row 1 of the second atom, whose first chunk the XOR has traded for its second.
  EXPECT_THAT(seen, HasSubstr("\nmemory|row 9, column 8|1: 8 × 64 at 1024|1152|0\nkey|row 10, column 8\n"));
  EXPECT_THAT(seen, HasSubstr("\nview|18|Stage 1: baseline\nview|18|Stage 18: "));
  EXPECT_THAT(seen, HasSubstr("\nrequests|0\n"));
}

TEST_F(Explorer, KeepsAKernelsNamesAsText) {
  ASSERT_EQ(b200viz({"trace", save_trace(folder, {small_launch(kAwkwardName)}), "-o", folder.path("out")}).status, 0);
  const std::string seen = drive(folder.path("out/index.html"));
  EXPECT_THAT(seen, HasSubstr("|Timeline: the tensor core"));
  EXPECT_THAT(seen, HasSubstr("\ninjected|false\n"));
  EXPECT_THAT(seen, Not(HasSubstr("ERROR")));
}

}  // namespace
}  // namespace b200sim::visualize
