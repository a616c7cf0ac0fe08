#include "sim/check/register_counts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/check/report/reporter.hpp"

namespace b200sim::check {
namespace {

class RegisterCountCheck final : public machine::Observer {
 public:
  RegisterCountCheck(const machine::Launch& launch, bool strict) : launch_(launch), reporter_(strict) {}

  void on_cluster_begin(machine::ClusterView& view) override {
    reporter_.begin_cluster(view);
    warps_.assign(launch_.cluster().count() * launch_.warps_per_cta(), {});
  }

  void on_set_registers(const Site& site, uint32_t count) override {
    history_of(site).requests.push_back({site, count});
    history_of(site).has_worked = false;
  }

  void on_access(const machine::MemoryAccess& access) override { note_work(access.site); }
  void on_barrier_arrive(const machine::BarrierUse& use) override {
    if (use.id != machine::kClusterBarrier) note_work(use.site);
  }
  void on_mbarrier_wait_success(const machine::MbarrierWait& wait) override { note_work(wait.site); }

  void on_cluster_end(bool finished) override {
    if (!finished) return;
    const uint32_t warps = launch_.warps_per_cta();
    for (size_t cta_start = 0; cta_start < warps_.size(); cta_start += warps) {
      for (uint32_t first = 0; first < warps; first += kWarpgroupWarps)
        check_warpgroup(std::span(warps_).subspan(cta_start + first, std::min(kWarpgroupWarps, warps - first)), first);
    }
  }

 private:
  static constexpr uint32_t kWarpgroupWarps = 4;

  struct Request {
    Site site;
    uint32_t count;
  };
  struct History {
    std::vector<Request> requests;
    bool has_worked = false;  ///< since its last request
  };

  History& history_of(const Site& site) { return warps_[site.cta * launch_.warps_per_cta() + site.warp]; }
  void note_work(const Site& site) { history_of(site).has_worked = true; }

  void check_warpgroup(std::span<const History> group, uint32_t first_warp) {
    const auto rank = [](const History& history) { return std::pair(history.requests.size(), history.has_worked); };
    const History& model = *std::ranges::max_element(group, {}, rank);
    for (uint32_t member = 0; member < group.size(); ++member) {
      const History& other = group[member];
      const auto [request, other_request] =
          std::ranges::mismatch(model.requests, other.requests, {}, &Request::count, &Request::count);
      if (request == model.requests.end()) continue;
      const bool is_missing = other_request == other.requests.end();
      // CUTLASS's attention kernel has a spare warp give up more than the rest of its warpgroup, and exit.
      const Level level = is_missing || other.has_worked ? Level::warning : Level::strict;
      const Site other_site = is_missing ? Site{} : other_request->site;
      const std::string headline =
          fmt::format("{} sets its registers to {}, but warp {} of the same warpgroup {}",
                      reporter_.warp_name(request->site), request->count, first_warp + member,
                      is_missing ? "never does" : fmt::format("sets them to {}", other_request->count));
      reporter_.report(Code::warpgroup_mismatch, level, request->site, other_site, [&](Finding& finding) {
        finding.message = headline;
        finding.notes = {"the ISA requires all four warps of a warpgroup to execute the same setmaxnreg"};
        finding.advice = {"choose the count by threadIdx.x / 128, before the warps take their own roles"};
      });
    }
  }

  const machine::Launch& launch_;
  Reporter reporter_;
  std::vector<History> warps_;
};

}  // namespace

std::unique_ptr<machine::Observer> make_register_count_check(const machine::Launch& launch, const Options& options) {
  if (!launch.kernel->has(machine::OpClass::set_registers)) return nullptr;
  return std::make_unique<RegisterCountCheck>(launch, options.strict);
}

}  // namespace b200sim::check
