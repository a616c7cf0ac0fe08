#include "visualize/kernel/timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace b200sim::visualize {
namespace {

constexpr size_t kTmaLane = 0;
constexpr size_t kTensorLane = 1;
constexpr size_t kFirstWarpLane = 2;
constexpr Color kRunning = kGrey.tint(0.46);

/// Lengthens the last span if this one only continues it.
void append(Lane& lane, const Span& span, double slack) {
  if (!lane.spans.empty()) {
    Span& last = lane.spans.back();
    if (last.label == span.label && last.color == span.color && span.time.low <= last.time.high + slack &&
        span.time.low >= last.time.low) {
      last.time.high = std::max(last.time.high, span.time.high);
      return;
    }
  }
  lane.spans.push_back(span);
}

/// "T0 {64, 128}": the tensor, and the coordinates of the first box. A fill that has its own name keeps it.
std::string fill_label(const trace::Launch& launch, const Fill& fill) {
  const trace::Copy& copy = *fill.copies.front();
  if (!copy.tensor || fill.tag.name != fmt::format("T{}", *copy.tensor)) return fill.tag.label();
  std::string corner;
  for (size_t i = 0; i < std::min<size_t>(launch.tensors[*copy.tensor].rank, copy.coordinates.size()); ++i)
    corner += fmt::format("{}{}", i == 0 ? "" : ",", copy.coordinates[i]);
  return fmt::format("{0} {{{1}}}\t{0}", fill.tag.name, corner);
}

/// "T0 is operand A. T1 is operand B. "
std::string operand_roles(const Activity& activity) {
  std::set<std::string> sentences;
  for (const Product& product : activity.products) {
    if (product.a.fill) sentences.insert(product.a.tag.name + " is operand A. ");
    if (product.b.fill) sentences.insert(product.b.tag.name + " is operand B. ");
  }
  std::string text;
  for (const std::string& sentence : sentences) text += sentence;
  return text;
}

}  // namespace

std::string trace_footer(const trace::Launch& launch, bool shows_times) {
  return fmt::format("From a trace of {} on the simulator.{}{}", elide(printable(launch.kernel), 360, kSmall),
                     shows_times ? " Times are its model's estimates, not measurements." : "",
                     launch.truncated ? " The trace stops before the kernel does." : "");
}

Lane tma_lane(const Activity& activity) {
  Lane lane{"TMA"};
  for (const Fill& fill : activity.fills) {
    if (!fill.copies.empty())
      lane.spans.push_back({fill.written, fill.tag.color.medium(), fill_label(activity.launch, fill)});
  }
  for (const trace::Copy& copy : activity.launch.copies) {
    if (copy.direction != trace::Copy::Direction::store || copy.shared_cta != activity.cta) continue;
    append(lane, {clocks(copy.begin, copy.end), kO.medium(), "store"}, 0);
  }
  // Copies overlap in flight. Each is drawn from where the one before it ends, so that every arrival shows.
  std::ranges::stable_sort(lane.spans, {}, [](const Span& span) { return span.time.high; });
  for (size_t i = 1; i < lane.spans.size(); ++i) {
    lane.spans[i].time.low = std::max(lane.spans[i].time.low, lane.spans[i - 1].time.high);
  }
  return lane;
}

Lane tensor_lane(const Activity& activity) {
  Lane lane{"tensor core"};
  for (const Product& product : activity.products) {
    Lane own;
    for (const trace::Mma* mma : product.mmas) {
      append(own, {clocks(mma->begin, mma->end), product.tag.color.medium(), product.tag.label()},
             (mma->end - mma->begin) / 4.0);
    }
    lane.spans.insert(lane.spans.end(), own.spans.begin(), own.spans.end());
  }
  return lane;
}

