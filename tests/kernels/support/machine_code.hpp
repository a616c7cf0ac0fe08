#pragma once

#include <map>
#include <string>
#include <vector>

namespace b200sim::test {

bool have_disassembler();

/// One kernel of libb200attn.so, as cuobjdump sees it.
/// What cuobjdump says of every kernel: a line with its name, then a line with its registers and memory.
std::string resource_usage();

/// The mangled names of a kernel template's instantiations in the library.
std::vector<std::string> forms_of(const std::string& kernel);

class MachineCode {
 public:
  explicit MachineCode(std::string entry);

  const std::string& entry() const { return entry_; }
  /// Instructions whose opcode starts with `prefix`.
  int count(const std::string& prefix) const;
  int local_accesses() const { return count("LDL") + count("STL"); }
  /// "REG", "STACK" or "SHARED".
  int resource(const std::string& name) const;

 private:
  std::string entry_;
  std::string usage_;
  std::map<std::string, int> opcodes_;
};

}  // namespace b200sim::test
