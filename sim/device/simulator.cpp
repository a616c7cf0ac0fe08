#include "sim/device/simulator.hpp"

#include <cstring>

#include "sim/machine/launch_rules.hpp"

namespace b200sim::device {
namespace {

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

/// For a kernel with `__block_size__`, whose launch may also leave the block at one thread.
void count_grid_in_clusters(machine::Launch& launch) {
  const machine::Dim3 cluster = launch.cluster();
  const auto times = [](uint64_t a, uint32_t b) {
    return static_cast<uint32_t>(std::min<uint64_t>(a * b, UINT32_MAX));
  };
  launch.grid = {times(launch.grid.x, cluster.x), times(launch.grid.y, cluster.y), times(launch.grid.z, cluster.z)};
  const auto& threads = launch.kernel->bounds.required_threads;
  if (threads && launch.block.count() == 1) launch.block = {(*threads)[0], (*threads)[1], (*threads)[2]};
}

}  // namespace

Simulator::Simulator(Options options, Listener& listener) : options(std::move(options)), listener(listener) {}

KernelLaunch Simulator::prepare(const void* key, const LaunchConfig& config, const Arguments& arguments) {
  const Function& function = modules.function(key);
  const machine::Kernel& kernel = function.kernel();
  machine::Launch launch;
  launch.kernel = &kernel;
  launch.grid = config.grid;
  launch.block = config.block;
  launch.requested_cluster = config.cluster;
  if (!config.cluster && function.attributes.cluster.count() != 0) {
    launch.requested_cluster = function.attributes.cluster;
  }
  if (kernel.bounds.blocks_are_clusters) count_grid_in_clusters(launch);
  launch.dynamic_shared_bytes = config.dynamic_shared_bytes;
  launch.parameters = pack_parameters(kernel, arguments);
  launch.dynamic_shared_limit = function.attributes.dynamic_shared_limit;
  launch.allow_large_cluster = function.attributes.allow_large_cluster;
  launch.cooperative = config.is_cooperative;
  launch.device = options.spec;
  launch.memory = &memory.global;
  launch.options = options.run;
  if (machine::find_launch_problem(launch)) {
    const machine::LaunchResult refusal = machine::run(launch);
    listener.on_launch_end(launch, refusal);
    throw Failure{cuda_error(refusal)};
  }
  return {key, std::move(launch), config.is_dependent};
}

void Simulator::launch(Handle stream, const void* function, const LaunchConfig& config, const Arguments& arguments) {
  KernelLaunch kernel;
  try {
    kernel = prepare(function, config, arguments);
  } catch (const Failure&) {
    streams.invalidate_capture_of(stream);
    throw;
  }
  streams.submit(stream, std::move(kernel));
}

void Simulator::reset() {
  executor.drain();
  memory.free_all();
  memory.global.reset_heap();
  stack_limit = machine::kDefaultStackLimit;
  modules.reset();
  executor.forget_fault();
}

void Simulator::require_usable() const {
  require(executor.fault() == Error::none, executor.fault());
  require(!executor.is_in_host_function(), Error::not_permitted);
}

void Simulator::refuse(diagnostics::Finding finding) {
  finding.locations = listener.locate(listener.current_call());
  listener.on_finding(finding);
  throw Failure{info(finding.code).cuda_error};
}

void Simulator::add_location(diagnostics::Finding& finding, const CallSite& site, std::string label) {
  std::vector<diagnostics::Location> found = listener.locate(site);
  if (found.empty()) return;
  found.front().label = std::move(label);
  finding.locations.push_back(std::move(found.front()));
}

}  // namespace b200sim::device