Lane warp_lane(const Activity& activity, uint32_t warp) {
  const trace::Launch& launch = activity.launch;
  const WarpSet& warp_set = activity.warp_sets[*activity.warp_set_of(warp)];
  Lane lane{fmt::format("{}\n{}", printable(warp_set.tag.full_name()), warp_list(warp_set.warps))};
  auto phase = warp_set.phases.begin();
  Tag doing{"", kGrey};
  for (const trace::Slice& slice : launch.slices) {
    const trace::Track& track = launch.tracks[slice.track];
    if (track.kind != trace::Track::Kind::warp || track.cta != activity.cta || track.warp != warp) continue;
    Range time = clocks(slice.begin, slice.end);
    // A stall in a queue is part of the work that fills the queue.
    if (slice.kind == trace::Slice::Kind::wait && (slice.record || doing.name.empty())) {
      const std::string name =
          slice.record ? barrier_name(launch.barriers[launch.waits[*slice.record].barrier]) : slice.name;
      lane.spans.push_back({time, kGrey, printable(name), true});
      doing = {"", kGrey};
      continue;
    }
    const auto add = [&](Range part) {
      if (part.length() > 0)
        append(lane, {part, doing.color == kGrey ? kRunning : doing.color.medium(), doing.label()}, 0);
    };
    for (; phase != warp_set.phases.end() && phase->time < time.high; ++phase) {
      add({time.low, phase->time});
      time.low = std::max(time.low, phase->time);
      doing = phase->tag;
    }
    add(time);
  }
  return lane;
}

std::vector<Lane> timeline_lanes(const Activity& activity) {
  std::vector<Lane> lanes{tma_lane(activity), tensor_lane(activity)};
  for (const WarpSet& warp_set : activity.warp_sets) lanes.push_back(warp_lane(activity, warp_set.warps.front()));
  return lanes;
}

std::vector<LaneArrow> wake_ups(const Activity& activity, Range window) {
  std::vector<LaneArrow> arrows;
  for (const trace::Wait& wait : activity.launch.waits) {
    const auto warp_set = activity.warp_set_of(wait.begin.warp);
    if (wait.begin.cta != activity.cta || !warp_set || activity.warp_sets[*warp_set].warps.front() != wait.begin.warp)
      continue;
    if (!wait.last_arrival || wait.end > window.high) continue;
    const trace::Arrival& arrival = activity.launch.arrivals[*wait.last_arrival];
    if (arrival.lands < window.low || arrival.lands <= wait.begin.time) continue;
    size_t from = arrival.by == trace::Arrival::By::copy ? kTmaLane : kTensorLane;
    if (arrival.by == trace::Arrival::By::thread) {
      const auto sender = activity.warp_set_of(arrival.issue.warp);
      if (!sender || sender == warp_set || arrival.issue.cta != activity.cta) continue;
      from = kFirstWarpLane + *sender;
    }
    arrows.push_back({from, kFirstWarpLane + *warp_set, clocks(arrival.lands, wait.end)});
  }
  return arrows;
}

double busy_percent(const Lane& lane, Range window) {
  std::vector<Span> spans = lane.spans;
  std::ranges::stable_sort(spans, {}, [](const Span& span) { return span.time.low; });
  double busy = 0;
  double counted_until = window.low;
  for (const Span& span : spans) {
    const double end = std::min(span.time.high, window.high);
    if (span.is_waiting || end <= counted_until) continue;
    busy += std::max(0.0, end - std::max(span.time.low, counted_until));
    counted_until = end;
  }
  return 100 * busy / window.length();
}

