#include "sim/runtime/report/journal.hpp"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "sim/layout/text.hpp"
#include "sim/runtime/files.hpp"
#include "sim/runtime/report/render.hpp"

namespace b200sim::runtime {
namespace {

using layout::counted;

using Json = nlohmann::ordered_json;

/// File names and source text need not be UTF-8.
std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json describe(const machine::Dim3& value) { return {value.x, value.y, value.z}; }

Json describe(const machine::Location& location) {
  Json frames = Json::array();
  for (const diagnostics::SourceFrame& frame : location.frames) {
    frames.push_back({{"file", direct_path(frame.file)},
                      {"line", frame.line},
                      {"column", frame.column},
                      {"function", frame.function}});
  }
  const bool has_source = !location.frames.empty();
  Json entry{{"file", has_source ? direct_path(location.frames.front().file) : "<ptx>"},
             {"line", has_source ? location.frames.front().line : location.ptx_line},
             {"label", location.label},
             {"frames", frames}};
  if (location.has_threads) {
    entry.update(Json{{"ptx_line", location.ptx_line},
                      {"ptx", location.ptx},
                      {"block", location.block},
                      {"warp", location.warp},
                      {"lanes", location.lanes}});
  }
  return entry;
}

}  // namespace

std::string journal_record(const machine::Finding& finding) {
  Json locations = Json::array();
  for (const machine::Location& location : finding.locations) {
    locations.push_back(describe(location));
  }
  Json facts = Json::object();
  for (const auto& [name, fact] : finding.facts) facts[name] = to_string(fact);
  std::string cause = fmt::format("{} {} {}", finding.kernel, info(finding.code).name, finding.severity());
  for (const machine::Location& location : finding.locations) cause += fmt::format(" {}", line_key(location));
  if (finding.locations.empty()) cause += finding.message;
  const Json entry{{"kind", to_string(info(finding.code).kind)},
                   {"severity", finding.severity()},
                   {"code", info(finding.code).name},
                   {"message", finding.message},
                   {"kernel", finding.kernel},
                   {"occurrences", finding.occurrences},
                   {"locations", locations},
                   {"notes", finding.notes},
                   {"advice", finding.advice},
                   {"facts", facts}};
  return dump({{"finding", entry}, {"cause", cause}});
}

std::string journal_record(const machine::Launch& launch, const machine::LaunchResult& result) {
  constexpr const char* kOutcomes[] = {"finished", "refused", "faulted", "unsupported", "malformed"};
  Json entry{{"kernel", launch.kernel->display_name},
             {"symbol", launch.kernel->name},
             {"grid", describe(launch.grid)},
             {"block", describe(launch.block)},
             {"cluster", describe(launch.cluster())},
             {"dynamic_shared_bytes", launch.dynamic_shared_bytes},
             {"outcome", kOutcomes[static_cast<int>(result.outcome)]},
             {"sampled", result.sampled},
             {"warp_instructions", result.warp_instructions},
             {"host_seconds", result.host_seconds}};
  if (result.estimated_seconds) entry["estimated_seconds"] = *result.estimated_seconds;
  for (const auto& [key, text] : result.json_sections) entry[key] = Json::parse(text);
  return dump({{"launch", entry}});
}

std::string journal_record(const Stop& stop) {
  return dump({{"stopped", Json{{"status", stop.status}, {"message", stop.message}, {"advice", stop.advice}}}});
}

Report make_report(const std::string& journal, const machine::DeviceSpec& device) {
  Report report;
  Json findings = Json::array();
  Json launches = Json::array();
  Json stopped;
  std::map<std::string, size_t> index_of_cause;

  const auto add_finding = [&](const std::string& cause, Json& finding) {
    const auto [known, is_new] = index_of_cause.try_emplace(cause, findings.size());
    if (!is_new) {
      Json& count = findings[known->second]["occurrences"];
      count = count.get<uint64_t>() + finding["occurrences"].get<uint64_t>();
      return;
    }
    ++(finding["severity"] == "error" ? report.errors : report.warnings);
    const Json& locations = finding["locations"];
    if (!locations.empty() && locations[0]["frames"].empty()) report.lacks_source_lines = true;
    findings.push_back(std::move(finding));
  };

  std::istringstream lines(journal);
  for (std::string line; std::getline(lines, line);) {
    Json record = Json::parse(line, nullptr, false);
    if (record.contains("finding")) {
      add_finding(record["cause"], record["finding"]);
    } else if (record.contains("launch")) {
      if (record["launch"]["sampled"]) ++report.sampled_launches;
      launches.push_back(std::move(record["launch"]));
    } else if (record.contains("stopped") && stopped.is_null()) {
      stopped = std::move(record["stopped"]);
      report.stop_status = stopped["status"].get<int>();
    }
  }
  report.launches = launches.size();
  Json whole{{"version", kReportVersion}, {"device", device.name}};
  whole["findings"] = std::move(findings);
  whole["launches"] = std::move(launches);
  if (!stopped.is_null()) whole["stopped"] = std::move(stopped);
  report.json = dump(whole, 2);
  return report;
}

std::string Report::closing(const Palette& palette) const {
  std::string text;
  if (lacks_source_lines) text += "b200sim: compile with -lineinfo to see CUDA source lines in place of PTX lines\n";
  if (sampled_launches > 0) {
    text += fmt::format("b200sim: {}: {} only a sample of the CTAs, for timing. Add --no-sample to run them all\n",
                        palette.warning("results were not computed"),
                        counted(sampled_launches, "launch ran", "launches ran"));
  }
  std::string counts;
  if (errors > 0) counts = palette.error(counted(errors, "error", "errors"));
  if (warnings > 0) counts += (errors > 0 ? " and " : "") + palette.warning(counted(warnings, "warning", "warnings"));
  return text + fmt::format("b200sim: {} in {}\n", counts.empty() ? "no findings" : counts,
                            counted(launches, "launch", "launches"));
}

}  // namespace b200sim::runtime
