#include "sim/runtime/runtime_functions.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "sim/host/elf.hpp"
#include "sim/runtime/byte_reader.hpp"

namespace b200sim::runtime {
namespace {

/// Only the runtime itself has a function of this name: a wrapper or a binding of it would say cudaMemcpy.
constexpr std::string_view kInnerName = "cudaMemcpy_ptds";

FunctionAddresses functions_by_symbol(std::string_view file) {
  FunctionAddresses functions;
  for (const host::ElfSymbol& symbol : host::elf_symbols(file, host::SymbolTable::full)) {
    if (symbol.is_defined && symbol.is_function &&
        (symbol.name.starts_with("cuda") || symbol.name.starts_with("__cuda"))) {
      functions.emplace(symbol.name, symbol.address);
    }
  }
  return functions;
}

/// In ascending order, from the index that C++ exceptions use, which `strip` leaves.
std::vector<uint64_t> function_starts(std::string_view file) {
  const host::ElfSection index = host::elf_section_named(file, ".eh_frame_hdr");
  ByteReader fields(index.contents);
  if (fields.bytes(4) != "\x01\x1B\x03\x3B") return {};  // version 1, with 32-bit offsets from the index's own start
  fields.bytes(8);
  std::vector<uint64_t> starts;
  while (!fields.at_end()) {
    starts.push_back(index.address + fields.fixed<int32_t>());
    fields.bytes(4);
  }
  return std::ranges::is_sorted(starts) ? starts : std::vector<uint64_t>{};
}

/// For each function, by its index in `starts`, the strings that begin with "cuda" and whose address it takes.
std::map<size_t, std::set<std::string_view>> names_in_functions(std::string_view file,
                                                                const std::vector<uint64_t>& starts) {
  const host::ElfSection code = host::elf_section_named(file, ".text");
  const host::ElfSection strings = host::elf_section_named(file, ".rodata");
  std::map<size_t, std::set<std::string_view>> names;
  // `lea offset(%rip), register` is a prefix, 0x8D, a byte that says "relative to rip", and the offset.
  for (size_t at = 0; (at = code.contents.find('\x8D', at + 1)) != std::string_view::npos;) {
    ByteReader instruction(code.contents.substr(at - 1));
    if ((instruction.fixed<uint32_t>() & 0xC700FB) != 0x050048) continue;
    const uint64_t target = code.address + at + 6 + ByteReader(code.contents.substr(at + 2)).fixed<int32_t>();
    ByteReader text(strings.contents);
    text.bytes(target - strings.address);
    if (ByteReader(text).bytes(4) != "cuda") continue;
    const size_t next = std::ranges::upper_bound(starts, code.address + at) - starts.begin();
    if (next != 0) names[next - 1].insert(text.text());
  }
  return names;
}

/// Each public function of the runtime tells profilers its own name, and they all stand together.
FunctionAddresses functions_by_own_name(std::string_view file) {
  constexpr size_t kLargestGap = 4;  // of functions that name nothing
  const std::vector<uint64_t> starts = function_starts(file);
  FunctionAddresses group;
  size_t previous = 0;
  for (const auto& [function, names] : names_in_functions(file, starts)) {
    const bool is_member = names.size() == 1;
    if (!is_member || function - previous - 1 > kLargestGap || group.contains(*names.begin())) {
      if (group.contains(kInnerName)) break;
      group.clear();
    }
    if (is_member) group.emplace(*names.begin(), starts[function]);
    previous = function;
  }
  return group;
}

/// The functions that register and launch a file's own kernels do not name themselves.
bool is_stripped_runtime_without_kernels(std::string_view file) {
  return host::elf_sections(file, ".nvFatBinSegment").empty() && host::elf_section_holds(file, ".dynstr", "dlopen") &&
         host::elf_section_holds(file, ".rodata", kRuntimeTables[0]);
}

}  // namespace

FunctionAddresses static_runtime_functions(std::string_view file) {
  FunctionAddresses functions;
  if (host::elf_section_holds(file, ".strtab", kInnerName)) functions = functions_by_symbol(file);
  if (!functions.contains(kInnerName) && is_stripped_runtime_without_kernels(file)) {
    functions = functions_by_own_name(file);
  }
  const bool is_cuda_13 = functions.contains("cudaLogsCurrent");
  return functions.contains(kInnerName) && (is_cuda_12(functions) || is_cuda_13) ? functions : FunctionAddresses{};
}

bool is_cuda_12(const FunctionAddresses& functions) { return functions.contains("cudaGetDeviceProperties_v2"); }

}  // namespace b200sim::runtime
