// Streams and events: they decide what each piece of work comes after, or add it to a graph that is being captured.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "sim/device/graph.hpp"

namespace b200sim::device {

class Simulator;

// The two default streams, with CUDA's numbers.
inline constexpr Handle kLegacyStream = 1;
inline constexpr Handle kPerThreadStream = 2;

/// Which threads may not make a call that allocates or waits during a capture. The numbers are CUDA's.
enum class CaptureMode : uint8_t { global, thread_only, relaxed };

struct Stream;

struct Capture {
  uint64_t id = 0;
  Handle graph = 0;
  bool owns_graph = true;
  CaptureMode mode = CaptureMode::global;
  std::thread::id thread;
  CallSite site{};
  std::vector<Stream*> streams;  ///< the one on which it began, then those that joined by waiting for an event
  bool is_invalidated = false;
};

struct Stream {
  Handle handle = 0;
  std::string name;
  bool is_blocking = true;  ///< it and the legacy stream wait for each other
  bool is_default = false;
  int priority = 0;

  StreamClock last_work;
  Trigger last_trigger;  ///< if that work is a kernel
  StreamClock awaited;   ///< the events that it has been told to wait for since

  std::shared_ptr<Capture> capture;
  std::vector<Handle> last_nodes;  ///< what the next captured node depends on
  Handle own_last_node = 0;
};

struct Event {
  bool has_timing = true;
  StreamClock clock;
  std::shared_ptr<Time> time;  ///< null until it is recorded

  bool is_captured = false;  ///< it was last recorded in a capture, where it only stands for `nodes`
  std::weak_ptr<Capture> capture;
  std::vector<Handle> nodes;
};

class Streams {
 public:
  explicit Streams(Simulator& simulator);

  Handle create(bool is_blocking = true, int priority = 0);
  void destroy(Handle stream);
  Stream& operator[](Handle stream);
  Handles<std::shared_ptr<Event>> events;
  Handle create_event(bool has_timing = true);

  /// Queues the work, and runs whatever can run. In a capture, adds a node instead.
  void submit(Handle stream, Work work);
  void launch(Handle stream, Handle graph_instance);
  /// In a capture, an external record or wait becomes a node; an ordinary one only makes edges.
  void record(Handle event, Handle stream, bool is_external = false);
  void wait(Handle stream, Handle event, bool is_external = false);

  // The host's waits. A query fails with Error::not_ready where the wait would block.
  void synchronize_device();
  void synchronize(Handle stream, bool only_query = false);
  void synchronize_event(Handle event, bool only_query = false);
  /// NaN if times are estimates, and a library call lies between the two.
  double seconds_between(Handle start_event, Handle end_event);
  /// All that the stream's next work would come after.
  StreamClock position(Handle stream);

  /// Into a new graph, unless one is given.
  void begin_capture(Handle stream, CaptureMode mode, Handle graph = 0, std::vector<Handle> dependencies = {});
  /// Returns the graph.
  Handle end_capture(Handle stream);
  /// Makes the next node that the stream captures depend on these, too or instead.
  void depend_on(Handle stream, const std::vector<Handle>& nodes, bool instead = false);
  /// Null if the stream is not being captured.
  Capture* capture_of(Handle stream);
  bool is_any_captured() const { return !captures_.empty(); }
  CaptureMode exchange_capture_mode(CaptureMode mode);
  /// For a call that would not be replayed. `what` completes "the program ...": "allocates memory".
  void forbid_during_capture(const char* what);
  void forbid_capture_of(Handle stream, const char* what);
  /// For a call that has failed for a reason of its own.
  void invalidate_capture_of(Handle stream);

 private:
  struct ThreadState {
    Handle stream = 0;
    CaptureMode mode = CaptureMode::global;
  };
  struct Position {
    StreamClock clock;
    Trigger trigger;
  };
  /// A launch of a graph, while its nodes are queued.
  struct GraphLaunch {
    Stream& stream;
    uint64_t number;
    std::vector<Stamp> branches;  ///< the last work on each
  };

  /// For a call that puts something on the stream, or waits for it.
  Stream& use(Handle stream);
  StreamClock implicit_dependencies(const Stream& stream) const;
  void move_to(Stream& stream, Position position);
  Position enqueue(Work work, Origin origin, const Timeline& timeline, Dependencies after);
  Position enqueue(GraphLaunch& launch, const Node& node, Dependencies after);
  StreamClock enqueue(GraphLaunch& launch, const Graph& graph, const StreamClock& start);
  Event& uncaptured_event(Handle event);

  void add_node(Stream& stream, Work work);
  void wait_in_capture(Stream& stream, const Event& event);
  bool is_joined(const Capture& capture);
  void warn_if_escaping(const Stream& stream, const KernelLaunch& kernel);
  void invalidate(Capture& capture, const std::string& what, const std::string& advice);
  /// Invalidates the captures that `is_affected` picks, and fails if there are any.
  template <typename Predicate>
  void fail_captures(Predicate is_affected, Error error, const std::string& what, const std::string& advice);
  void forbid_blocking_captures();
  void forbid_any_capture();

  Simulator& simulator_;
  Stream legacy_;
  Handles<Stream> streams_;
  std::map<std::thread::id, ThreadState> threads_;
  StreamClock blocking_streams_;  ///< all the work that the legacy stream waits for
  std::vector<std::shared_ptr<Capture>> captures_;
  uint64_t streams_created_ = 0;
  uint64_t captures_begun_ = 0;
  uint64_t graph_launches_ = 0;
};

}  // namespace b200sim::device
