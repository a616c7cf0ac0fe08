#include "tests/kernels/support/machine_code.hpp"

#include <unistd.h>

#include <set>
#include <sstream>
#include <stdexcept>

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"

namespace b200sim::test {
namespace {

constexpr const char* kCuobjdump = DEVELOPER_PROGRAMS "/cuobjdump";

std::string cuobjdump(const std::string& option, const std::string& entry) {
  // It looks for nvdisasm on the PATH.
  const ProcessResult result = run_process({"env", std::string("PATH=") + DEVELOPER_PROGRAMS, kCuobjdump, option,
                                            "-fun", entry, build_path("lib/libb200attn.so")});
  if (result.status != 0) throw std::runtime_error("cuobjdump failed: " + result.err);
  return result.out;
}

}  // namespace

bool have_disassembler() { return access(kCuobjdump, X_OK) == 0; }

std::string resource_usage() { return run_process({kCuobjdump, "-res-usage", build_path("lib/libb200attn.so")}).out; }

std::vector<std::string> forms_of(const std::string& kernel) {
  std::istringstream words(resource_usage());
  std::set<std::string> symbols;
  for (std::string word; words >> word;) {
    if (word.starts_with("_Z") && word.find(kernel) != std::string::npos)
      symbols.insert(word.substr(0, word.find(':')));
  }
  return {symbols.begin(), symbols.end()};
}

MachineCode::MachineCode(std::string entry) : entry_(std::move(entry)), usage_(cuobjdump("-res-usage", entry_)) {
  std::istringstream lines(cuobjdump("-sass", entry_));
  for (std::string line; std::getline(lines, line);) {
    // "/*0a30*/  @P0 MUFU.EX2 R4, R5 ;"
    std::istringstream words(line);
    std::string address;
    std::string opcode;
    if (!(words >> address >> opcode) || !address.starts_with("/*") || !address.ends_with("*/")) continue;
    if (opcode.starts_with('@')) words >> opcode;
    ++opcodes_[opcode];
  }
  if (opcodes_.empty()) throw std::runtime_error("the library has no kernel named " + entry_);
}

int MachineCode::count(const std::string& prefix) const {
  int total = 0;
  for (const auto& [opcode, uses] : opcodes_) total += opcode.starts_with(prefix) ? uses : 0;
  return total;
}

int MachineCode::resource(const std::string& name) const {
  return std::stoi(usage_.substr(usage_.find(name + ":") + name.size() + 1));
}

}  // namespace b200sim::test
