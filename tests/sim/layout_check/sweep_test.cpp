// Every canonical layout, against every small change to its descriptors.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <functional>

#include "tests/sim/layout_check/rig.hpp"

namespace b200sim::check::test {
namespace {

constexpr uint32_t kTileBytes = 32768;
constexpr uint32_t kSteps = 8;

using Steps = std::vector<MmaOperand>;

struct Change {
  std::string name;
  Steps steps;
  std::string code;  ///< the diagnosis, where the change admits only one
};

Steps steps_of(
    const Tile& tile, const layout::TileValues& values = {},
    const std::function<void(MmaOperand&)>& edit = [](MmaOperand&) {}) {
  Steps steps;
  for (uint32_t step = 0; step < kSteps; ++step) edit(steps.emplace_back(step_of(tile, step, values)));
  return steps;
}

std::vector<Change> changes_to(const Tile& tile) {
  const layout::TilePlan plan = plan_tile(tile);
  const layout::SmemDescriptor d = plan.steps.front().descriptor;
  const auto near = [](uint32_t value) {
    return std::array{0U, value / 16, value / 2, value + 16, value * 2, value * 16};
  };
  std::vector<Change> changes = {{"no change", steps_of(tile)}};
  for (const uint32_t lbo : near(d.lbo))
    changes.push_back({fmt::format("LBO {}", lbo), steps_of(tile, {.lbo = lbo}), "wrong-lbo"});
  for (const uint32_t sbo : near(d.sbo))
    changes.push_back({fmt::format("SBO {}", sbo), steps_of(tile, {.sbo = sbo}), "wrong-sbo"});
  for (const uint32_t step : near(plan.step_bytes))
    changes.push_back({fmt::format("step {}", step), steps_of(tile, {.step = step})});
  for (const uint32_t shift : {16U, 128U, 1024U, plan.step_bytes}) {
    changes.push_back(
        {fmt::format("start + {}", shift), steps_of(tile, {}, [&](MmaOperand& o) { o.descriptor.start += shift; })});
  }
  for (const Swizzle swizzle : {Swizzle::none, Swizzle::b32, Swizzle::b64, Swizzle::b128}) {
    changes.push_back(
        {fmt::format("swizzle {}", to_string(swizzle)), steps_of(tile, {.swizzle = swizzle}), "swizzle-mismatch"});
  }
  changes.push_back({"swapped", steps_of(tile, {d.sbo, d.lbo}), plan.uses_lbo ? "swapped-strides" : "wrong-sbo"});
  changes.push_back({"major",
                     steps_of(tile, {}, [](MmaOperand& o) { o.major = o.major == Major::k ? Major::mn : Major::k; }),
                     "wrong-major"});
  return changes;
}

bool read_alike(const Steps& first, const Steps& second) {
  for (uint32_t step = 0; step < kSteps; ++step) {
    for (const uint32_t mn : {0, 1, 8, 127}) {
      for (const uint32_t k : {0, 1, 8}) {
        if (operand_address(first[step].descriptor, first[step].major, 2, mn, k) !=
            operand_address(second[step].descriptor, second[step].major, 2, mn, k)) {
          return false;
        }
      }
    }
  }
  return true;
}

enum class Partner { copied, changed_alike, tmem };

/// B is the tile under test. It has neighbours on both sides, so that a stray read finds something plausible.
machine::FindingList run_product(Tile tile, Partner partner, const Steps& b_steps) {
  Rig rig;
  for (uint32_t slot = 0; slot < 4; ++slot) {
    tile.start = 1024 + slot * kTileBytes;
    rig.load(tile, {.tensor = slot, .row = 128, .col = 256}, slot);
  }
  tile.start = 1024;
  rig.store_tmem(0, 64);
  for (uint32_t step = 0; step < kSteps; ++step) {
    MmaOperand a = b_steps[step];
    a.descriptor.start -= 2 * kTileBytes;
    if (partner == Partner::copied) a = step_of(tile, step);
    rig.mma(partner == Partner::tmem ? in_tmem(8 * step) : a, b_steps[step]);
  }
  return rig.finish();
}

class Sweep : public testing::TestWithParam<Partner> {};

TEST_P(Sweep, AChangeIsReportedExactlyWhenItMovesAnAddress) {
  for (const Major major : {Major::k, Major::mn}) {
    for (const Swizzle swizzle : {Swizzle::none, Swizzle::b32, Swizzle::b64, Swizzle::b128}) {
      for (const AtomOrder order : {AtomOrder::down, AtomOrder::across}) {
        const Tile tile{major, swizzle, 128, 128, 2, order, 1024 + 2 * kTileBytes};
        const Steps right = steps_of(tile);
        for (const Change& change : changes_to(tile)) {
          SCOPED_TRACE(fmt::format("{}, swizzle {}, {}: {}", to_string(major), to_string(swizzle), to_string(order),
                                   change.name));
          const machine::FindingList findings = run_product(tile, GetParam(), change.steps);
          if (read_alike(change.steps, right)) {
            EXPECT_TRUE(findings.empty()) << findings.front().message;
            continue;
          }
          if (findings.empty()) {
            ADD_FAILURE() << "no finding";
            continue;
          }
          const machine::Finding& first = findings.front();
          if (GetParam() == Partner::changed_alike) continue;
          EXPECT_EQ(findings.size(), 1U) << first.message << "\n" << findings.back().message;
          EXPECT_EQ(to_string(first.facts.at("operand")), "B") << first.message;
          // A step or a start that only leaves part of the tile unread breaks no invariant.
          if (change.code.empty()) continue;
          EXPECT_TRUE(first.is_error()) << first.message;
          EXPECT_EQ(info(first.code).name, change.code) << first.message;
          if (info(first.code).name != change.code) continue;
          layout::SmemDescriptor wanted =
              layout::decode_smem_descriptor(std::get<diagnostics::Bits>(first.facts.at("wanted_descriptor")).value);
          wanted.start = tile.start;
          if (!plan_tile(tile).uses_lbo) wanted.lbo = 0;
          EXPECT_EQ(encode(wanted), encode(right.front().descriptor));
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Partners, Sweep, testing::Values(Partner::copied, Partner::changed_alike, Partner::tmem));

}  // namespace
}  // namespace b200sim::check::test
