#include "sim/cli/scan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "sim/cli/run.hpp"
#include "sim/host/elf.hpp"
#include "sim/host/files.hpp"
#include "sim/layout/text.hpp"
#include "sim/machine/kernel.hpp"
#include "sim/ptx/errors.hpp"
#include "sim/runtime/cubin.hpp"
#include "sim/runtime/device_code.hpp"
#include "sim/runtime/report/terminal.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::cli {
namespace {

/// "cudaMalloc", "cuInit" or "cudnnCreate", but not "curl_easy_init".
bool is_nvidia_function(std::string_view name) {
  if (name.starts_with("__cuda")) return true;
  const std::string_view library = name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
  return (library.starts_with("cu") || library == "nccl") && library.size() < name.size() &&
         name[library.size()] >= 'A' && name[library.size()] <= 'Z';
}

/// In the stand-in libraries, the functions that only stop the run are weak symbols.
std::set<std::string> implemented_functions() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(stand_in_folder())) {
    if (!entry.is_regular_file()) continue;
    const std::string library = host::read_file(entry.path()).value_or("");
    for (const host::ElfSymbol& symbol : host::elf_symbols(library, host::SymbolTable::dynamic)) {
      if (symbol.is_defined && !symbol.is_weak) names.emplace(symbol.name);
    }
  }
  return names;
}

class Scan {
 public:
  Scan(std::string path, const machine::DeviceSpec& spec) : path_(std::move(path)), spec_(spec) {}

  void add_file(const std::string& file) {
    if (runtime::is_cubin(file)) {
      add_module(runtime::code_of_cubin(file, spec_, path_).ptx);
    } else if (host::is_elf(file)) {
      // Under -rdc, the PTX is in the unlinked parts.
      const std::string_view unlinked = host::elf_section(file, "__nv_relfatbin");
      if (unlinked.empty()) {
        add_fatbins(host::elf_section(file, ".nv_fatbin"));
      } else {
        add_module(runtime::code_of_fatbins(runtime::split_fatbins(std::as_bytes(std::span(unlinked))), spec_, path_)
                       .front()
                       .ptx);
      }
      add_calls(file);
    } else if (runtime::is_fatbin(file.c_str())) {
      add_fatbins(file);
    } else if (file.find(".version") != std::string::npos && !path_.ends_with(".cu")) {
      add_module(file);
    } else {
      throw runtime::Stop{runtime::kExitBadInput, path_ + " is not a program, a library, a fatbin, a cubin or PTX",
                          "compile a .cu file first, for example with `nvcc -ptx`"};
    }
    if (kernels_ == 0 && calls_ == 0 && problems_ == 0) {
      throw runtime::Stop{runtime::kExitBadInput, path_ + " has no kernel and makes no CUDA call",
                          "if its kernels are in a shared library, scan that"};
    }
  }

  int finish() const {
    fmt::print("{}: {} in {} and {}\n", path_,
               problems_ == 0 ? "nothing unsupported" : fmt::format("{} unsupported", problems_),
               layout::counted(kernels_, "kernel"), layout::counted(calls_, "CUDA function"));
    return problems_ == 0 ? 0 : runtime::kExitUnsupported;
  }

 private:
  void report(const std::string& text) {
    fmt::print("{}\n", text);
    ++problems_;
  }

  void add_fatbins(std::string_view section) {
    for (const runtime::Bytes container : runtime::split_fatbins(std::as_bytes(std::span(section)))) {
      const std::vector<runtime::FatbinEntry> entries = runtime::read_fatbin(container);
      // nvcc's link step adds a container with no PTX, and no kernel.
      if (std::ranges::none_of(entries, runtime::holds_ptx)) continue;
      add_module(choose_code(entries, spec_, path_).ptx);
    }
    if (!section.empty() && modules_ == 0) runtime::refuse_targets({}, spec_, path_);
  }

  void add_module(std::string text) {
    ++modules_;
    machine::GlobalMemory memory(spec_.memory_bytes);
    try {
      machine::Module module(std::move(text), spec_, memory);
      const runtime::Target target = runtime::Target::parse(module.syntax().target);
      if (!target.runs_on(spec_)) runtime::refuse_targets({target}, spec_, path_);
      for (const ptx::Function& function : module.syntax().functions) {
        if (function.is_kernel && function.has_body) add_kernel(module, function.name);
      }
    } catch (const ptx::Unsupported& error) {
      report(fmt::format("in a whole module: {}", error.what()));
    } catch (const ptx::Malformed& error) {
      throw runtime::Stop{runtime::kExitBadInput, "in " + path_ + ": " + error.what()};
    }
  }

  void add_kernel(machine::Module& module, const std::string& name) {
    ++kernels_;
    std::vector<std::string> refusals;
    try {
      refusals = module.find_kernel(name)->refusals;
    } catch (const ptx::Unsupported& error) {
      refusals = {error.what()};
    }
    // An unrolled loop repeats one instruction many times: each is shown once, at its first place.
    const auto headline = [](const std::string& refusal) { return refusal.substr(0, refusal.find("` at ")); };
    std::map<std::string, size_t> counts;
    for (const std::string& refusal : refusals) ++counts[headline(refusal)];
    for (const std::string& refusal : refusals) {
      const size_t count = std::exchange(counts[headline(refusal)], 0);
      if (count == 0) continue;
      report(fmt::format("in `{}`: {}", ptx::demangle(name), refusal));
      if (count > 1) fmt::print("    and in {}\n", layout::counted(count - 1, "more place"));
    }
  }

  void add_calls(std::string_view file) {
    const std::set<std::string> implemented = implemented_functions();
    for (const host::ElfSymbol& symbol : host::elf_symbols(file, host::SymbolTable::dynamic)) {
      if (symbol.is_defined || !is_nvidia_function(symbol.name)) continue;
      ++calls_;
      std::string_view name = symbol.name;
      if (name.ends_with("_ptsz") || name.ends_with("_ptds")) name.remove_suffix(std::string_view("_ptsz").size());
      if (!implemented.contains(std::string(name))) report(fmt::format("unsupported function {}", symbol.name));
    }
    if (calls_ == 0 && kernels_ != 0) {
      fmt::print("note: its calls of the CUDA runtime can be listed only if it is linked with `-cudart shared`\n");
    }
  }

  std::string path_;
  machine::DeviceSpec spec_;
  size_t modules_ = 0;
  size_t kernels_ = 0;
  size_t calls_ = 0;
  size_t problems_ = 0;
};

}  // namespace

int scan_file(const std::string& path, const runtime::Settings& settings) {
  try {
    Scan scan(path, settings.device_spec());
    const std::optional<std::string> file = host::read_file(path);
    if (!file) throw runtime::Stop{runtime::kExitBadInput, "cannot read " + path};
    scan.add_file(*file);
    return scan.finish();
  } catch (const runtime::Stop& stop) {
    runtime::print_to_stderr(stop);
    return stop.status;
  }
}

}  // namespace b200sim::cli
