#include "sim/check/checker.hpp"

#include "sim/check/accumulation.hpp"
#include "sim/check/operands/layout_check.hpp"
#include "sim/check/suspects.hpp"
#include "sim/check/sync_check.hpp"
#include "sim/check/wgmma_registers.hpp"

namespace b200sim::check {
namespace {

class Checker final : public machine::Tool {
 public:
  explicit Checker(const Options& options) : options_(options) {}

  std::vector<std::unique_ptr<machine::Observer>> make_observers(const machine::Launch& launch) override {
    std::vector<std::unique_ptr<machine::Observer>> observers;
    observers.push_back(make_suspect_check());  // first, since a cause must come before what it explains
    if (auto sync = make_sync_check(launch, options_)) observers.push_back(std::move(sync));
    if (auto registers = make_wgmma_register_check(launch)) observers.push_back(std::move(registers));
    if (auto layouts = make_layout_check(launch)) observers.push_back(std::move(layouts));
    if (auto sums = make_accumulation_check(launch)) observers.push_back(std::move(sums));
    return observers;
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<machine::Tool> make_checker(const Options& options) { return std::make_unique<Checker>(options); }

}  // namespace b200sim::check
