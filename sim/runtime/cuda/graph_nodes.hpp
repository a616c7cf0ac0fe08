#pragma once

#include <vector>

#include "sim/runtime/cuda/device.hpp"

namespace b200sim::runtime {

inline device::Graphs& graphs() { return simulator().graphs; }

/// `data` may be null, for ordinary edges.
std::vector<device::Edge> read_edges(const cudaGraphNode_t* from, const cudaGraphEdgeData* data, size_t count);

}  // namespace b200sim::runtime
