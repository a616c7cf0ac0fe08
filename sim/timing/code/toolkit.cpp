#include "sim/timing/code/toolkit.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <sstream>

#include "sim/host/elf.hpp"
#include "sim/host/environment.hpp"
#include "sim/host/files.hpp"
#include "sim/host/process.hpp"
#include "sim/host/temporary_folder.hpp"

namespace b200sim::timing {
namespace {

namespace fs = std::filesystem;

std::string find_tool(const std::string& name) {
  std::istringstream folders(fmt::format("{}:{}/bin:/usr/local/cuda/bin:{}", host::environment_variable("PATH"),
                                         host::environment_variable("CUDA_HOME"), B200SIM_TOOL_FOLDERS));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string path = fs::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0) return path;
  }
  throw ToolkitError(name + " is not on PATH");
}

fs::path cache_folder() {
  if (std::string own = host::environment_variable("B200SIM_CACHE"); !own.empty()) return own;
  const std::string caches = host::environment_variable("XDG_CACHE_HOME");
  return (caches.empty() ? fs::path(host::environment_variable("HOME")) / ".cache" : fs::path(caches)) / "b200sim";
}

/// The size of the tool's file stands for its version. A cache that cannot be written only costs time.
std::string cached(const std::string& tool, std::string_view input, const std::string& options,
                   const std::function<std::string()>& make) {
  const std::hash<std::string_view> hash;
  std::error_code ignored;
  const fs::path path = cache_folder() / "sass" /
                        fmt::format("{:016x}{:016x}-{:x}", hash(input), hash(options), fs::file_size(tool, ignored));
  if (std::optional<std::string> kept = host::read_file(path)) return std::move(*kept);
  std::string made = make();
  fs::create_directories(path.parent_path(), ignored);
  const std::string draft = fmt::format("{}.{}", path.string(), getpid());
  if (!host::write_file(draft, made)) fs::rename(draft, path, ignored);
  fs::remove(draft, ignored);
  return made;
}

void write_input(const std::string& path, std::string_view bytes) {
  if (const std::error_code error = host::write_file(path, bytes))
    throw ToolkitError(fmt::format("cannot write {}: {}", path, error.message()));
}

host::ProcessResult run_toolkit_program(const std::vector<std::string>& command) {
  const std::string name = fs::path(command.front()).filename();
  host::ProcessResult result = host::run_tool(command);
  if (result.status != 0) throw ToolkitError(name + " failed: " + result.err.substr(0, result.err.find('\n')));
  return result;
}

/// The listing is four fifths blanks.
std::string squeezed(std::string text) {
  text.erase(std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; }).begin(), text.end());
  return text;
}

}  // namespace

Assembled assemble(std::string_view ptx, const std::string& architecture, const std::string& kernel,
                   uint32_t register_limit) {
  find_tool("nvdisasm");  // without which this would be wasted
  const std::string ptxas = find_tool("ptxas");
  const std::string kept = cached(ptxas, ptx, fmt::format("{} {} {}", architecture, kernel, register_limit), [&] {
    const host::TemporaryFolder folder;
    write_input(folder.path("kernel.ptx"), ptx);
    std::vector<std::string> command{ptxas, "-arch", architecture, "-lineinfo",          "-v",
                                     "-e",  kernel,  "-o",         folder.path("cubin"), folder.path("kernel.ptx")};
    if (register_limit != 0) command.push_back(fmt::format("-maxrregcount={}", register_limit));
    const std::string report = run_toolkit_program(command).err;
    const size_t used = report.rfind("Used ");
    if (used == std::string::npos) throw ToolkitError("ptxas did not say how many registers it used");
    return fmt::format("{}\n", std::strtoul(&report[used + 5], nullptr, 10)) +
           host::read_file(folder.path("cubin")).value_or("");
  });
  return {kept.substr(kept.find('\n') + 1), static_cast<uint32_t>(std::strtoul(kept.c_str(), nullptr, 10))};
}

std::string disassemble(std::string_view cubin, const std::string& kernel) {
  const std::string nvdisasm = find_tool("nvdisasm");
  return cached(nvdisasm, cubin, kernel, [&] {
    const std::vector<host::ElfSymbol> symbols = host::elf_symbols(cubin, host::SymbolTable::full);
    const auto symbol = std::ranges::find(symbols, kernel, &host::ElfSymbol::name);
    if (symbol == symbols.end()) throw ToolkitError("the cubin has no such kernel");
    const host::TemporaryFolder folder;
    write_input(folder.path("cubin"), cubin);
    const std::string index = std::to_string(symbol - symbols.begin());
    return squeezed(run_toolkit_program({nvdisasm, "-c", "-hex", "-gp", "-fun", index, folder.path("cubin")}).out);
  });
}

}  // namespace b200sim::timing