std::vector<LegendEntry> timeline_key(const Activity& activity, Range window) {
  constexpr size_t kMostNames = 4;
  std::vector<LegendEntry> key;
  std::map<Color, std::set<std::string>> names;
  const auto add = [&](Range time, Color color, const std::string& name) {
    if (time.high < window.low || time.low > window.high || color == kGrey) return;
    if (!names[color].insert(name).second || names[color].size() > kMostNames) return;
    const auto same = std::ranges::find(key, color.medium(), &LegendEntry::color);
    if (same == key.end()) {
      key.push_back({color.medium(), name});
    } else {
      same->label += ", " + name;
    }
  };
  for (const Fill& fill : activity.fills) {
    if (!fill.copies.empty()) add(fill.written, fill.tag.color, fill.tag.name);
  }
  for (const Product& product : activity.products) add(product.time, product.tag.color, product.tag.name);
  for (const WarpSet& warp_set : activity.warp_sets) {
    for (const WarpSet::Phase& phase : warp_set.phases)
      add({phase.time, phase.time}, phase.tag.color, phase.tag.full_name());
  }
  key.push_back({kGrey, "waiting", LegendEntry::Mark::line});
  return key;
}

double draw_timeline(Canvas& canvas, double top, const Activity& activity, Range window, bool with_arrows) {
  const LaneFrame frame = swim_lanes(canvas, top, timeline_lanes(activity), window, 36,
                                     with_arrows ? wake_ups(activity, window) : std::vector<LaneArrow>{});
  std::vector<LegendEntry> key = timeline_key(activity, window);
  const bool has_phases =
      std::ranges::any_of(activity.warp_sets, [](const WarpSet& warp_set) { return !warp_set.phases.empty(); });
  key.push_back({kRunning, has_phases ? "other work" : "running"});
  if (with_arrows) key.push_back({kInk, "the arrival that ends a wait", LegendEntry::Mark::arrow});
  return legend(canvas, {0, x_axis(canvas, frame.plot, kTimeAxis) + 10}, key);
}

Range steady_window(const Activity& activity) {
  constexpr size_t kShown = 6;
  std::vector<double> beats;  // what recurs once a turn: a product, else a copy, else the first warp's wait
  beats.reserve(activity.products.size());
  for (const Product& product : activity.products) beats.push_back(product.time.low);
  for (size_t i = 0; activity.products.empty() && i < activity.fills.size(); ++i)
    beats.push_back(activity.fills[i].written.low);
  const bool by_waits = beats.empty();
  for (const trace::Wait& wait : activity.launch.waits) {
    if (by_waits && wait.begin.cta == activity.cta && wait.begin.warp == 0) beats.push_back(1.0 * wait.end);
  }
  std::ranges::sort(beats);
  if (beats.size() <= kShown + 1) return activity.whole_run();

  // The middle half is clear of the pipeline's filling and draining, and a window of median length holds no epilogue.
  const size_t starts = beats.size() - kShown;
  std::vector<Range> windows;
  for (size_t i = starts / 4; i < starts - starts / 4; ++i) windows.push_back({beats[i], beats[i + kShown]});
  std::ranges::stable_sort(windows, {}, &Range::length);
  const Range median = windows[windows.size() / 2];
  return median.length() > 0 ? median : activity.whole_run();
}

Canvas timeline_figure(const Activity& activity, Range window) {
  constexpr size_t kMostArrows = 40;
  const Lane tensor = tensor_lane(activity);
  const Range whole = activity.whole_run();
  const std::string context = window.length() >= whole.length()
                                  ? ""
                                  : fmt::format("Part of a run of {:.0f} clocks, over which it is busy for {:.0f}%. ",
                                                whole.high, busy_percent(tensor, whole));
  Canvas canvas(
      fmt::format("Timeline: the tensor core is busy for an estimated {:.0f}% of these clocks",
                  busy_percent(tensor, window)),
      fmt::format("{}CTA {} of the cluster. Warps that run the same code share a lane, which shows the first of them. "
                  "T0, T1… are tensors, with a copy's coordinates where they fit. {}D0, D1… are accumulators, and @ "
                  "marks a barrier's shared address. --from and --to choose other clocks.",
                  context, activity.cta, operand_roles(activity)),
      trace_footer(activity.launch, true));
  draw_timeline(canvas, 0, activity, window, wake_ups(activity, window).size() <= kMostArrows);
  return canvas;
}

}  // namespace b200sim::visualize
