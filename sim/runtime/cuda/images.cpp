// Device code, and the calls with which nvcc's host code registers it.
#include "sim/runtime/cuda/images.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "sim/host/read_file.hpp"
#include "sim/ptx/errors.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/files.hpp"
#include "sim/runtime/stop.hpp"

namespace b200sim::runtime {
namespace {

/// --dump-ptx and --ptx-from. A module's file is named after its original text.
std::string exchange_ptx(std::string text) {
  const Settings& settings = device().settings;
  if (settings.dump_ptx.empty() && settings.ptx_from.empty()) return text;
  const std::string name = fmt::format("/{:016x}.ptx", std::hash<std::string>{}(text));
  if (!settings.ptx_from.empty()) text = host::read_file(settings.ptx_from + name).value_or(text);
  if (!settings.dump_ptx.empty()) write_file(settings.dump_ptx + name, text);
  return text;
}

}  // namespace

Image Image::from_fatbins(std::vector<Bytes> containers, std::string owner) {
  Image image;
  image.owner_ = std::move(owner);
  image.containers_ = std::move(containers);
  return image;
}

Image Image::from_ptx(std::vector<std::string> texts, std::string owner) {
  Image image = from_fatbins({}, std::move(owner));
  image.texts_ = std::move(texts);
  return image;
}

const std::vector<std::unique_ptr<machine::Module>>& Image::modules() {
  if (!modules_.empty()) return modules_;
  const machine::DeviceSpec& spec = device().spec;
  const auto load = [&](std::string text) {
    try {
      modules_.push_back(std::make_unique<machine::Module>(exchange_ptx(std::move(text)), spec, device().memory));
    } catch (const ptx::Malformed& error) {
      throw Stop{kExitBadInput, "in " + owner_ + ": " + error.what()};
    }
    const Target target = Target::parse(modules_.back()->syntax().target);
    if (!target.runs_on(spec)) refuse_targets({target}, spec, owner_);
  };
  for (const std::string& text : texts_) load(text);
  for (const Bytes container : containers_) load(decompress(choose_ptx(read_fatbin(container), spec, owner_)));
  if (modules_.empty()) refuse_targets({}, spec, owner_);
  return modules_;
}

const machine::Kernel* Image::find_kernel(const std::string& name) {
  for (const auto& module : modules()) {
    if (const machine::Kernel* kernel = module->find_kernel(name)) return kernel;
  }
  return nullptr;
}

const machine::GlobalMemory::Allocation* Image::find_variable(const std::string& name) {
  for (const auto& module : modules()) {
    if (const auto* variable = module->find_variable(name)) return variable;
  }
  return nullptr;
}

Function& Image::function(const std::string& name) {
  Function& function = functions_.try_emplace(name, Function{this, name}).first->second;
  device().functions[&function] = &function;
  return function;
}

Target Image::target() { return Target::parse(modules().front()->syntax().target); }

const machine::Kernel& Function::kernel() const {
  const machine::Kernel* found = image->find_kernel(name);
  if (found == nullptr) {
    throw Stop{kExitBadInput, "the PTX in " + image->owner() + " has no kernel " + ptx::demangle(name),
               "build it with " + gencode_flag(device().spec)};
  }
  return *found;
}

const machine::GlobalMemory::Allocation& Symbol::allocation() const {
  const auto* found = image->find_variable(name);
  require(found != nullptr, cudaErrorInvalidSymbol);
  return *found;
}

Function& find_function(const void* key) {
  const auto found = device().functions.find(key);
  require(found != device().functions.end(), cudaErrorInvalidDeviceFunction);
  return *found->second;
}

void remove_image(const void* handle) {
  const Image* image = &device().images[handle];
  std::erase_if(device().functions, [image](const auto& entry) { return entry.second->image == image; });
  std::erase_if(device().symbols, [image](const auto& entry) { return entry.second.image == image; });
  device().images.destroy(handle);
}

std::string file_holding(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "the program";
}

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.
B200SIM_EXPORT void** __cudaRegisterFatBinary(void* wrapper) {
  void** handle = nullptr;
  std::string owner = file_holding(wrapper);
  host_call([&] { device().images.create(&handle, Image::from_fatbins(find_fatbins(wrapper), std::move(owner))); });
  return handle;
}

B200SIM_EXPORT void __cudaRegisterFatBinaryEnd(void**) {}

B200SIM_EXPORT void __cudaUnregisterFatBinary(void** handle) {
  host_call([&] { remove_image(handle); });
}

B200SIM_EXPORT void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*,
                                           uint3*, dim3*, dim3*, int*) {
  host_call([&] { device().functions.try_emplace(stub, &device().images[handle].function(name)); });
}

B200SIM_EXPORT void __cudaRegisterVar(void** handle, char* shadow, char*, const char* name, int, size_t, int, int) {
  host_call([&] { device().symbols.try_emplace(shadow, Symbol{&device().images[handle], name}); });
}

B200SIM_EXPORT void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int, size_t, int,
                                             int) {
  host_call([&] { device().symbols.try_emplace(pointer, Symbol{&device().images[handle], name, pointer}); });
}

/// Host code calls this before it first touches a managed variable.
B200SIM_EXPORT char __cudaInitModule(void** handle) {
  const cudaError_t error = host_call([&] {
    for (const auto& [key, symbol] : device().symbols) {
      if (symbol.managed_pointer == nullptr || symbol.image != &device().images[handle]) continue;
      *symbol.managed_pointer = reinterpret_cast<void*>(symbol.allocation().address);
    }
  });
  return error == cudaSuccess ? 1 : 0;
}
// NOLINTEND(bugprone-reserved-identifier)
