// A kernel's attributes and occupancy.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/machine/launch_rules.hpp"
#include "sim/runtime/cuda/device.hpp"
#include "sim/runtime/cuda/launches.hpp"
#include "sim/runtime/cuda/process_report.hpp"
#include "sim/runtime/fatbin.hpp"

namespace b200sim::runtime {
namespace {

using device::Function;

uint32_t most_threads(const machine::Kernel& kernel) {
  const auto& extent = kernel.bounds.required_threads ? kernel.bounds.required_threads : kernel.bounds.max_threads;
  return extent ? (*extent)[0] * (*extent)[1] * (*extent)[2] : threads_with_registers(kernel, simulator().options.spec);
}

uint32_t dynamic_shared_limit(const Function& function) {
  const uint32_t without_opt_in = simulator().options.spec.shared_without_opt_in;
  return function.attributes.dynamic_shared_limit.value_or(
      without_opt_in - std::min(without_opt_in, function.kernel().static_shared_bytes));
}

machine::Dim3 required_cluster(const Function& function) {
  const auto& extent = function.kernel().bounds.required_cluster;
  return extent ? machine::Dim3{(*extent)[0], (*extent)[1], (*extent)[2]} : function.attributes.cluster;
}

cudaFuncAttributes function_attributes(const Function& function) {
  const machine::Kernel& kernel = function.kernel();
  const machine::Dim3 cluster = required_cluster(function);
  cudaFuncAttributes attributes{};
  attributes.sharedSizeBytes = kernel.static_shared_bytes;
  attributes.localSizeBytes = kernel.local_bytes;
  attributes.maxThreadsPerBlock = most_threads(kernel);
  attributes.numRegs = registers_per_thread(kernel);
  attributes.ptxVersion = Target::parse(function.image->modules().front()->syntax().target).architecture;
  attributes.binaryVersion = simulator().options.spec.major * 10 + simulator().options.spec.minor;
  attributes.maxDynamicSharedSizeBytes = dynamic_shared_limit(function);
  attributes.preferredShmemCarveout = function.attributes.shared_carveout;
  attributes.clusterDimMustBeSet = kernel.bounds.explicit_cluster;
  attributes.requiredClusterWidth = cluster.x;
  attributes.requiredClusterHeight = cluster.y;
  attributes.requiredClusterDepth = cluster.z;
  attributes.nonPortableClusterSizeAllowed = function.attributes.allow_large_cluster;
  return attributes;
}

void set_dynamic_shared_limit(Function& function, int bytes) {
  const machine::Kernel& kernel = function.kernel();
  const int64_t available = int64_t{simulator().options.spec.shared_per_cta} - kernel.static_shared_bytes;
  if (bytes < 0 || bytes > available) {
    process_report().refuse_call(
        {.code = Code::shared_memory_attribute,
         .message = fmt::format("cudaFuncSetAttribute asks for {} bytes of dynamic shared memory, but at "
                                "most {} are available",
                                bytes, available),
         .notes = {fmt::format("a CTA may have {} bytes, and the kernel's static variables take {}",
                               simulator().options.spec.shared_per_cta, kernel.static_shared_bytes)},
         .advice = {"use smaller tiles or fewer stages"},
         .facts = {{"requested", static_cast<uint64_t>(bytes)}, {"available", static_cast<uint64_t>(available)}},
         .kernel = kernel.display_name});
  }
  function.attributes.dynamic_shared_limit = bytes;
}

uint64_t shared_overhead(const machine::Kernel& kernel) {
  return kernel.static_shared_bytes + simulator().options.spec.shared_per_sm - simulator().options.spec.shared_per_cta;
}

uint64_t ctas_per_sm(const Function& function, int64_t threads, uint64_t dynamic_shared_bytes) {
  const machine::Kernel& kernel = function.kernel();
  require(threads > 0);
  // As in NVIDIA's cuda_occupancy.h, the kernel's own launch bounds do not count here.
  const bool is_too_wide = std::cmp_greater(threads, simulator().options.spec.threads_per_cta);
  if (is_too_wide || dynamic_shared_bytes > dynamic_shared_limit(function)) return 0;
  return simulator().options.spec.ctas_that_fit(machine::round_up(threads, machine::kWarpSize),
                                                registers_per_thread(kernel),
                                                shared_overhead(kernel) + dynamic_shared_bytes);
}

/// As if any SMs could form a cluster. On a card they must share a GPC, so fewer may fit.
uint64_t resident_ctas(const Function& function, const cudaLaunchConfig_t* config) {
  require(config != nullptr);
  const dim3 block = config->blockDim;
  return simulator().options.spec.sms *
         ctas_per_sm(function, int64_t{block.x} * block.y * block.z, config->dynamicSmemBytes);
}

}  // namespace
}  // namespace b200sim::runtime

