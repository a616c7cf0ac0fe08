#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "tests/support/timing_tools.hpp"
#include "tests/visualize/helpers.hpp"
#include "visualize/course/attention.hpp"
#include "visualize/course/catalogue.hpp"
#include "visualize/course/ladder_tiles.hpp"
#include "visualize/system/system.hpp"

namespace b200sim::visualize {
namespace {

std::set<std::string> files_in(const std::string& folder) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

bool kernels_are_built() { return file_exists(test::tool("b200attn")); }

// Without the kernels or Graphviz, this still holds the figures that can be drawn against the committed ones.
TEST(Diagrams, AreCurrentAndNoTextCollides) {
  if (kernels_are_built() && !test::has_timing_tools()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  const test::ScratchFolder folder;
  const test::ProcessResult run = b200viz({"figures", folder.path("new")});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("warning")));

  const std::set<std::string> drawn = files_in(folder.path("new"));
  const bool complete = kernels_are_built() && is_installed("dot");
  for (const std::string& name : drawn) {
    if (name == "explorer.html" && !kernels_are_built()) continue;
    const std::string committed_path = test::source_path("diagrams/" + name);
    const std::string committed = file_exists(committed_path) ? test::read_file(committed_path) : "";
    const std::string fresh = test::read_file(folder.path("new/" + name));
    // Where a graph's nodes go depends on Graphviz's version. Its source and its words do not.
    const bool is_graph = name.ends_with(".svg") && drawn.contains(name.substr(0, name.size() - 3) + "dot");
    EXPECT_TRUE(is_graph ? std::ranges::is_permutation(texts_of(fresh), texts_of(committed)) : fresh == committed)
        << "diagrams/" << name << " is stale: run ./lab diagrams";
  }
  if (!complete) GTEST_SKIP() << "only the figures that need neither nvcc nor Graphviz were compared";
  EXPECT_EQ(files_in(test::source_path("diagrams")), drawn);
}

TEST(Diagrams, AreManyDistinctAndSmall) {
  std::set<std::string> titles;
  size_t count = 0;
  for (const Chapter& chapter : course()) {
    for (const Recipe& recipe : chapter.recipes) {
      const std::string svg = test::read_file(test::source_path("diagrams/" + std::string(recipe.name) + ".svg"));
      EXPECT_LT(svg.size(), 32U * 1024) << recipe.name;
      titles.insert(texts_of(svg).at(0));
      ++count;
    }
  }
  EXPECT_GE(count, 60U);
  EXPECT_EQ(titles.size(), count);
}

TEST(Diagrams, ThoseOfTheLayoutNeedNoKernels) {
  Ladder ladder("/nonexistent");
  for (const Chapter& chapter : course()) {
    for (const Recipe& recipe : chapter.recipes) {
      if (recipe.needs_traces()) {
        EXPECT_THROW(recipe.draw(ladder), MissingTool) << recipe.name;
      } else {
        EXPECT_THAT(recipe.draw(ladder).canvas.problems(), testing::IsEmpty()) << recipe.name;
      }
    }
  }
}

/// The kernel's copies and descriptors must be those of the tile that the layout figures draw.
void expect_same_tile(const Activity& activity, const Product& product, bool is_a, NamedTile drawn) {
  const Fill& fill = activity.fills[*(is_a ? product.a : product.b).fill];
  drawn.tile.start = fill.bytes.begin;
  const layout::TilePlan plan = layout::plan_tile(drawn.tile);
  ASSERT_EQ(fill.copies.size(), plan.boxes.size());
  for (size_t i = 0; i < plan.boxes.size(); ++i) {
    EXPECT_EQ(fill.copies[i]->shared, plan.boxes[i].address);
    EXPECT_EQ(fill.copies[i]->coordinates[0], plan.boxes[i].first.col);
    EXPECT_EQ(fill.copies[i]->coordinates[1], plan.boxes[i].first.row);
  }
  ASSERT_EQ(product.mmas.size(), plan.steps.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    EXPECT_EQ((is_a ? product.mmas[i]->a : product.mmas[i]->b).descriptor, plan.steps[i].descriptor);
  }
}

TEST(Diagrams, DrawTheTilesThatTheKernelsUse) {
  if (!kernels_are_built()) GTEST_SKIP() << "needs nvcc";
  Ladder ladder(test::build_path("bin"));
  for (const auto& [stage, swizzle] : {std::pair{1, layout::Swizzle::none}, {3, layout::Swizzle::b128}}) {
    SCOPED_TRACE(stage);
    const Activity& activity = ladder.stage(stage);
    expect_same_tile(activity, qk_of(activity, 0), true, q_tile(swizzle));
    expect_same_tile(activity, qk_of(activity, 0), false, q_tile(swizzle));
    expect_same_tile(activity, pv_of(activity, 0), false, v_tile(swizzle));
  }
}

}  // namespace
}  // namespace b200sim::visualize
