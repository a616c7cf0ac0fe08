// What can be put on a stream, or in a node of a graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sim/device/listener.hpp"
#include "sim/device/stream_clock.hpp"

namespace b200sim::device {

struct Event;
struct Graph;

struct KernelLaunch {
  const void* function = nullptr;  ///< as Modules::function takes it
  machine::Launch launch;
  bool is_dependent = false;  ///< programmatic dependent launch: it may start before the previous kernel ends
};

/// Slices of rows of bytes. A plain range is one row.
struct Rows {
  const void* start = nullptr;
  size_t width = 0;
  size_t height = 1;
  size_t pitch = width;
  size_t depth = 1;
  size_t slice_pitch = 0;

  bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
  /// Counting on through the slices.
  std::byte* row(size_t index) const {
    return static_cast<std::byte*>(const_cast<void*>(start)) + index / height * slice_pitch + index % height * pitch;
  }
};

struct Copy {
  const char* call = "a copy";  ///< for reports
  Rows target;
  Rows source;
  bool to_device = false;  ///< as the call's direction claims
  bool from_device = false;
  /// A cudaMemcpy from pageable memory, which returns when its bytes have left the host, not when they have arrived.
  bool returns_early = false;
  std::shared_ptr<std::vector<std::byte>> staging;  ///< holds the source if the copy must queue
};

/// Repeats the low `element_bytes` bytes of the value.
struct Fill {
  const char* call = "a fill";
  Rows target;
  uint32_t value = 0;
  size_t element_bytes = 1;
};

/// A stream-ordered free.
struct Free {
  const char* call;
  void* start;
};

struct Operand {
  const char* name;  ///< for reports
  Rows rows;
  bool is_written = false;
};

/// What a prebuilt library would do with its own kernels, which have no PTX, done on the host instead.
struct LibraryCall {
  const char* call;
  std::vector<Operand> operands;
  std::function<void()> compute;
  bool uses_every_byte = false;  ///< nothing that it reads can be discarded, as in a matrix product
  bool is_comparison = false;    ///< what it reads is the program's output
};

struct HostFunction {
  std::function<void()> call;
};

struct Time {
  double seconds = 0;
  uint64_t unestimated_calls = 0;  ///< library calls so far, for which the timing model has no figure
};

/// Notes the time at which the stream gets here.
struct Timestamp {
  std::shared_ptr<Time> time;
};

// These are only in graphs.
struct Empty {};
struct EventRecord {
  std::shared_ptr<Event> event;
};
struct EventWait {
  std::shared_ptr<Event> event;
};
struct ChildGraph {
  std::shared_ptr<const Graph> graph;
};

using Work = std::variant<Empty, KernelLaunch, Copy, Fill, Free, LibraryCall, HostFunction, Timestamp, EventRecord,
                          EventWait, ChildGraph>;

/// What has completed by the time that a kernel lets its dependents start. It is filled in when the kernel has run.
using Trigger = std::shared_ptr<StreamClock>;

/// What a piece of work comes after.
struct Dependencies {
  StreamClock all;
  /// For a dependent launch, `all` holds only after `griddepcontrol.wait`. Before that, these two do.
  StreamClock at_start;
  std::vector<Trigger> triggers;

  void add(const StreamClock& clock) {
    all.join(clock);
    at_start.join(clock);
  }
  void add_programmatic(const StreamClock& clock, Trigger trigger) {
    all.join(clock);
    triggers.push_back(std::move(trigger));
  }
};

/// Where work came from, for reports.
struct Origin {
  std::string stream;  ///< "stream 2"
  CallSite site{};
  uint64_t graph_launch = 0;  ///< which launch of a graph it is part of; 0 for none
};

/// Work that has been submitted.
struct Operation {
  Work work;
  Origin origin;
  Stamp stamp;
  Dependencies after;
  Trigger trigger;  ///< a kernel's own

  StreamClock completion() const {
    StreamClock clock = after.all;
    clock.add(stamp);
    return clock;
  }
};

}  // namespace b200sim::device
