#include "sim/debug/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "sim/diagnostics/frames.hpp"
#include "sim/host/files.hpp"

namespace b200sim::debug {
namespace {

using machine::Op;
using machine::OpClass;

constexpr size_t kDeepestPath = 64;
constexpr Lines::Id kNoCaller = UINT32_MAX;

enum class Weight : uint8_t { branch, arithmetic, load, store, synchronisation, copy, mma };

Weight weight_of(const Op& op) {
  using enum OpClass;
  const machine::OpInfo& info = op.info;
  if (info.is(warp_mma, wgmma, tcgen05_mma)) return Weight::mma;
  if (info.is(cp_async, bulk_copy, bulk_reduction, tmem_copy)) return Weight::copy;
  if (info.is(store, atomic, exchange, reduction, matrix_store, tmem_store)) {
    return info.space == ptx::Space::param ? Weight::arithmetic : Weight::store;
  }
  if (info.is(load, shuffle, matrix_load)) return info.space == ptx::Space::param ? Weight::branch : Weight::load;
  if (info.is(branch)) return Weight::branch;
  return info.op_class < shuffle ? Weight::arithmetic : Weight::synchronisation;
}

/// The same for the copies that unrolling makes of one instruction.
std::string origin_of(const Op& op) {
  std::string origin(op.instruction->opcode);
  for (const ptx::SourcePosition* at = op.instruction->source; at != nullptr; at = at->caller) {
    origin += fmt::format(" {}:{}", at->line, at->column);
  }
  return origin;
}

}  // namespace

std::string Line::position() const {
  if (file == nullptr) return fmt::format("ptx:{}", number);
  return fmt::format("{}:{}", file->substr(file->rfind('/') + 1), number);
}

bool path_ends_with(const std::string& path, const std::string& end) {
  return path == end || path.ends_with("/" + (end.starts_with("./") ? end.substr(2) : end));
}

Lines::Lines(const machine::Kernel& kernel) : kernel_(kernel), ops_(kernel.ops.size()) {
  std::multimap<uint32_t, uint32_t> jumps;                           // the branches to each op
  std::map<std::pair<Id, uint32_t>, std::vector<uint32_t>> members;  // of each line, which has one depth
  for (const Op& op : kernel.ops) {
    const uint32_t index = index_of(op);
    trace_path(op, ops_[index]);
    if (op.flow == machine::Flow::branch) jumps.emplace(op.target, index);
    for (uint32_t depth = 0; depth < ops_[index].path.size() && !op.is_auxiliary; ++depth) {
      members[{ops_[index].path[depth], depth}].push_back(index);
    }
  }
  for (auto& [line, ops] : members) mark_arrivals(std::move(ops), line.second, jumps);
}

void Lines::trace_path(const Op& op, OpLines& lines) {
  std::vector<const ptx::SourcePosition*> frames;
  for (const auto* at = op.instruction->source; at != nullptr; at = at->caller) frames.insert(frames.begin(), at);
  const auto add = [&](const std::string* file, uint32_t number, const std::string& function) {
    const auto [entry, is_new] =
        ids_.try_emplace({lines.path.empty() ? kNoCaller : lines.path.back(), file, number}, lines_.size());
    if (is_new) lines_.push_back({file, number, ptx::demangle(function)});
    lines.path.push_back(entry->second);
  };
  for (size_t index = 0; index < frames.size() && lines.path.size() < kDeepestPath; ++index) {
    const ptx::SourcePosition& frame = *frames[index];
    if (frame.line == 0 || (index != 0 && diagnostics::is_toolkit_header(*frame.file))) continue;
    if (index <= op.instruction->leading_frame) lines.leading_depth = lines.path.size();
    add(frame.file, frame.line, frame.function);
  }
  if (lines.path.empty()) add(nullptr, op.instruction->line, {});
}

void Lines::mark_arrivals(std::vector<uint32_t> ops, uint32_t depth, const std::multimap<uint32_t, uint32_t>& jumps) {
  const auto weight = [&](uint32_t index) { return weight_of(kernel_.ops[index]); };
  const Weight heaviest = weight(std::ranges::max(ops, {}, weight));
  std::erase_if(ops, [&](uint32_t index) { return weight(index) != heaviest; });
  if (heaviest <= Weight::arithmetic) {
    const std::string last = origin_of(kernel_.ops[ops.back()]);
    std::erase_if(ops, [&](uint32_t index) { return origin_of(kernel_.ops[index]) != last; });
  }
  // An op belongs to the arrival before it, unless it repeats an instruction of that one or can be reached without it.
  uint32_t arrival = ops.front();
  std::set<std::string> seen;
  for (const uint32_t index : ops) {
    const auto enters = [&](const auto& jump) { return jump.second < arrival || jump.second > index; };
    const bool is_entered = std::any_of(jumps.upper_bound(arrival), jumps.upper_bound(index), enters);
    const std::string origin = origin_of(kernel_.ops[index]);
    // The loads of a kernel's arguments are all alike, but are no loop.
    const bool repeats = seen.contains(origin) && kernel_.ops[index].info.space != ptx::Space::param;
    if (seen.empty() || is_entered || repeats) {
      ops_[index].arrivals |= uint64_t{1} << depth;
      arrival = index;
      seen.clear();
    }
    seen.insert(origin);
  }
}

Lines::Id Lines::line_of(const Op& op, uint32_t depth) const {
  const std::span<const Id> lines = path(op);
  return lines[std::min<size_t>(depth, lines.size() - 1)];
}

std::vector<uint32_t> Lines::arrivals_at(const Line& line) const {
  std::vector<uint32_t> found;
  for (const Op& op : kernel_.ops) {
    for (uint32_t depth = 0; depth < path(op).size(); ++depth) {
      const Line& own = lines_[path(op)[depth]];
      if (!arrives(op, depth) || own.number != line.number || own.file != line.file) continue;
      found.push_back(index_of(op));
      break;
    }
  }
  return found;
}

uint32_t Lines::nearest_with_code(const std::string& file, uint32_t number) const {
  constexpr uint32_t kFarthest = 8;
  const auto is_in_file = [&](const Line& line) {
    return line.file != nullptr && (file.empty() || path_ends_with(*line.file, file));
  };
  uint32_t nearest = UINT32_MAX;
  for (const Line& later : lines_) {
    if (!is_in_file(later) || later.number < number || later.number > number + kFarthest) continue;
    const auto is_in_same_function = [&](const Line& earlier) {
      return earlier.file == later.file && earlier.function == later.function && earlier.number <= number;
    };
    if (std::ranges::any_of(lines_, is_in_same_function)) nearest = std::min(nearest, later.number);
  }
  return nearest == UINT32_MAX ? number : nearest;
}

const std::vector<std::string>& Lines::source(const std::string& file) const {
  const auto [entry, is_new] = sources_.try_emplace(file);
  if (is_new) {
    std::istringstream text(host::read_file(file).value_or(""));
    for (std::string line; std::getline(text, line);) {
      entry->second.push_back(line.substr(0, line.find_last_not_of(" \t\r") + 1));
    }
  }
  return entry->second;
}

std::string Lines::text(const Line& line) const {
  if (line.file == nullptr || line.number > source(*line.file).size()) return {};
  const std::string& whole = source(*line.file)[line.number - 1];
  return whole.substr(std::min(whole.find_first_not_of(" \t"), whole.size()));
}

}  // namespace b200sim::debug
