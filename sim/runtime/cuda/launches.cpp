// Kernel launches.
#include "sim/runtime/cuda/launches.hpp"

#include <algorithm>
#include <cstring>

#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/reporter.hpp"
#include "sim/runtime/cuda/tools.hpp"
#include "sim/runtime/report/terminal.hpp"

namespace b200sim::runtime {
namespace {

using Outcome = machine::LaunchResult::Outcome;

/// A stack, because the arguments of one `<<<>>>` may launch other kernels.
thread_local std::vector<cudaLaunchConfig_t> pushed_configurations;

machine::Dim3 to_dim3(const auto& value) { return {value.x, value.y, value.z}; }

std::span<const cudaLaunchAttribute> attributes_of(const cudaLaunchConfig_t& config) {
  require(config.attrs != nullptr || config.numAttrs == 0);
  return {config.attrs, config.numAttrs};
}

std::vector<uint8_t> pack_parameters(const machine::Kernel& kernel, const Arguments& arguments) {
  std::vector<uint8_t> bytes(kernel.parameter_bytes);
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    const machine::Kernel::Region& parameter = kernel.parameters[index];
    require(arguments.pointers != nullptr ? arguments.pointers[index] != nullptr
                                          : parameter.offset + parameter.bytes <= arguments.buffer.size());
    const void* value = arguments.pointers != nullptr ? arguments.pointers[index] : &arguments.buffer[parameter.offset];
    std::memcpy(bytes.data() + parameter.offset, value, parameter.bytes);
  }
  return bytes;
}

cudaError_t error_for(const machine::LaunchResult& result) { return static_cast<cudaError_t>(cuda_error(result)); }

machine::LaunchResult simulate(machine::Launch& launch) {
  if (!device().tools) device().tools = make_tools(device().settings);
  std::vector<machine::Tool*> tools;
  for (const auto& tool : *device().tools) tools.push_back(tool.get());
  ProgressBar bar(launch.kernel->display_name);
  launch.options.progress = [&bar](double share) { bar.update(share); };
  return machine::run(launch, tools);
}

void perform(const void* function, machine::Launch launch) {
  launch.kernel = &find_function(function).kernel();  // not kept from the capture: its module may be gone
  const machine::LaunchResult result = simulate(launch);
  reporter().add(launch, result);
  device().estimated_seconds += result.estimated_seconds.value_or(0);
  device().has_uncomputed_results |= result.sampled;
  switch (result.outcome) {
    case Outcome::finished: break;
    case Outcome::refused: throw CallError{error_for(result)};
    // On a card the launch itself succeeds, and later calls fail.
    case Outcome::interrupted:
    case Outcome::faulted: device().sticky_error = error_for(result); break;
    case Outcome::unsupported: throw Stop{kExitUnsupported, result.refusal};
    case Outcome::malformed: throw Stop{kExitBadInput, result.refusal};
  }
}

}  // namespace

std::optional<machine::Dim3> requested_cluster(const cudaLaunchConfig_t& config) {
  for (const cudaLaunchAttribute& attribute : attributes_of(config)) {
    if (attribute.id == cudaLaunchAttributeClusterDimension) return to_dim3(attribute.val.clusterDim);
  }
  return std::nullopt;
}

void launch_kernel(const void* function, const cudaLaunchConfig_t& config, Arguments arguments) {
  // The other attributes let work overlap or tune caches; running one launch at a time honours them all.
  for (const cudaLaunchAttribute& attribute : attributes_of(config)) {
    if (attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative != 0) {
      unsupported("cooperative launches");
    }
  }
  const Function::Attributes& attributes = find_function(function).attributes;
  const Settings& settings = device().settings;
  machine::Launch launch{.grid = to_dim3(config.gridDim),
                         .block = to_dim3(config.blockDim),
                         .requested_cluster = requested_cluster(config),
                         .dynamic_shared_bytes = config.dynamicSmemBytes,
                         .parameters = pack_parameters(find_function(function).kernel(), arguments),
                         .dynamic_shared_limit = attributes.dynamic_shared_limit,
                         .allow_large_cluster = attributes.allow_large_cluster,
                         .device = device().spec,
                         .memory = &device().memory,
                         .options = {.seed = settings.seed,
                                     .jobs = settings.jobs,
                                     .instruction_limit = settings.max_instructions,
                                     .exact_mma = settings.exact_mma}};
  if (!launch.requested_cluster && attributes.cluster.count() != 0) launch.requested_cluster = attributes.cluster;
  submit(config.stream, [function, launch = std::move(launch)] { perform(function, launch); });
}

}  // namespace b200sim::runtime

using namespace b200sim::runtime;

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* function, void** arguments) {
  return device_call([&] {
    require(config != nullptr);
    launch_kernel(function, *config, {arguments});
  });
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  const cudaLaunchConfig_t config{grid, block, shared_bytes, stream};
  return cudaLaunchKernelExC(&config, function, arguments);
}

cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  return host_call([&] { give(kernel, reinterpret_cast<cudaKernel_t>(&find_function(stub))); });
}

// What nvcc makes of `<<<>>>`.

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chooses these names.
B200SIM_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  pushed_configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}

B200SIM_EXPORT cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes,
                                                      cudaStream_t* stream) {
  return host_call([&] {
    require(!pushed_configurations.empty(), cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t config = pushed_configurations.back();
    pushed_configurations.pop_back();
    *grid = config.gridDim;
    *block = config.blockDim;
    *shared_bytes = config.dynamicSmemBytes;
    *stream = config.stream;
  });
}

B200SIM_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* stub) {
  return cudaGetKernel(kernel, stub);
}

B200SIM_EXPORT cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                              size_t shared_bytes, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}
// NOLINTEND(bugprone-reserved-identifier)
