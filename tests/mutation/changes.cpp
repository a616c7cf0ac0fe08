#include "tests/mutation/changes.hpp"

#include <fmt/core.h>

#include <array>

namespace b200sim::mutation {
namespace {

struct Droppable {
  std::string_view opcode;
  std::string_view name;
};
constexpr std::array<Droppable, 13> kDroppable{{
    {"bar.sync", "drop-barrier"},
    {"bar.arrive", "drop-barrier"},
    {"bar.warp.sync", "drop-syncwarp"},
    {"mbarrier.arrive", "drop-arrival"},
    {"fence.proxy.async", "drop-proxy-fence"},
    {"tcgen05.fence::before", "drop-fence-before"},
    {"tcgen05.fence::after", "drop-fence-after"},
    {"tcgen05.wait::ld", "drop-wait-ld"},
    {"tcgen05.wait::st", "drop-wait-st"},
    {"tcgen05.commit", "drop-commit"},
    {"tcgen05.dealloc", "drop-dealloc"},
    {"cp.async.bulk.commit_group", "drop-commit-group"},
    {"cp.async.bulk.wait_group", "drop-wait-group"},
}};

/// One instruction's text, cut into its operands, and the changes made of it.
class Editor {
 public:
  explicit Editor(const ptx::Instruction& instruction) {
    const size_t opcode_end = instruction.text.find(instruction.opcode) + instruction.opcode.size();
    head_ = instruction.text.substr(0, opcode_end);
    int depth = 0;
    for (const char character : instruction.text.substr(opcode_end)) {
      depth += (character == '[' || character == '{') - (character == ']' || character == '}');
      if (character == ',' && depth == 0) {
        operands_.emplace_back();
      } else if (character > ' ' && character != ';') {
        operands_.back() += character;
      }
    }
  }

  size_t count() const { return operands_.size(); }
  bool is_address(size_t index) const { return operands_[index].starts_with('['); }
  /// Without its brackets.
  std::string value(size_t index) const {
    const std::string& operand = operands_[index];
    return is_address(index) ? operand.substr(1, operand.size() - 2) : operand;
  }

  void replace(std::string_view name, std::string text) { changes_.push_back({std::string(name), std::move(text)}); }

  /// Runs `code`, then the instruction with `result` for one operand.
  void compute(std::string name, size_t index, const std::string& code, const std::string& result,
               bool needs_steps = false) {
    std::string text = code + head_;
    for (size_t i = 0; i < count(); ++i) {
      const std::string changed = is_address(i) ? '[' + result + ']' : result;
      text += (i == 0 ? " " : ", ") + (i == index ? changed : operands_[i]);
    }
    changes_.push_back({std::move(name), text + ';', needs_steps});
  }

  /// The operand becomes `operation(operand, number)`, in 32 bits.
  void apply(std::string name, size_t index, std::string_view operation, int64_t number) {
    compute(std::move(name), index, fmt::format("{} %new32, {}, {}; ", operation, value(index), number), "%new32");
  }

  std::vector<Change> changes() && { return std::move(changes_); }

