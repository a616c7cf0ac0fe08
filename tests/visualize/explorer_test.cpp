#include <fmt/core.h>
#include <gmock/gmock.h>

#include "sim/layout/tile_verdict.hpp"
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

/// The driver's line for a tile: it points 43% of the way down and 70.1% of the way across, picks MMA 1, and then
/// tries one value of its own at a time.
std::string expected_line(const layout::Tile& tile) {
  const layout::TileElement element{tile.rows * 430 / 1000, tile.cols * 701 / 1000};
  const uint32_t address = layout::tile_address(tile, element);
  const layout::TilePlan plan = layout::plan_tile(tile);
  const auto misread = [&](const layout::TileValues& values) { return judge_tile(tile, values).misread_elements; };
  return fmt::format("\n{}|{}|{}|{}|row {}, column {}|{}|{}|{:#018x}|{} of {} × {}|{},{},{},{}\n",
                     to_string(tile.major), tile.element_bytes, to_string(tile.swizzle), to_string(tile.order),
                     element.row, element.col, address, layout::bank_of(address), encode(plan.steps[1].descriptor),
                     plan.boxes.size(), plan.box_rows, plan.atom_cols, misread({.lbo = 2048}), misread({.sbo = 1024}),
                     misread({.step = 64}), misread({.swizzle = layout::Swizzle::b64}));
}

void expect_every_tile(const std::string& seen) {
  using enum layout::Swizzle;
  for (const layout::Major major : {layout::Major::k, layout::Major::mn}) {
    for (const layout::Swizzle swizzle : {none, b32, b64, b128, b128_atom32}) {
      for (const uint32_t size : {1, 2, 4}) {
        layout::Tile tile{major, swizzle, 64, 256, size, layout::AtomOrder::down, 2048};
        if (!layout::tile_problems(tile).empty()) {
          EXPECT_THAT(seen, Not(HasSubstr(fmt::format("\n{}|{}|{}|", to_string(major), size, to_string(swizzle)))));
          continue;
        }
        EXPECT_THAT(seen, HasSubstr(expected_line(tile)));
        tile.order = layout::AtomOrder::across;
        EXPECT_THAT(seen, HasSubstr(expected_line(tile)));
      }
    }
  }
}

TEST_F(Explorer, AgreesWithTheModelInEveryViewAndWorksOffline) {
  const std::string seen = drive(test::source_path("diagrams/explorer.html"));
  EXPECT_THAT(seen, Not(HasSubstr("ERROR")));
  expect_every_tile(seen);
  for (const char* line : {
           "pasted||Your values fit",
           "pasted||3072 of 4096 elements are misread. The tile needs SBO 1024.",
           "pasted|bits 46 to 48 of a tcgen05 descriptor must hold 1, not 0|",
           "pasted|Descriptor: \"&lt;b&gt;\" is not a number",
           "tile|the columns must be a positive multiple of 64",
           "tmem|lane 72|1|0|Warp 6 loads lanes 64 to 79, columns 8 to 71. The address says lane 0, but",
           "tmem|the load reaches column 563",
           "stepped|1 0 0,0 2048 0\n",
           "Two TMA loads|1 0 2 passes|\n",
           "Four warps hand over|4 0 1 passes|\n",
           "A producer's first wait|1 0 1 passes|\n",
           "Mistake: too few bytes expected|1 -1024 1|\n",
           "Mistake: too many bytes expected|0 2048 0 blocks|\n",
           "Mistake: the producer runs ahead|1 0 2 blocks|\n",
           "barrier|\"arrive 3\": only 2 arrivals are pending",
       }) {
    EXPECT_THAT(seen, HasSubstr(std::string("\n") + line));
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
