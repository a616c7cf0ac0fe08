#include "sim/timing/summary.hpp"
#include "sim/machine/launch_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "sim/layout/text.hpp"
#include "sim/timing/source.hpp"
#include "sim/timing/waits.hpp"
#include "sim/trace/file.hpp"

namespace b200sim::timing {
namespace {

/// A unit that is busier than this is the bottleneck.
constexpr double kSaturated = 0.8;
constexpr double kWorthMention = 0.005;
constexpr size_t kWaitsShown = 3;

struct WaitPlace {
  std::string name;
  trace::Source source;
  double share = 0;  ///< of the role's time
};

struct RoleTime {
  double waiting = 0;
  std::vector<WaitPlace> places;  ///< the longest first
};

/// "full[0]" and "full[1]" are "full[]", and "smem+8" and "smem+16" are "smem+".
std::string common_name(const std::string& a, const std::string& b) {
  if (a == b) return a;
  const size_t index = a.find_first_of("[+");
  if (index == std::string::npos || a.compare(0, index + 1, b, 0, index + 1) != 0) return "several barriers";
  return a.substr(0, index) + (a[index] == '[' ? "[]" : "+...");
}

RoleTime time_of_role(const machine::Launch& launch, const Estimate& estimate, const Roles& roles, uint32_t role) {
  const Recording& recording = *estimate.recording;
  const DeviceTable& table = table_for(launch.device);
  // By op first, since looking up a source for each step would be slow.
  struct Sum {
    const Step* step;
    Clock clocks;
  };
  std::map<std::pair<uint32_t, uint32_t>, Sum> by_op;
  double total = 0;
  for (size_t warp = 0; warp < recording.warps.size(); ++warp) {
    if (roles.role_of[warp] != role) continue;
    total += std::max<Clock>(estimate.timeline.warp_ends[warp], 1);
    for (size_t index = 0; index < recording.warps[warp].size(); ++index) {
      const Step& step = recording.warps[warp][index];
      const Clock waited = clocks_waited(recording, table, step, estimate.timeline.warps[warp][index]);
      if (waited <= 0) continue;
      const uint32_t barrier = step.kind == Step::Kind::wait ? step.amount : kNone;
      by_op.try_emplace({step.op, barrier}, &step, 0).first->second.clocks += waited;
    }
  }

  const SourceMap sources(*launch.kernel);
  RoleTime time;
  for (const Sum& sum : std::views::values(by_op)) {
    const WaitPlace place{wait_name(recording, *sum.step), sources[sum.step->op], sum.clocks / total};
    time.waiting += place.share;
    const auto same = std::ranges::find_if(time.places, [&](const WaitPlace& other) {
      const bool same_line = place.source.file.empty()
                                 ? other.source.ptx_line == place.source.ptx_line
                                 : other.source.line == place.source.line && other.source.file == place.source.file;
      return same_line && other.source.opcode == place.source.opcode;
    });
    if (same == time.places.end()) {
      time.places.push_back(place);
    } else {
      same->share += place.share;
      same->name = common_name(same->name, place.name);
    }
  }
  std::ranges::stable_sort(time.places, std::greater{}, &WaitPlace::share);
  std::erase_if(time.places, [](const WaitPlace& place) { return place.share < kWorthMention; });
  time.places.resize(std::min(time.places.size(), kWaitsShown));
  return time;
}

std::string duration_text(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.1f} us", seconds * 1e6) : fmt::format("{:.3f} ms", seconds * 1e3);
}

std::string short_place(const trace::Source& source) {
  const std::string place = trace::place_of(source);
  return place.substr(place.rfind('/') + 1);
}

std::string role_text(const trace::Role& role) {
  uint64_t warps = 0;
  for (const uint32_t warp : role.warps) warps |= uint64_t{1} << warp;
  return fmt::format("warp{} {} ({})", role.warps.size() == 1 ? "" : "s", machine::describe_bits(warps), role.name);
}

void append(std::string& list, const std::string& item, const char* separator) {
  list += (list.empty() ? "" : separator) + item;
}

class Summariser {
 public:
  Summariser(const machine::Launch& launch, const Estimate& estimate, const Roles& roles, uint64_t clusters_run)
      : launch_(launch),
        estimate_(estimate),
        roles_(roles.roles),
        clusters_run_(clusters_run),
        units_(estimate.utilisation) {
    std::ranges::stable_sort(units_, std::greater{}, [](const auto& unit) { return unit.second; });
    for (uint32_t role = 0; role < roles_.size(); ++role) times_.push_back(time_of_role(launch, estimate, roles, role));
  }

