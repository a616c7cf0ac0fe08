#include "sim/check/checker.hpp"

#include <map>

#include "sim/check/accumulation.hpp"
#include "sim/check/operands/layout_check.hpp"
#include "sim/check/register_counts.hpp"
#include "sim/check/suspects.hpp"
#include "sim/check/sync_check.hpp"
#include "sim/check/tensor_map_use.hpp"
#include "sim/check/values/offset_wraps.hpp"
#include "sim/check/values/value_check.hpp"
#include "sim/check/wgmma_registers.hpp"

namespace b200sim::check {
namespace {

class Checker final : public machine::Tool {
 public:
  explicit Checker(const Options& options) : options_(options) {}

  std::vector<std::unique_ptr<machine::Observer>> make_observers(const machine::Launch& launch) override {
    SharedByClusters& shared = launches_.try_emplace(&launch, launch).first->second;
    std::vector<std::unique_ptr<machine::Observer>> observers;
    observers.push_back(make_suspect_check());  // first, since a cause must come before what it explains
    if (auto offsets = make_offset_check(launch)) observers.push_back(std::move(offsets));
    std::unique_ptr<ValueCheck> values = make_value_check(launch);
    std::unique_ptr<machine::Observer> races = make_sync_check(launch, options_, shared.grid, *values);
    observers.push_back(std::move(values));
    observers.push_back(std::move(races));
    if (auto registers = make_wgmma_register_check(launch, options_)) observers.push_back(std::move(registers));
    if (auto counts = make_register_count_check(launch, options_)) observers.push_back(std::move(counts));
    if (auto layouts = make_layout_check(launch, shared.lineages)) observers.push_back(std::move(layouts));
    observers.push_back(shared.map_uses.make_observer());
    if (auto sums = make_accumulation_check(launch)) observers.push_back(std::move(sums));
    return observers;
  }

  void end_launch(const machine::Launch& launch, machine::LaunchResult& result) override {
    if (const auto shared = launches_.extract(&launch)) {
      shared.mapped().grid.finish(launch, options_.strict, result);
      shared.mapped().map_uses.finish(launch, result);
    }
    report_junk_of_failed_launch(launch, result);
  }

 private:
  struct SharedByClusters {
    GridRaces grid;
    TensorMapUses map_uses;
    operands::Lineages lineages;

    explicit SharedByClusters(const machine::Launch& launch) : lineages(*launch.kernel) {}
  };

  Options options_;
  std::map<const machine::Launch*, SharedByClusters> launches_;  ///< those that are running
};

}  // namespace

std::unique_ptr<machine::Tool> make_checker(const Options& options) { return std::make_unique<Checker>(options); }

}  // namespace b200sim::check