using namespace b200sim;
using namespace b200sim::runtime;

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return device_call([&] { store_result(attributes, function_attributes(simulator().modules.function(function))); });
}

cudaError_t cudaFuncSetAttribute(const void* key, cudaFuncAttribute attribute, int value) {
  return device_call([&] {
    Function& function = simulator().modules.function(key);
    switch (attribute) {
      case cudaFuncAttributeMaxDynamicSharedMemorySize: set_dynamic_shared_limit(function, value); break;
      case cudaFuncAttributePreferredSharedMemoryCarveout:
        require(value >= -1 && value <= 100);
        function.attributes.shared_carveout = value;
        break;
      case cudaFuncAttributeRequiredClusterWidth: function.attributes.cluster.x = value; break;
      case cudaFuncAttributeRequiredClusterHeight: function.attributes.cluster.y = value; break;
      case cudaFuncAttributeRequiredClusterDepth: function.attributes.cluster.z = value; break;
      case cudaFuncAttributeNonPortableClusterSizeAllowed: function.attributes.allow_large_cluster = value != 0; break;
      default: require(attribute == cudaFuncAttributeClusterSchedulingPolicyPreference);
    }
  });
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, cudaFuncAttribute attribute, int value, int) {
  return cudaFuncSetAttribute(kernel, attribute, value);
}
cudaError_t cudaFuncSetCacheConfig(const void* function, cudaFuncCache) {
  return device_call([&] { simulator().modules.function(function); });
}
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  return cudaGetKernel(reinterpret_cast<cudaKernel_t*>(function), stub);
}
cudaError_t cudaFuncGetName(const char** name, const void* function) {
  return device_call([&] { store_result(name, simulator().modules.function(function).name.c_str()); });
}

cudaError_t cudaFuncGetParamInfo(const void* function, size_t index, size_t* offset, size_t* bytes) {
  return device_call([&] {
    const auto& parameters = simulator().modules.function(function).kernel().parameters;
    require(index < parameters.size());
    store_result(offset, parameters[index].offset);
    if (bytes != nullptr) *bytes = parameters[index].bytes;
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* count, const void* function, int threads,
                                                          size_t shared_bytes) {
  return device_call(
      [&] { store_result(count, ctas_per_sm(simulator().modules.function(function), threads, shared_bytes)); });
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* count, const void* function, int threads,
                                                                   size_t shared_bytes, unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(count, function, threads, shared_bytes);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* key, int ctas, int threads) {
  return device_call([&] {
    const Function& function = simulator().modules.function(key);
    require(ctas > 0 && std::cmp_less_equal(ctas, ctas_per_sm(function, threads, 0)));
    const uint64_t share = simulator().options.spec.shared_per_sm / ctas / 128 * 128;
    store_result(bytes, std::min<uint64_t>(share - shared_overhead(function.kernel()), dynamic_shared_limit(function)));
  });
}

cudaError_t cudaOccupancyMaxActiveClusters(int* count, const void* key, const cudaLaunchConfig_t* config) {
  return device_call([&] {
    const Function& function = simulator().modules.function(key);
    const uint64_t ctas = resident_ctas(function, config);
    const uint64_t cluster = read_config(*config).cluster.value_or(required_cluster(function)).count();
    require(cluster != 0, cudaErrorInvalidClusterSize);
    store_result(count, ctas / cluster);
  });
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int* size, const void* key, const cudaLaunchConfig_t* config) {
  return device_call([&] {
    const Function& function = simulator().modules.function(key);
    const machine::DeviceSpec& spec = simulator().options.spec;
    const uint64_t largest = function.attributes.allow_large_cluster ? spec.cluster_ctas : spec.portable_cluster_ctas;
    const uint64_t required = required_cluster(function).count();
    store_result(size, required != 0 ? required : std::min(largest, resident_ctas(function, config)));
  });
}
