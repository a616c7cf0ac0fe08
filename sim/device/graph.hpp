// Graphs as values. Streams::launch runs one.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "sim/device/handles.hpp"
#include "sim/device/work.hpp"

namespace b200sim::device {

/// A node's handle has its graph's handle in the upper half.
constexpr Handle graph_of(Handle node) { return node >> 32; }

struct Edge {
  Handle from = 0;
  bool is_programmatic = false;  ///< the kernel may start once `from`, a kernel too, has triggered it

  bool operator==(const Edge&) const = default;
};

struct Node {
  Work work;
  CallSite site{};
  std::vector<Edge> dependencies;
  bool is_enabled = true;
  std::vector<void*> argument_pointers;  ///< kept for a program that asks for a kernel node's parameters
};

struct Graph {
  Handle handle = 0;
  std::map<Handle, Node> nodes;  ///< in order of creation
  uint32_t nodes_created = 0;

  Node& node(Handle node);
  Handle add(Work work, const CallSite& site, std::span<const Edge> dependencies);
  void remove(Handle node);
  void connect(Edge edge, Handle to);
  void disconnect(Handle from, Handle to);
  /// Every node after those that it depends on. Fails if there is a cycle.
  std::vector<Handle> sorted() const;
};

/// Why an executable graph cannot take another graph's parameters. The numbers are cudaGraphExecUpdateResult's.
struct UpdateProblem {
  enum class Kind : uint8_t { none = 0, topology_changed = 2, node_type_changed = 3 };
  Kind kind = Kind::none;
  Handle node = 0;
};

/// An executable graph: a copy, whose nodes keep the handles of the original's.
struct GraphInstance {
  Graph graph;
  uint64_t flags = 0;
  StreamClock previous_launch;  ///< launches of one instance never overlap

  /// Changes nothing if there is a problem.
  UpdateProblem update(const Graph& newer);
};

/// Gives a node other parameters of the same kind.
void replace_work(Node& node, Work work);

class Graphs {
 public:
  Handle create();
  Handle clone(Handle original);
  /// The clone's node that was copied from this one.
  Handle find_in_clone(Handle node, Handle clone);
  Handle instantiate(Handle graph, uint64_t flags = 0);

  Graph& operator[](Handle graph) { return graphs_[graph]; }
  Node& node(Handle node) { return graphs_[graph_of(node)].node(node); }
  GraphInstance& instance(Handle instance) { return instances_[instance]; }

  void destroy(Handle graph);
  void destroy_instance(Handle instance) { instances_.destroy(instance); }

 private:
  Handles<Graph> graphs_{Error::invalid_value};
  Handles<GraphInstance> instances_{Error::invalid_value};
  std::map<Handle, Handle> original_of_clone_;
};

}  // namespace b200sim::device
