// The part of Streams that records work into a graph. Its errors are held to a recording from an H100.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sim/device/simulator.hpp"

namespace b200sim::device {
namespace {

constexpr const char* kMoveItOut = "make this call before the capture begins, or after it ends";

}  // namespace

void Streams::invalidate(Capture& capture, const std::string& what, const std::string& advice) {
  if (std::exchange(capture.is_invalidated, true)) return;
  // The program learns of it only at cudaStreamEndCapture, which does not say what went wrong.
  diagnostics::Finding finding{
      .code = diagnostics::Code::capture_invalidated,
      .message = fmt::format("the capture of {} fails, because the program {}", capture.streams.front()->name, what),
      .advice = {advice}};
  simulator_.add_location(finding, simulator_.listener.current_call(), "in this call");
  simulator_.add_location(finding, capture.site, "the capture begins here");
  simulator_.listener.on_finding(finding);
}

template <typename Predicate>
void Streams::fail_captures(Predicate is_affected, Error error, const std::string& what, const std::string& advice) {
  bool fails = false;
  for (const auto& capture : captures_) {
    if (!is_affected(*capture)) continue;
    invalidate(*capture, what, advice);
    fails = true;
  }
  require(!fails, error);
}

void Streams::forbid_during_capture(const char* what) {
  if (captures_.empty()) return;
  const std::thread::id thread = std::this_thread::get_id();
  const CaptureMode mode = threads_[thread].mode;
  const auto forbids = [&](const Capture& capture) {
    if (mode == CaptureMode::relaxed || capture.mode == CaptureMode::relaxed) return false;
    return capture.thread == thread || (mode == CaptureMode::global && capture.mode == CaptureMode::global);
  };
  fail_captures(forbids, Error::capture_unsupported, what,
                std::string(kMoveItOut) + "; if the graph need not repeat it, use cudaStreamCaptureModeRelaxed");
}

void Streams::forbid_any_capture() {
  fail_captures([](const Capture&) { return true; }, Error::capture_unsupported, "waits for the whole device",
                kMoveItOut);
}

void Streams::forbid_blocking_captures() {
  if (captures_.empty()) return;
  fail_captures([](const Capture& capture) { return std::ranges::any_of(capture.streams, &Stream::is_blocking); },
                Error::capture_implicit, "uses the default stream, which would wait for the captured one",
                "pass the captured stream to this call");
}

void Streams::forbid_capture_of(Handle handle, const char* what) {
  if (const auto capture = (*this)[handle].capture) {
    invalidate(*capture, what, kMoveItOut);
    throw Failure{Error::capture_unsupported};
  }
}

void Streams::invalidate_capture_of(Handle handle) {
  if (const auto capture = (*this)[handle].capture) capture->is_invalidated = true;
}

Event& Streams::uncaptured_event(Handle handle) {
  Event& event = *events[handle];
  if (const auto capture = event.capture.lock()) {
    invalidate(*capture, "waits for an event that was recorded in it", kMoveItOut);
    throw Failure{Error::captured_event};
  }
  require(!event.is_captured);
  return event;
}

Capture* Streams::capture_of(Handle handle) {
  if (handle == kLegacyStream) {
    for (const auto& capture : captures_) {
      require(std::ranges::none_of(capture->streams, &Stream::is_blocking), Error::capture_implicit);
    }
  }
  return (*this)[handle].capture.get();
}

CaptureMode Streams::exchange_capture_mode(CaptureMode mode) {
  return std::exchange(threads_[std::this_thread::get_id()].mode, mode);
}

void Streams::begin_capture(Handle handle, CaptureMode mode, Handle graph, std::vector<Handle> dependencies) {
  require(handle != kLegacyStream, Error::capture_unsupported);
  Stream& stream = (*this)[handle];
  require(!stream.capture, Error::illegal_state);
  if (graph != 0) simulator_.graphs[graph];
  for (const Handle node : dependencies) simulator_.graphs[graph].node(node);
  stream.capture = std::make_shared<Capture>(Capture{.id = ++captures_begun_,
                                                     .graph = graph != 0 ? graph : simulator_.graphs.create(),
                                                     .owns_graph = graph == 0,
                                                     .mode = mode,
                                                     .thread = std::this_thread::get_id(),
                                                     .site = simulator_.listener.current_call(),
                                                     .streams = {&stream}});
  stream.last_nodes = std::move(dependencies);
  captures_.push_back(stream.capture);
}

/// Whether the first stream has waited for the last work of all the others.
bool Streams::is_joined(const Capture& capture) {
  Graph& graph = simulator_.graphs[capture.graph];
  std::set<Handle> reached;
  for (std::vector<Handle> next = capture.streams.front()->last_nodes; !next.empty();) {
    const Handle node = next.back();
    next.pop_back();
    if (!reached.insert(node).second) continue;
    for (const Edge& edge : graph.node(node).dependencies) next.push_back(edge.from);
  }
  return std::ranges::all_of(capture.streams, [&](const Stream* stream) {
    return std::ranges::all_of(stream->last_nodes, [&](Handle node) { return reached.contains(node); });
  });
}

Handle Streams::end_capture(Handle handle) {
  Stream& stream = (*this)[handle];
  const std::shared_ptr<Capture> capture = stream.capture;
  require(capture != nullptr, Error::illegal_state);
  if (capture->streams.front() != &stream) {
    invalidate(*capture, "ends it on " + stream.name, "end it on the stream on which it began");
    throw Failure{Error::capture_unmatched};
  }
  Error error = Error::none;
  if (capture->mode != CaptureMode::relaxed && capture->thread != std::this_thread::get_id()) {
    invalidate(*capture, "ends it on another thread", "end it on the thread on which it began");
    error = Error::capture_wrong_thread;
  } else if (capture->is_invalidated) {
    error = Error::capture_invalidated;
  } else if (!is_joined(*capture)) {
    invalidate(*capture, "ends it with work on another stream that this one has not waited for",
               "record an event on each stream that joined the capture, and make the first stream wait for it");
    error = Error::capture_unjoined;
  }
  for (Stream* member : capture->streams) member->capture = nullptr;
  std::erase(captures_, capture);
  if (error != Error::none && capture->owns_graph) simulator_.graphs.destroy(capture->graph);
  require(error == Error::none, error);
  return capture->graph;
}

void Streams::add_node(Stream& stream, Work work) {
  Graph& graph = simulator_.graphs[stream.capture->graph];
  const auto* kernel = std::get_if<KernelLaunch>(&work);
  std::vector<Edge> edges;
  edges.reserve(stream.last_nodes.size());
  for (const Handle from : stream.last_nodes) {
    edges.push_back({from, kernel != nullptr && kernel->is_dependent && from == stream.own_last_node &&
                               std::holds_alternative<KernelLaunch>(graph.node(from).work)});
  }
  stream.own_last_node = graph.add(std::move(work), simulator_.listener.current_call(), edges);
  stream.last_nodes = {stream.own_last_node};
}

void Streams::wait_in_capture(Stream& stream, const Event& event) {
  if (!event.is_captured) {
    if (!event.time) return;  // it was never recorded
    invalidate(*stream.capture, "makes it wait for an event that was recorded outside it",
               "wait before the capture begins, or pass cudaEventWaitExternal");
    throw Failure{Error::capture_isolation};
  }
  const std::shared_ptr<Capture> capture = event.capture.lock();
  require(capture != nullptr);
  if (&stream == &legacy_) {
    invalidate(*capture, "makes the default stream wait for one of its events", "use a stream of your own");
    throw Failure{Error::capture_implicit};
  }
  if (stream.capture && stream.capture != capture) {
    invalidate(*capture, "joins it to another capture", "begin one capture, and let the other streams join it");
    stream.capture->is_invalidated = true;
    throw Failure{Error::capture_merge};
  }
  if (!stream.capture) {
    stream.capture = capture;
    stream.last_nodes.clear();
    capture->streams.push_back(&stream);
  }
  depend_on(stream.handle, event.nodes);
}

void Streams::depend_on(Handle handle, const std::vector<Handle>& nodes, bool instead) {
  Stream& stream = (*this)[handle];
  require(stream.capture != nullptr, Error::illegal_state);
  for (const Handle node : nodes) simulator_.graphs[stream.capture->graph].node(node);
  if (instead) stream.last_nodes.clear();
  for (const Handle node : nodes) {
    if (std::ranges::count(stream.last_nodes, node) == 0) stream.last_nodes.push_back(node);
  }
}

/// A launch on another stream of the program's own is taken to be deliberate.
void Streams::warn_if_escaping(const Stream& stream, const KernelLaunch& kernel) {
  const auto capture = std::ranges::find(captures_, std::this_thread::get_id(), &Capture::thread);
  if (!stream.is_default || capture == captures_.end()) return;
  const std::string& name = kernel.launch.kernel->display_name;
  const std::string& captured = (*capture)->streams.front()->name;
  diagnostics::Finding finding{
      .code = diagnostics::Code::escaped_capture,
      .message = fmt::format("`{}` is launched on {} while {} is being captured", name, stream.name, captured),
      .notes = {"it runs once, now, and will be missing from every launch of the graph"},
      .advice = {"pass the captured stream to the launch"},
      .kernel = name};
  simulator_.add_location(finding, simulator_.listener.current_call(), "this launch is not captured");
  simulator_.add_location(finding, (*capture)->site, "the capture begins here");
  simulator_.listener.on_finding(finding);
}

}  // namespace b200sim::device
