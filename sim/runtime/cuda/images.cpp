// Device code, and the calls with which nvcc's host code registers it.
#include "sim/runtime/cuda/images.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "sim/host/environment.hpp"
#include "sim/host/files.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/device_code.hpp"
#include "sim/runtime/files.hpp"

namespace b200sim::runtime {
namespace {

/// --dump-ptx and --ptx-from. A module's file is named after its original text.
void exchange_ptx(machine::ModuleCode& code) {
  const Settings& chosen = settings();
  if (chosen.dump_ptx.empty() && chosen.ptx_from.empty()) return;
  const std::string name = fmt::format("/{:016x}.ptx", std::hash<std::string>{}(code.ptx));
  if (!chosen.ptx_from.empty()) {
    const std::optional<std::string> edited = host::read_file(chosen.ptx_from + name);
    const std::string journal = host::environment_variable(kJournalVariable);
    if (!journal.empty()) append_to_file(journal + kPtxLookupsSuffix, edited ? kPtxFound : kPtxNotFound);
    if (edited && *edited != code.ptx) code = {*edited};
  }
  if (!chosen.dump_ptx.empty()) write_file(chosen.dump_ptx + name, code.ptx);
}

device::Image& image_of(void** handle) { return simulator().modules[handle_of(handle)]; }

}  // namespace

device::Handle add_image(const std::string& owner, std::function<std::vector<machine::ModuleCode>()> code) {
  const auto exchanged_code = [code = std::move(code)] {
    std::vector<machine::ModuleCode> modules = code();
    for (machine::ModuleCode& module : modules) exchange_ptx(module);
    return modules;
  };
  const auto check_target = [owner](const std::string& name) {
    const Target target = Target::parse(name);
    if (!target.runs_on(simulator().options.spec)) refuse_targets({target}, simulator().options.spec, owner);
  };
  return simulator().modules.add({owner, exchanged_code, check_target});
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
  const std::string owner = file_holding(wrapper);
  host_call([&] {
    give_handle(&handle, add_image(owner, [containers = find_fatbins(wrapper), owner] {
      return code_of_fatbins(containers, simulator().options.spec, owner);
    }));
  });
  return handle;
}

B200SIM_EXPORT void __cudaRegisterFatBinaryEnd(void**) {}

B200SIM_EXPORT void __cudaUnregisterFatBinary(void** handle) {
  host_call([&] { simulator().modules.remove(handle_of(handle)); });
}

B200SIM_EXPORT void __cudaRegisterFunction(void** handle, const char* stub, char*, const char* name, int, uint3*,
                                           uint3*, dim3*, dim3*, int*) {
  host_call([&] { simulator().modules.register_function(stub, image_of(handle).function(name)); });
}

B200SIM_EXPORT void __cudaRegisterVar(void** handle, char* shadow, char*, const char* name, int, size_t, int, int) {
  host_call([&] { simulator().modules.register_symbol(shadow, {&image_of(handle), name}); });
}

B200SIM_EXPORT void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int, size_t, int,
                                             int) {
  host_call([&] { simulator().modules.register_symbol(pointer, {&image_of(handle), name, pointer}); });
}

/// Host code calls this before it first touches a managed variable.
B200SIM_EXPORT char __cudaInitModule(void** handle) {
  return host_call([&] { simulator().modules.share_managed_variables(image_of(handle)); }) == cudaSuccess ? 1 : 0;
}
// NOLINTEND(bugprone-reserved-identifier)
