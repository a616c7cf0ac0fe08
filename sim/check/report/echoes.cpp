#include "sim/check/report/echoes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/check/report/rules.hpp"

namespace b200sim::check {
namespace {

using machine::Finding;
using machine::FindingKind;
using machine::Location;

bool is_error(const Finding& finding) { return finding.severity == machine::Severity::error; }

/// An MMA that runs ahead of its hand-off finds the old accumulator where its A should be, or not yet read.
bool can_echo_a_race(const Finding& finding) {
  return finding.code == "accumulator-as-operand" || finding.code == "product-discarded";
}

bool breaks_hand_offs(const Finding& finding) {
  return is_error(finding) && (finding.kind == FindingKind::race || finding.kind == FindingKind::barrier);
}

bool names_line_of(const Finding& finding, const Location& place) {
  return std::ranges::any_of(finding.locations, [&](const Location& location) {
    return location.ptx_line == place.ptx_line ||
           (!place.frames.empty() &&
            std::ranges::equal(location.frames, place.frames,
                               [](const auto& a, const auto& b) { return a.line == b.line && a.file == b.file; }));
  });
}

/// A wrong descriptor sends an MMA into its neighbours' bytes, which are unwritten or busy.
void drop_echoes_of_layouts(std::vector<Finding>& findings) {
  for (size_t index = 0; index < findings.size(); ++index) {
    const Finding& cause = findings[index];
    if (cause.kind != FindingKind::layout || !is_error(cause) || can_echo_a_race(cause) || cause.locations.empty())
      continue;
    const Location mma = cause.locations.front();
    findings.erase(
        std::remove_if(findings.begin() + index + 1, findings.end(),
                       [&](const Finding& later) {
                         return (later.kind == FindingKind::race || later.kind == FindingKind::uninitialized) &&
                                names_line_of(later, mma);
                       }),
        findings.end());
  }
}

/// The stray read may have been reported first. No missing wait can make a stride look wrong, so the stride is the
/// cause.
void drop_forerunners_of_strides(std::vector<Finding>& findings) {
  std::vector<uint32_t> mma_lines;
  for (const Finding& finding : findings) {
    const bool is_stride =
        finding.code == "wrong-sbo" || finding.code == "wrong-lbo" || finding.code.ends_with("-strides");
    if (is_stride && is_error(finding) && !finding.locations.empty())
      mma_lines.push_back(finding.locations.front().ptx_line);
  }
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::race && !finding.locations.empty() &&
           std::ranges::count(mma_lines, finding.locations.front().ptx_line) != 0;
  });
}

void drop_echoes_of_hand_offs(std::vector<Finding>& findings) {
  const auto cause = std::ranges::find_if(findings, breaks_hand_offs);
  if (cause == findings.end()) return;
  if (const auto early = std::ranges::find(findings, rule::kEarlyArrival.code, &Finding::code);
      early != findings.end()) {
    cause->notes.push_back(fmt::format("perhaps the cause: {}; {}", early->message, early->notes.front()));
  }
  std::erase_if(findings, [](const Finding& finding) {
    const bool is_about_phases = finding.code == rule::kEarlyArrival.code || finding.code == rule::kPhaseOverrun.code ||
                                 finding.code == rule::kPhaseSkipped.code;
    return can_echo_a_race(finding) || (is_about_phases && !is_error(finding));
  });
}

}  // namespace

void drop_echoes(std::vector<Finding>& findings) {
  drop_echoes_of_layouts(findings);
  drop_forerunners_of_strides(findings);
  drop_echoes_of_hand_offs(findings);
}

}  // namespace b200sim::check
