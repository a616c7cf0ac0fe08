#include <gmock/gmock.h>

#include "visualize/draw/charts.hpp"
#include "visualize/kernel/activity.hpp"

namespace b200sim::visualize {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Text, WrapsAtSpacesButKeepsAShapeTogether) {
  const double width = text_width("an atom is 8 ×", kBody);
  EXPECT_THAT(wrap("an atom is 8 × 8\nwide", width, kBody), ElementsAre("an atom is", "8 × 8", "wide"));
  EXPECT_THAT(wrap("abcdefg", 3 * 0.602 * kCode.size, kCode), ElementsAre("abc", "def", "g"));
}

TEST(Text, ElidesOnlyWhatIsTooWide) {
  EXPECT_EQ(elide("short", 100, kBody), "short");
  const std::string cut = elide("ééééééééééééééééééééééé", 100, kBody);
  EXPECT_TRUE(cut.ends_with("é…"));
  EXPECT_LE(text_width(cut, kBody), 100);
}

TEST(Text, EscapesMarkupAndReplacesWhatXmlForbids) {
  EXPECT_EQ(escape_markup("<a b=\"c\">&×"), "&lt;a b=&quot;c&quot;&gt;&amp;×");
  EXPECT_EQ(escape_markup("a\x01\xff\xc3"), "a\uFFFD\uFFFD\uFFFD");
  EXPECT_EQ(printable("\xed\xa0\x80"), "\uFFFD\uFFFD\uFFFD");  // a surrogate
}

TEST(Canvas, FindsEachWayThatTextGoesWrong) {
  const auto problems_after = [](const auto& draw) {
    Canvas canvas("title", "", "");
    canvas.text({100, 50}, "first");
    draw(canvas);
    return canvas.problems();
  };
  EXPECT_THAT(problems_after([](Canvas& c) { c.text({100, 70}, "below"); }), IsEmpty());
  EXPECT_THAT(problems_after([](Canvas& c) { c.text({110, 55}, "second"); }), ElementsAre("'second' overlaps 'first'"));
  EXPECT_THAT(problems_after([](Canvas& c) { c.text({kWidth, 0}, "too far"); }),
              ElementsAre("'too far' leaves the card"));
  EXPECT_THAT(problems_after([](Canvas& c) { c.arrow({{110, 0}, {112, 90}}); }), ElementsAre("a line crosses 'first'"));
  EXPECT_THAT(problems_after([](Canvas& c) { c.label({0, 0, 40, 16}, "far too long"); }),
              testing::Contains("'far too long' spills out"));
}

TEST(Canvas, GrowsToHoldItsBody) {
  Canvas canvas("title", "", "");
  canvas.fill({0, 0, 10, 1000}, kQ);
  EXPECT_THAT(canvas.svg(), HasSubstr(R"(width="896" height="11)"));
}

TEST(Charts, TicksAreRound) {
  EXPECT_THAT(round_ticks({130, 1010}, 5), ElementsAre(200, 400, 600, 800, 1000));
  EXPECT_THAT(round_ticks({5, 5}, 5), ElementsAre(5));
}

TEST(Names, WarpsAreListedInRuns) {
  EXPECT_EQ(warp_list({4}), "warp 4");
  EXPECT_EQ(warp_list({0, 2, 3, 4}), "warps 0, 2–4");
}

}  // namespace
}  // namespace b200sim::visualize
