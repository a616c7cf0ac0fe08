#include "sim/check/layout/reporter.hpp"

#include <algorithm>

namespace b200sim::check::operands {
namespace {

uint32_t line_of(const machine::Finding& finding) {
  const machine::Location& location = finding.locations.front();
  return location.frames.empty() ? 0 : location.frames.front().line;
}

}  // namespace

bool Reporter::report(machine::Finding finding) {
  const Reported entry{finding.message, line_of(finding), finding.level};
  // One wrong constant gives the same message wherever it is used.
  if (std::ranges::count(reported_, entry.message, &Reported::message) == 0) view_.report(std::move(finding));
  if (std::ranges::count(reported_, entry) == 0) reported_.push_back(entry);
  return entry.level == machine::Level::error;
}

void Reporter::report_unless_read(machine::SharedAddress address, std::optional<Time> accumulation,
                                  machine::Finding finding) {
  held_.push_back({address, accumulation, std::move(finding)});
}

void Reporter::settle(machine::SharedAddress first, uint32_t bytes) {
  const auto is_overwritten = [&](const Held& held) { return held.address - first < bytes; };
  for (Held& held : held_) {
    const Provenance& memory = memories_[machine::cta_of(held.address)];
    if (!is_overwritten(held) || (!held.accumulation && memory.was_read(machine::offset_of(held.address)))) continue;
    // Data goes unread after most mistakes, and that is no news.
    const bool is_explained = std::ranges::any_of(reported_, [&](const Reported& earlier) {
      return earlier.line == line_of(held.finding) && earlier.level <= held.finding.level;
    });
    if (!is_explained) report(std::move(held.finding));
  }
  std::erase_if(held_, is_overwritten);
}

}  // namespace b200sim::check::operands
