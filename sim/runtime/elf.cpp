#include "sim/runtime/elf.hpp"

#include <elf.h>

#include <cstring>

namespace b200sim::runtime {
namespace {

std::string_view part_of(std::string_view file, uint64_t offset, uint64_t bytes) {
  return offset <= file.size() && bytes <= file.size() - offset ? file.substr(offset, bytes) : std::string_view{};
}

template <typename Record>
std::vector<Record> records_in(std::string_view bytes) {
  std::vector<Record> records(bytes.size() / sizeof(Record));
  bytes.copy(reinterpret_cast<char*>(records.data()), records.size() * sizeof(Record));
  return records;
}

std::string_view string_at(std::string_view table, uint64_t offset) {
  return offset < table.size() ? table.substr(offset, table.find('\0', offset) - offset) : std::string_view{};
}

struct Sections {
  explicit Sections(std::string_view bytes) : file(bytes) {
    const auto header = records_in<Elf64_Ehdr>(part_of(file, 0, sizeof(Elf64_Ehdr)));
    if (header.empty() || header[0].e_ident[EI_CLASS] != ELFCLASS64) return;
    headers = records_in<Elf64_Shdr>(part_of(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr)));
    names = contents(header[0].e_shstrndx);
  }
  std::string_view contents(size_t index) const {
    return index < headers.size() ? part_of(file, headers[index].sh_offset, headers[index].sh_size) : "";
  }

  std::string_view file;
  std::vector<Elf64_Shdr> headers;
  std::string_view names;
};

}  // namespace

std::vector<ElfSymbol> elf_symbols(std::string_view file, SymbolTable table) {
  const Sections sections(file);
  const uint32_t type = table == SymbolTable::full ? SHT_SYMTAB : SHT_DYNSYM;
  std::vector<ElfSymbol> symbols;
  for (size_t index = 0; index < sections.headers.size(); ++index) {
    if (sections.headers[index].sh_type != type) continue;
    const std::string_view names = sections.contents(sections.headers[index].sh_link);
    for (const Elf64_Sym& symbol : records_in<Elf64_Sym>(sections.contents(index))) {
      symbols.push_back({string_at(names, symbol.st_name), symbol.st_value, symbol.st_shndx != SHN_UNDEF,
                         ELF64_ST_TYPE(symbol.st_info) == STT_FUNC, ELF64_ST_BIND(symbol.st_info) == STB_WEAK});
    }
  }
  return symbols;
}

std::string_view elf_section(std::string_view file, std::string_view name) {
  const Sections sections(file);
  for (size_t index = 0; index < sections.headers.size(); ++index) {
    if (string_at(sections.names, sections.headers[index].sh_name) == name) return sections.contents(index);
  }
  return {};
}

}  // namespace b200sim::runtime
