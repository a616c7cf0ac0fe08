// The little of a 64-bit ELF file that b200sim reads. Whatever is damaged or cut off reads as absent.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace b200sim::runtime {

struct ElfSymbol {
  std::string_view name;
  uint64_t address = 0;  ///< before relocation
  bool is_defined = false;
  bool is_function = false;
  bool is_weak = false;
};

enum class SymbolTable : uint8_t {
  full,     ///< which `strip` removes
  dynamic,  ///< what the file exports and imports
};

inline bool is_elf(std::string_view file) { return file.starts_with("\177ELF"); }

/// The results point into `file`.
std::vector<ElfSymbol> elf_symbols(std::string_view file, SymbolTable table);
std::string_view elf_section(std::string_view file, std::string_view name);

}  // namespace b200sim::runtime
