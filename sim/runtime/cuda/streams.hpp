// Work runs when it is submitted, in the caller's thread. So a stream matters only while it is being captured.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sim/runtime/cuda/api.hpp"

namespace b200sim::runtime {

using Work = std::function<void()>;

/// In the order of capture, which respects every dependency.
struct Graph {
  std::vector<Work> nodes;
};

struct Capture {
  Graph graph;
  uint64_t id = 0;
  bool invalidated = false;
};

struct Stream {
  unsigned flags = 0;
  int priority = 0;
  std::shared_ptr<Capture> begun;
  std::weak_ptr<Capture> capture;  ///< begun here, or joined by waiting for an event
};

struct Event {
  unsigned flags = 0;
  std::optional<double> seconds;
  std::weak_ptr<Capture> capture;
};

/// Does the work now, or adds it to the stream's capture.
void submit(cudaStream_t stream, Work work);
bool is_capturing(cudaStream_t stream);

}  // namespace b200sim::runtime