 private:
  std::string head_;
  std::vector<std::string> operands_{1};
  std::vector<Change> changes_;
};

/// The distance from the first step's operand is dropped, or doubled.
void change_step(Editor& editor, size_t index, char operand, int bits, bool is_first_step) {
  const std::string value = editor.value(index);
  const std::string remember = is_first_step ? fmt::format("mov.b{0} %first{0}, {1}; ", bits, value) : "";
  const std::string twice =
      fmt::format("sub.u{0} %new{0}, {1}, %first{0}; add.u{0} %new{0}, %new{0}, {1}; ", bits, value);
  editor.compute(fmt::format("drop-{}-step", operand), index, remember, fmt::format("%first{}", bits), true);
  editor.compute(fmt::format("double-{}-step", operand), index, remember + twice, fmt::format("%new{}", bits), true);
}

void change_descriptor(Editor& editor, size_t index, char operand, bool is_first_step) {
  const std::string value = editor.value(index);
  for (const auto& [name, low_bit] : {std::pair{"lbo", 16}, std::pair{"sbo", 32}}) {
    for (const auto& [change, shift] : {std::pair{"double", "shl.b64"}, std::pair{"halve", "shr.u64"}}) {
      editor.compute(fmt::format("{}-{}-{}", change, operand, name), index,
                     fmt::format("bfe.u64 %field64, {0}, {1}, 14; {2} %field64, %field64, 1; "
                                 "bfi.b64 %new64, %field64, {0}, {1}, 14; ",
                                 value, low_bit, shift),
                     "%new64");
    }
  }
  editor.compute(fmt::format("swap-{}-strides", operand), index,
                 fmt::format("bfe.u64 %field64, {0}, 16, 14; bfi.b64 %new64, %field64, {0}, 32, 14; "
                             "bfe.u64 %field64, {0}, 32, 14; bfi.b64 %new64, %field64, %new64, 16, 14; ",
                             value),
                 "%new64");
  // Between no swizzle and 128 bytes.
  editor.compute(fmt::format("flip-{}-swizzle", operand), index,
                 fmt::format("xor.b64 %new64, {}, 0x4000000000000000; ", value), "%new64");
  editor.compute(fmt::format("shift-{}-start", operand), index, fmt::format("add.u64 %new64, {}, 2; ", value),
                 "%new64");
  change_step(editor, index, operand, 64, is_first_step);
}

void change_mma(Editor& editor, bool is_first_step) {
  editor.apply("shift-d-column", 0, "add.u32", 8);
  if (editor.is_address(1)) {
    editor.apply("shift-a-column", 1, "add.u32", 8);
    change_step(editor, 1, 'a', 32, is_first_step);
  } else {
    change_descriptor(editor, 1, 'a', is_first_step);
    editor.apply("flip-a-major", 3, "xor.b32", 1 << 15);
  }
  change_descriptor(editor, 2, 'b', is_first_step);
  editor.apply("flip-b-major", 3, "xor.b32", 1 << 16);
}

}  // namespace

std::vector<Change> changes_of(const ptx::Instruction& instruction, bool is_first_step) {
  const auto is = [&](std::string_view opcode) { return instruction.opcode.starts_with(opcode); };
  if (!is("tcgen05") && !is("mbarrier") && !is("bar") && !is("fence") && !is("cp.async")) return {};
  Editor editor(instruction);
  for (const Droppable& droppable : kDroppable) {
    if (is(droppable.opcode)) editor.replace(droppable.name, "");
  }
  if (is("mbarrier.try_wait.parity")) {
    editor.replace("drop-wait", fmt::format("setp.eq.u32 {}, 0, 0;", editor.value(0)));
    editor.apply("flip-parity", 2, "xor.b32", 1);
  } else if (is("mbarrier.init")) {
    editor.apply("raise-count", 1, "add.u32", 1);
    editor.apply("lower-count", 1, "sub.u32", 1);
  } else if (is("mbarrier.arrive.expect_tx")) {
    editor.apply("double-bytes", 2, "shl.b32", 1);
    editor.apply("halve-bytes", 2, "shr.u32", 1);
  } else if (is("tcgen05.alloc")) {
    editor.apply("halve-columns", 1, "shr.u32", 1);
  } else if (is("tcgen05.ld") || is("tcgen05.st")) {
    const size_t address = is("tcgen05.ld") ? 1 : 0;
    const std::string what = is("tcgen05.ld") ? "load" : "store";
    editor.apply("shift-" + what + "-column", address, "add.u32", 8);
  } else if (is("tcgen05.mma")) {
    change_mma(editor, is_first_step);
  }
  return std::move(editor).changes();
}

}  // namespace b200sim::mutation
