#include "tests/mutation/mutants.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "tests/mutation/changes.hpp"

namespace b200sim::mutation {
namespace {

class SourceFiles {
 public:
  /// Without its indent or its comment.
  std::string line(const ptx::SourcePosition& at) {
    const auto [found, is_new] = files_.try_emplace(*at.file);
    std::vector<std::string>& lines = found->second;
    if (is_new) {
      std::ifstream file(*at.file);
      for (std::string text; std::getline(file, text);) lines.push_back(text.substr(0, text.find("  //")));
    }
    if (at.line == 0 || at.line > lines.size()) return {};
    const std::string& text = lines[at.line - 1];
    return text.substr(std::min(text.find_first_not_of(' '), text.size()));
  }

 private:
  std::map<std::string, std::vector<std::string>> files_;
};

/// The same for every copy of an instruction that unrolling made.
std::string origin_of(const ptx::Instruction& instruction) {
  std::string origin(instruction.opcode);
  for (const ptx::SourcePosition* at = instruction.source; at != nullptr; at = at->caller) {
    origin += fmt::format(" {}:{}", *at->file, at->line);
  }
  return origin;
}

Mutant describe(const std::string& change, const ptx::Instruction& instruction, SourceFiles& files) {
  Mutant mutant{.change = change};
  for (const ptx::SourcePosition* at = instruction.source; at != nullptr; at = at->caller) {
    const std::string line = files.line(*at);
    const bool is_wrapper = at->file->find("/kernels/ptx/") != std::string::npos || at->file->ends_with(".h") ||
                            at->file->ends_with(".hpp");
    if (!is_wrapper || at->caller == nullptr)
      mutant.source = line + (mutant.source.empty() ? "" : " > ") + mutant.source;
    mutant.place = fmt::format("{}:{}", at->file->substr(at->file->rfind('/') + 1), at->line);
  }
  return mutant;
}

}  // namespace

std::vector<Mutant> find_mutants(const ptx::Module& module, const ptx::Function& kernel) {
  const size_t body = module.text.find('{', module.text.find(".entry " + kernel.name)) + 1;
  const Edit declarations{body, 0, std::string(kScratchRegisters)};
  std::vector<Mutant> mutants;
  std::vector<bool> has_effect;
  std::map<std::string, size_t> positions;
  SourceFiles files;
  std::string previous;  // the origin of the last instruction that can be changed
  for (const ptx::Instruction& instruction : kernel.instructions) {
    const std::string origin = origin_of(instruction);
    const bool is_first_step = origin != previous;
    for (Change& change : changes_of(instruction, is_first_step)) {
      previous = origin;
      const auto [found, is_new] = positions.try_emplace(change.name + origin, mutants.size());
      if (is_new) {
        mutants.push_back(describe(change.name, instruction, files));
        mutants.back().edits.push_back(declarations);
        has_effect.push_back(false);
      }
      if (!change.needs_steps || !is_first_step) has_effect[found->second] = true;
      const size_t start = instruction.text.data() - module.text.data();
      const size_t end = module.text.find(';', start) + 1;
      mutants[found->second].edits.push_back({start, end - start, std::move(change.text)});
    }
  }
  std::vector<Mutant> effective;
  for (size_t i = 0; i < mutants.size(); ++i) {
    if (has_effect[i]) effective.push_back(std::move(mutants[i]));
  }
  return effective;
}

std::string mutated_text(const ptx::Module& module, const Mutant& mutant) {
  std::string text;
  size_t copied = 0;
  for (const Edit& edit : mutant.edits) {
    text += module.text.substr(copied, edit.offset - copied) + edit.text;
    copied = edit.offset + edit.length;
  }
  return text + module.text.substr(copied);
}

}  // namespace b200sim::mutation
