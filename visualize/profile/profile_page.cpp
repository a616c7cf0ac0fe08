#include "visualize/profile/profile_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "profile_assets.hpp"
#include "sim/host/files.hpp"

namespace b200sim::visualize {
namespace {

using nlohmann::json;

json timeline_of(const trace::Launch& launch) {
  json tracks = json::array();
  for (const trace::Track& track : launch.tracks) {
    const std::string cta = launch.cluster_ctas > 1 ? fmt::format("CTA {} ", track.cta) : "";
    tracks.push_back({{"name", cta + track.name}, {"slices", json::array()}});
  }
  constexpr const char* kKinds[] = {"run", "wait", "mma", "copy"};
  for (const trace::Slice& slice : launch.slices) {
    tracks[slice.track]["slices"].push_back(
        {slice.begin, slice.end, kKinds[static_cast<int>(slice.kind)], slice.name, slice.source});
  }
  json places = json::array();
  for (const trace::Source& source : launch.sources)
    places.push_back({{"file", source.file}, {"line", source.file.empty() ? source.ptx_line : source.line}});
  return {{"clocks", launch.clocks}, {"truncated", launch.truncated}, {"tracks", tracks}, {"places", places}};
}

}  // namespace

const trace::Launch* find_traced(const TimedLaunch& launch, const trace::Trace& trace) {
  const double seconds = launch.timing().at("estimated_seconds");
  const auto found = std::ranges::find_if(trace.launches, [&](const trace::Launch& traced) {
    return traced.kernel == launch.kernel() && json(traced.grid) == launch.record.at("grid") &&
           std::abs(traced.estimated_seconds / seconds - 1) < 1e-4;
  });
  return found == trace.launches.end() ? nullptr : &*found;
}

std::string profile_page(const std::vector<TimedLaunch>& launches, const trace::Trace& trace) {
  json data = {{"launches", json::array()}, {"sources", json::object()}};
  for (const TimedLaunch& launch : launches) {
    json& record = data["launches"].emplace_back(launch.record);
    record["index"] = launch.index;
    record["repeats"] = launch.repeats;
    if (const trace::Launch* traced = find_traced(launch, trace)) record["timeline"] = timeline_of(*traced);
    for (const json& line : launch.timing().value("lines", json::array())) {
      const std::string file = line.at("file");
      std::error_code ignored;
      if (data["sources"].contains(file) || !std::filesystem::is_regular_file(file, ignored)) continue;
      if (const auto text = host::read_file(file)) data["sources"][file] = *text;
    }
  }
  // With no "<" in it, nothing in the data can end its <script>.
  std::string text;
  for (const char c : data.dump(-1, ' ', false, json::error_handler_t::replace))
    text += c == '<' ? "\\u003c" : std::string(1, c);
  return fmt::format(fmt::runtime(kProfileHtml), fmt::arg("style", kProfileCss), fmt::arg("data", text),
                     fmt::arg("script", kProfileScript));
}

}  // namespace b200sim::visualize
