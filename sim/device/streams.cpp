#include "sim/device/streams.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/device/simulator.hpp"

namespace b200sim::device {
namespace {

constexpr int kHighestPriority = -5;

}  // namespace

Streams::Streams(Simulator& simulator)
    : simulator_(simulator), legacy_{.handle = kLegacyStream, .name = "the default stream", .is_default = true} {}

Handle Streams::create(bool is_blocking, int priority) {
  const Handle handle = streams_.create();
  streams_[handle] = {.handle = handle,
                      .name = fmt::format("{}stream {}", is_blocking ? "" : "non-blocking ", ++streams_created_),
                      .is_blocking = is_blocking,
                      .priority = std::clamp(priority, kHighestPriority, 0)};
  return handle;
}

void Streams::destroy(Handle handle) {
  Stream& stream = streams_[handle];
  if (const auto capture = stream.capture) {
    if (capture->streams.front() == &stream) {
      for (Stream* member : capture->streams) member->capture = nullptr;
      std::erase(captures_, capture);
    }
    std::erase(capture->streams, &stream);
  }
  streams_.destroy(handle);
}

Stream& Streams::operator[](Handle stream) {
  if (stream == kLegacyStream) return legacy_;
  if (stream != kPerThreadStream) return streams_[stream];
  Handle& own = threads_[std::this_thread::get_id()].stream;
  if (own == 0) {
    own = streams_.create();
    streams_[own] = {
        .handle = own, .name = fmt::format("the default stream of thread {}", threads_.size()), .is_default = true};
  }
  return streams_[own];
}

Handle Streams::create_event(bool has_timing) { return events.create(std::make_shared<Event>(Event{has_timing})); }

Stream& Streams::use(Handle handle) {
  Stream& stream = (*this)[handle];
  if (&stream == &legacy_) forbid_blocking_captures();
  require(!stream.capture || !stream.capture->is_invalidated, Error::capture_invalidated);
  return stream;
}

StreamClock Streams::implicit_dependencies(const Stream& stream) const {
  StreamClock clock = stream.awaited;
  if (&stream == &legacy_) {
    clock.join(blocking_streams_);
  } else if (stream.is_blocking) {
    clock.join(legacy_.last_work);
    clock.join(legacy_.awaited);
  }
  return clock;
}

StreamClock Streams::position(Handle handle) {
  const Stream& stream = use(handle);
  StreamClock clock = implicit_dependencies(stream);
  clock.join(stream.last_work);
  return clock;
}

void Streams::move_to(Stream& stream, Position position) {
  if (&stream == &legacy_) {
    blocking_streams_ = {};
  } else if (stream.is_blocking) {
    blocking_streams_.join(position.clock);
    simulator_.host_clock.shorten(blocking_streams_);
  }
  stream.last_work = std::move(position.clock);
  stream.last_trigger = std::move(position.trigger);
  stream.awaited = {};
}

Streams::Position Streams::enqueue(Work work, Origin origin, const Timeline& timeline, Dependencies after) {
  simulator_.host_clock.shorten(after.all);
  simulator_.host_clock.shorten(after.at_start);
  Trigger trigger = std::holds_alternative<KernelLaunch>(work) ? std::make_shared<StreamClock>() : nullptr;
  Operation operation{std::move(work), std::move(origin), simulator_.host_clock.new_stamp(timeline), std::move(after),
                      trigger};
  Position position{operation.completion(), std::move(trigger)};
  simulator_.executor.add(std::move(operation));
  return position;
}

void Streams::submit(Handle handle, Work work) {
  Stream& stream = use(handle);
  if (stream.capture) {
    add_node(stream, std::move(work));
    return;
  }
  const auto* kernel = std::get_if<KernelLaunch>(&work);
  if (kernel != nullptr) warn_if_escaping(stream, *kernel);
  Dependencies after;
  after.add(implicit_dependencies(stream));
  if (kernel != nullptr && kernel->is_dependent && stream.last_trigger) {
    after.add_programmatic(stream.last_work, stream.last_trigger);
  } else {
    after.add(stream.last_work);
  }
  Origin origin{stream.name, std::holds_alternative<Timestamp>(work) ? CallSite{} : simulator_.listener.current_call()};
  move_to(stream, enqueue(std::move(work), std::move(origin), {stream.handle, 0}, std::move(after)));
  simulator_.executor.advance();
}

void Streams::launch(Handle handle, Handle graph_instance) {
  GraphInstance& instance = simulator_.graphs.instance(graph_instance);
  forbid_capture_of(handle, "launches a graph on the captured stream");
  StreamClock start = position(handle);
  start.join(instance.previous_launch);
  GraphLaunch launch{(*this)[handle], ++graph_launches_};
  instance.previous_launch = enqueue(launch, instance.graph, start);
  simulator_.host_clock.shorten(instance.previous_launch);
  move_to(launch.stream, {instance.previous_launch});
  simulator_.executor.advance();
}

StreamClock Streams::enqueue(GraphLaunch& launch, const Graph& graph, const StreamClock& start) {
  StreamClock end = start;
  std::map<Handle, Position> positions;
  for (const Handle handle : graph.sorted()) {
    const Node& node = graph.nodes.at(handle);
    Dependencies after;
    after.add(start);
    for (const Edge& edge : node.dependencies) {
      const Position& from = positions[edge.from];
      if (edge.is_programmatic && from.trigger) {
        after.add_programmatic(from.clock, from.trigger);
      } else {
        after.add(from.clock);
      }
    }
    end.join((positions[handle] = enqueue(launch, node, std::move(after))).clock);
  }
  return end;
}

Streams::Position Streams::enqueue(GraphLaunch& launch, const Node& node, Dependencies after) {
  if (!node.is_enabled || std::holds_alternative<Empty>(node.work)) return {after.all};
  if (const auto* child = std::get_if<ChildGraph>(&node.work)) return {enqueue(launch, *child->graph, after.all)};
  if (const auto* wait = std::get_if<EventWait>(&node.work)) {
    after.add(wait->event->clock);
    return {after.all};
  }
  // The node continues a branch whose last work it follows, or starts a new one.
  auto branch = std::ranges::find_if(launch.branches, [&](const Stamp& last) { return after.all.includes(last); });
  if (branch == launch.branches.end()) {
    branch = launch.branches.insert(branch, Stamp{{launch.stream.handle, launch.branches.size()}});
  }
  const auto* record = std::get_if<EventRecord>(&node.work);
  const auto time = record != nullptr ? std::make_shared<Time>() : nullptr;
  Position position = enqueue(record != nullptr ? Timestamp{time} : node.work,
                              {launch.stream.name, node.site, launch.number}, branch->timeline, std::move(after));
  branch->number = simulator_.host_clock.last_number();
  if (record != nullptr) *record->event = {record->event->has_timing, position.clock, time};
  return position;
}

void Streams::record(Handle event_handle, Handle handle, bool is_external) {
  const std::shared_ptr<Event> event = events[event_handle];
  Stream& stream = use(handle);
  if (is_external) {
    require(stream.capture != nullptr, Error::illegal_state);
    add_node(stream, EventRecord{event});
  } else if (stream.capture) {
    *event = {
        .has_timing = event->has_timing, .is_captured = true, .capture = stream.capture, .nodes = stream.last_nodes};
  } else {
    const auto time = std::make_shared<Time>();
    submit(handle, Timestamp{time});
    *event = {event->has_timing, stream.last_work, time};
  }
}

void Streams::wait(Handle handle, Handle event_handle, bool is_external) {
  const std::shared_ptr<Event> event = events[event_handle];
  Stream& stream = use(handle);
  if (is_external) {
    require(stream.capture != nullptr, Error::illegal_state);
    add_node(stream, EventWait{event});
  } else if (stream.capture || event->is_captured) {
    wait_in_capture(stream, *event);
  } else {
    stream.awaited.join(event->clock);
    if (stream.is_blocking) blocking_streams_.join(event->clock);
  }
}

void Streams::synchronize_device() {
  forbid_any_capture();
  simulator_.executor.wait_for_all();
}

void Streams::synchronize(Handle handle, bool only_query) {
  forbid_capture_of(handle, "waits for the captured stream, whose work has not run");
  const StreamClock clock = position(handle);
  forbid_during_capture("waits for a stream");
  simulator_.executor.wait(clock, only_query);
}

void Streams::synchronize_event(Handle handle, bool only_query) {
  const StreamClock clock = uncaptured_event(handle).clock;
  forbid_during_capture("waits for an event");
  simulator_.executor.wait(clock, only_query);
}

double Streams::seconds_between(Handle start_event, Handle end_event) {
  const auto time_of = [this](Handle handle) {
    const Event event = uncaptured_event(handle);
    require(event.time && event.has_timing, Error::invalid_handle);
    simulator_.executor.wait(event.clock, true);
    return *event.time;
  };
  const Time start = time_of(start_event);
  const Time end = time_of(end_event);
  return start.unestimated_calls == end.unestimated_calls ? end.seconds - start.seconds : std::nan("");
}

}  // namespace b200sim::device
