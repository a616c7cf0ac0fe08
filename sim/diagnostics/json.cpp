#include "sim/diagnostics/json.hpp"

#include <nlohmann/json.hpp>

#include "sim/diagnostics/frames.hpp"
#include "sim/diagnostics/policy.hpp"

namespace b200sim::diagnostics {
namespace {

using Json = nlohmann::ordered_json;

Json location_to_json(const Location& location) {
  Json frames = Json::array();
  for (const SourceFrame& frame : location.frames) {
    frames.push_back({{"file", direct_path(frame.file)},
                      {"line", frame.line},
                      {"column", frame.column},
                      {"function", frame.function}});
  }
  const ShownFrames shown(location);
  const SourceFrame leading =
      shown.from_leading.empty() ? SourceFrame{"<ptx>", location.ptx_line} : shown.from_leading.front();
  Json entry{{"file", direct_path(leading.file)},
             {"line", leading.line},
             {"label", location.label},
             {"frames", frames},
             {"leading_frame", location.leading_frame}};
  if (location.has_threads) {
    entry.update(Json{{"ptx_line", location.ptx_line},
                      {"ptx", location.ptx},
                      {"block", location.block},
                      {"warp", location.warp},
                      {"lanes", location.lanes}});
  }
  return entry;
}

Location location_from_json(const Json& entry) {
  Location location{.label = entry.at("label"), .leading_frame = entry.value("leading_frame", 0U)};
  for (const Json& frame : entry.at("frames")) {
    location.frames.push_back({frame.at("file"), frame.at("line"), frame.at("column"), frame.at("function")});
  }
  if (location.frames.empty()) location.ptx_line = entry.at("line");
  location.has_threads = entry.contains("ptx_line");
  if (location.has_threads) {
    location.ptx_line = entry.at("ptx_line");
    location.ptx = entry.at("ptx");
    entry.at("block").get_to(location.block);
    location.warp = entry.at("warp");
    location.lanes = entry.at("lanes");
  }
  return location;
}

}  // namespace

Json to_json(const Finding& finding) {
  Json locations = Json::array();
  for (const Location& location : finding.locations) locations.push_back(location_to_json(location));
  Json facts = Json::object();
  for (const auto& [name, fact] : finding.facts) facts[name] = to_string(fact);
  return {{"kind", to_string(info(finding.code).kind)},
          {"severity", finding.severity()},
          {"code", info(finding.code).name},
          {"message", finding.message},
          {"kernel", finding.kernel},
          {"occurrences", finding.occurrences},
          {"locations", locations},
          {"notes", finding.notes},
          {"advice", finding.advice},
          {"facts", facts}};
}

Finding finding_from_json(const Json& entry) {
  Finding finding{.code = parse_code(entry.at("code").get<std::string>()),
                  .level = entry.at("severity") == to_string(Level::error) ? Level::error : Level::warning,
                  .message = entry.at("message"),
                  .kernel = entry.at("kernel"),
                  .occurrences = entry.at("occurrences")};
  entry.at("notes").get_to(finding.notes);
  entry.at("advice").get_to(finding.advice);
  for (const Json& location : entry.at("locations")) finding.locations.push_back(location_from_json(location));
  for (const auto& [name, text] : entry.at("facts").items()) finding.facts.emplace(name, text.get<std::string>());
  return finding;
}

}  // namespace b200sim::diagnostics
