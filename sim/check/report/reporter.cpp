#include "sim/check/report/reporter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace b200sim::check {
namespace {

constexpr uint64_t mix(uint64_t hash, uint64_t value) { return (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15; }

}  // namespace

void Reporter::begin_cluster(machine::ClusterView& view) {
  view_ = &view;
  blamed_.clear();
  origin_ = {};
  has_race_ = false;
}

void Reporter::end_cluster() {
  if (origin_.empty() && !has_race_) {
    for (Finding& finding : unwritten_) view_->report(std::move(finding));
  }
  unwritten_.clear();
}

// A line that a rule has blamed once is not blamed again, whatever line it meets next: a missing wait sets one
// writer against every reader.
bool Reporter::admit(const Rule& rule, Level level, const Site& site, const Site& other) {
  if (level == Level::strict && !strict_) return false;
  if (!origin_.empty() && rule.part != Rule::Part::alone) return false;
  const auto blame = [&](const Site& at, Level as) {
    return mix(mix(std::hash<std::string_view>{}(rule.code), static_cast<uint64_t>(as)),
               line_key(at.op != nullptr ? at : site));
  };
  if (level != Level::error && blamed_.contains(blame(other, Level::error))) return false;
  const uint64_t first = blame(site, level);
  const uint64_t second = blame(other, level);
  const bool first_is_new = blamed_.insert(first).second;
  const bool second_is_new = second == first || blamed_.insert(second).second;
  if (!first_is_new || !second_is_new) return false;
  if (level == Level::error) {
    if (rule.part == Rule::Part::origin) origin_ = rule.code;
    has_race_ |= rule.kind == machine::FindingKind::race;
  }
  return true;
}

Finding Reporter::start(const Rule& rule, Level level, const Site& site, const Site& other) const {
  Finding finding{.kind = rule.kind,
                  .severity = level == Level::error ? machine::Severity::error : machine::Severity::warning,
                  .code = std::string(rule.code)};
  finding.locations.push_back(view_->locate(site, ""));
  if (other.op != nullptr) finding.locations.push_back(view_->locate(other, ""));
  if (level == Level::strict) finding.facts["strict"] = "true";
  return finding;
}

void Reporter::send(Finding finding) {
  if (finding.facts.contains("strict")) {
    finding.notes.emplace_back("only --strict reports this: the ISA's letter forbids it, but working kernels do it");
  }
  if (finding.kind == machine::FindingKind::uninitialized) {
    // Whatever failed to write them, every later reader of a memory would say so again.
    const auto is_like = [&](const Finding& other) {
      return other.code == finding.code && other.severity <= finding.severity;
    };
    if (std::ranges::none_of(unwritten_, is_like)) unwritten_.push_back(std::move(finding));
  } else {
    view_->report(std::move(finding));
  }
}

std::string Reporter::shared_name(machine::SharedAddress address, uint32_t element_bytes) const {
  std::string name = '`' + view_->shared_name(address, element_bytes);
  return name.insert(std::min(name.find(" in CTA "), name.size()), "`");
}

std::string Reporter::warps_name(uint32_t cta, uint64_t warps) const {
  const std::string name = (std::has_single_bit(warps) ? "warp " : "warps ") + machine::describe_bits(warps);
  return view_->launch().cluster().count() == 1 ? name : fmt::format("{} of CTA {}", name, cta);
}

std::string line_of(const Site& site) {
  const ptx::SourcePosition* at = site.op->instruction->source;
  if (at == nullptr) return fmt::format("PTX line {}", site.op->instruction->line);
  while (at->caller != nullptr) at = at->caller;
  return fmt::format("{}:{}", at->file->substr(at->file->rfind('/') + 1), at->line);
}

uint64_t line_key(const Site& site) {
  const ptx::Instruction& instruction = *site.op->instruction;
  uint64_t key = instruction.source == nullptr ? instruction.line : 0;
  for (const ptx::SourcePosition* at = instruction.source; at != nullptr; at = at->caller) {
    key = mix(mix(key, at->line), reinterpret_cast<uintptr_t>(at->file));
  }
  return key;
}

std::string column_range(uint32_t first, uint32_t count) {
  return count == 1 ? fmt::format("column {}", first) : fmt::format("columns {}-{}", first, first + count - 1);
}

std::string_view noun_of(const Access& access) {
  switch (access.agent) {
    case Agent::thread:
      if (access.site.op->instruction->opcode.starts_with("mbarrier")) return "an mbarrier operation";
      if (access.site.op->instruction->opcode.starts_with("tcgen05")) return "a tcgen05.alloc";
      if (!access.writes) return "a load";
      return access.site.op->instruction->opcode.starts_with("st") ? "a store" : "an atomic";
    case Agent::cp_async: return "a cp.async";
    case Agent::mbarrier: return "an mbarrier.init";
    case Agent::bulk_load: return "a TMA load";
    case Agent::bulk_store: return "a TMA store";
    case Agent::wgmma: return "a wgmma";
    case Agent::mma: return "an MMA";
    case Agent::tmem_copy: return "a tcgen05.cp";
    case Agent::commit: return "a tcgen05.commit";
    case Agent::tmem_load_store: return access.writes ? "a tcgen05.st" : "a tcgen05.ld";
    case Agent::tmem_free: return "a tcgen05.dealloc";
  }
  return {};
}

std::string the(const Access& access) {
  const std::string_view noun = noun_of(access);
  return "the" + std::string(noun.substr(noun.find(' ')));
}

}  // namespace b200sim::check
