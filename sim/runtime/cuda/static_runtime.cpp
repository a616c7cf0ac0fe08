// Runs programs that were linked with nvcc's default, the static runtime. Their calls never reach the dynamic linker,
// so each function of that runtime is found in the program's symbol table, and overwritten with a jump to ours. A
// preloaded library is initialised before the program, so this happens before it registers its kernels.
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "sim/runtime/cuda/api.hpp"
#include "sim/runtime/cuda/images.hpp"

namespace b200sim::runtime {
namespace {

/// Empty if the file is too short for them.
template <typename T>
std::span<const T> array_at(std::string_view file, uint64_t offset, uint64_t count) {
  if (offset > file.size() || count > (file.size() - offset) / sizeof(T)) return {};
  return {reinterpret_cast<const T*>(file.data() + offset), count};
}

/// The addresses, before relocation, of the functions in an ELF file that are named like the runtime's.
std::map<std::string, uint64_t> runtime_functions(std::string_view file) {
  std::map<std::string, uint64_t> functions;
  const auto header = array_at<Elf64_Ehdr>(file, 0, 1);
  if (header.empty()) return functions;
  const auto sections = array_at<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_SYMTAB || section.sh_link >= sections.size()) continue;
    const auto names = array_at<char>(file, sections[section.sh_link].sh_offset, sections[section.sh_link].sh_size);
    if (names.empty() || names.back() != '\0') continue;
    for (const Elf64_Sym& symbol : array_at<Elf64_Sym>(file, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view name = symbol.st_name < names.size() ? &names[symbol.st_name] : "";
      if (name.starts_with("cuda") || name.starts_with("__cuda")) functions.emplace(name, symbol.st_value);
    }
  }
  return functions;
}

std::map<std::string, uint64_t> runtime_functions_of_program() {
  std::map<std::string, uint64_t> functions;
  const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return functions;
  struct stat status{};
  void* bytes = fstat(file, &status) == 0 ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
  close(file);
  if (bytes == MAP_FAILED) return functions;
  functions = runtime_functions({static_cast<const char*>(bytes), static_cast<size_t>(status.st_size)});
  munmap(bytes, status.st_size);
  return functions;
}

/// The jump takes 14 bytes, and the runtime's functions are aligned to 16.
bool redirect(uint64_t function, const void* target) {
  constexpr uint8_t kJumpToNextWord[] = {0xFF, 0x25, 0, 0, 0, 0};
  const uint64_t page_bytes = sysconf(_SC_PAGESIZE);
  void* page = reinterpret_cast<void*>(function / page_bytes * page_bytes);
  if (function % 16 != 0 || mprotect(page, page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return false;
  auto* code = reinterpret_cast<uint8_t*>(function);
  std::memcpy(code, kJumpToNextWord, sizeof kJumpToNextWord);
  std::memcpy(code + sizeof kJumpToNextWord, static_cast<const void*>(&target), sizeof target);
  return mprotect(page, page_bytes, PROT_READ | PROT_EXEC) == 0;
}

/// A runtime that is left alone asks the driver for its private tables, which stops the run with the reason.
[[gnu::constructor]] void take_over_static_runtime() {
  const std::map<std::string, uint64_t> functions = runtime_functions_of_program();
  const bool is_cuda_12 = functions.contains("cudaGetDeviceProperties_v2");
  if (!is_cuda_12 && !functions.contains("__cudaLaunchKernel")) return;
  void* const library = dlopen(file_holding(&kDriverVersion).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* program = nullptr;
  dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&program));
  for (const auto& [name, address] : functions) {
    const void* ours = is_cuda_12 ? dlvsym(library, name.c_str(), "libcudart.so.12") : nullptr;
    if (ours == nullptr) ours = dlsym(library, name.c_str());
    if (ours != nullptr && !redirect(program->l_addr + address, ours)) {
      host_call(
          [&name = name] { unsupported("replacing " + name + " in this static runtime: use `nvcc -cudart shared`"); });
    }
  }
}

}  // namespace
}  // namespace b200sim::runtime
