#include "sim/timing/source.hpp"

#include <vector>

namespace b200sim::timing {
namespace {

constexpr size_t kSmallFunctionOps = 60;

struct Frame {
  const ptx::SourcePosition* position;
  uint64_t path;
};

/// The outermost first.
std::vector<Frame> frames_of(const ptx::SourcePosition* position) {
  if (!position) return {};
  std::vector<Frame> frames = frames_of(position->caller);
  const uint64_t outer = frames.empty() ? 0 : frames.back().path;
  frames.push_back({position, (outer + (uint64_t{position->line} << 16) + position->column) * 0x9E3779B97F4A7C15});
  return frames;
}

}  // namespace

SourceMap::SourceMap(const machine::Kernel& kernel) : kernel_(kernel) {
  for (const machine::Op& op : kernel.ops) {
    if (!op.instruction) continue;
    for (const Frame& frame : frames_of(op.instruction->source)) ++ops_under_[frame.path];
  }
}

trace::Source SourceMap::operator[](uint32_t op) const {
  const ptx::Instruction& instruction = *kernel_.ops[op].instruction;
  trace::Source source{.ptx_line = instruction.line, .opcode = std::string(instruction.opcode)};
  const std::vector<Frame> frames = frames_of(instruction.source);
  if (frames.empty()) return source;
  size_t chosen = frames.size() - 1;
  while (frames[chosen].position->file != frames.front().position->file) --chosen;
  const auto size = [&] { return ops_under_.at(frames[chosen].path); };
  if (size() > kernel_.ops.size() * 3 / 4) {
    while (chosen + 1 < frames.size() && size() > kSmallFunctionOps) ++chosen;
  } else if (kernel_.ops[op].info.is(machine::OpClass::mbarrier_wait) && chosen > 0 && chosen + 1 == frames.size() &&
             ops_under_.at(frames[chosen - 1].path) <= kSmallFunctionOps) {
    // The kernel's own wait() helper serves all its barriers, and only the call tells them apart.
    --chosen;
  }
  if (const std::string* file = frames[chosen].position->file) source.file = *file;
  source.line = frames[chosen].position->line;
  return source;
}

}  // namespace b200sim::timing
