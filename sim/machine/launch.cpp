#include "sim/machine/launch.hpp"

#include <algorithm>

#include "sim/machine/grid.hpp"

namespace b200sim::machine {

diagnostics::CudaError cuda_error(const LaunchResult& result) {
  const auto stop = std::ranges::find_if(result.findings, &Finding::stopped_kernel);
  return stop == result.findings.end() ? diagnostics::CudaError::launch_failure : info(stop->code).cuda_error;
}

LaunchResult run(const Launch& launch, std::span<Tool* const> tools) {
  Grid grid(launch, tools);
  while (grid.step() == Grid::State::running) {
  }
  return grid.finish();
}

}  // namespace b200sim::machine