  std::string text() const {
    std::string text = fmt::format("timing: `{}` takes an estimated {} on the {} (a model, not a measurement)\n",
                                   launch_.kernel->display_name, duration_text(estimate_.seconds),
                                   launch_.device.has_tcgen05() ? "B200" : "H100");
    text += fmt::format("  launch      {} CTAs, up to {} on each of {} SMs, in {} at {:.2f} GHz\n",
                        launch_.grid.count(), estimate_.resident, launch_.device.sms,
                        layout::counted(estimate_.waves, "wave"), estimate_.clock_ghz);
    if (clusters_run_ < started_clusters(launch_)) {
      text += fmt::format("  sampled     only {} of the CTAs ran, so the kernel's results were NOT computed\n",
                          clusters_run_ * launch_.cluster().count());
    }
    if (launch_.kernel->has_global_atomics) {
      text += "  caution     contention for atomics is left out\n";
    }
    std::string busy;
    for (const auto& [name, share] : units_) {
      if (share >= kWorthMention) append(busy, fmt::format("{} {:.0f}%", name, 100 * share), ", ");
    }
    text += fmt::format("  busy        {}\n  bottleneck  {}\n", busy, bottleneck_text());
    for (size_t role = 0; role < roles_.size(); ++role) {
      text += fmt::format("  {}: waiting {:.0f}% of the time\n", role_text(roles_[role]), 100 * times_[role].waiting);
      for (const WaitPlace& place : times_[role].places) {
        text += fmt::format("    {:3.0f}%  for {} at {}\n", 100 * place.share, place.name, short_place(place.source));
      }
    }
    return text;
  }

  std::string json() const {
    std::string units;
    for (const auto& [name, share] : units_) append(units, fmt::format("\"{}\":{:.4f}", name, share), ",");
    std::string roles;
    for (size_t role = 0; role < roles_.size(); ++role) append(roles, role_json(roles_[role], times_[role]), ",");
    return fmt::format(R"({{"estimated_seconds":{},"clock_ghz":{:.3f},"ctas_per_sm":{},"waves":{},"bottleneck":"{}",)"
                       R"("utilisation":{{{}}},"roles":[{}]}})",
                       estimate_.seconds, estimate_.clock_ghz, estimate_.resident, estimate_.waves,
                       is_saturated() ? units_.front().first : "latency", units, roles);
  }

 private:
  bool is_saturated() const { return units_.front().second >= kSaturated; }

  std::string bottleneck_text() const {
    if (is_saturated()) return std::string(units_.front().first);
    // A warp that has ended early waits for nothing, and holds nobody up.
    const auto work = [&](size_t role) { return roles_[role].name == "idle" ? 0 : 1 - times_[role].waiting; };
    const size_t busiest = std::ranges::max(std::views::iota(size_t{0}, roles_.size()), {}, work);
    return fmt::format("latency, since no unit is {:.0f}% busy; the most work is in {}", 100 * kSaturated,
                       role_text(roles_[busiest]));
  }

  static std::string role_json(const trace::Role& role, const RoleTime& time) {
    std::string warps;
    for (const uint32_t warp : role.warps) append(warps, std::to_string(warp), ",");
    std::string waits;
    for (const WaitPlace& place : time.places) {
      append(waits,
             fmt::format(R"({{"for":{},"file":{},"line":{},"share":{:.4f}}})", trace::json_string(place.name),
                         trace::json_string(place.source.file), place.source.line, place.share),
             ",");
    }
    return fmt::format(R"({{"name":"{}","warps":[{}],"waiting":{:.4f},"waits":[{}]}})", role.name, warps, time.waiting,
                       waits);
  }

  const machine::Launch& launch_;
  const Estimate& estimate_;
  const std::vector<trace::Role>& roles_;
  uint64_t clusters_run_;
  std::vector<std::pair<std::string_view, double>> units_;  ///< the busiest first
  std::vector<RoleTime> times_;
};

}  // namespace

Summary summarise(const machine::Launch& launch, const Estimate& estimate, const Roles& roles, uint64_t clusters_run) {
  const Summariser summariser(launch, estimate, roles, clusters_run);
  return {summariser.text(), summariser.json()};
}

}  // namespace b200sim::timing
