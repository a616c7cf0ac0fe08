#include "sim/device/graph.hpp"

#include <algorithm>
#include <set>

namespace b200sim::device {
namespace {

Handle node_in(Handle graph, Handle node) { return graph << 32 | static_cast<uint32_t>(node); }

bool depends_on(const Node& node, Handle from) {
  return std::ranges::find(node.dependencies, from, &Edge::from) != node.dependencies.end();
}

void add_edge(Graph& graph, const Edge& edge, Node& to) {
  const Node& from = graph.node(edge.from);
  require(&from != &to && !depends_on(to, edge.from));
  require(!edge.is_programmatic ||
          (std::holds_alternative<KernelLaunch>(from.work) && std::holds_alternative<KernelLaunch>(to.work)));
  to.dependencies.push_back(edge);
}

/// Pairs the nodes of two graphs in order of creation, and compares each pair.
UpdateProblem compare(const Graph& older, const Graph& newer) {
  using enum UpdateProblem::Kind;
  if (older.nodes.size() != newer.nodes.size()) return {topology_changed};
  std::map<Handle, Handle> older_of;
  auto partner = older.nodes.begin();
  for (const auto& [handle, node] : newer.nodes) older_of[handle] = (partner++)->first;

  for (const auto& [handle, node] : newer.nodes) {
    const Node& old = older.nodes.at(older_of[handle]);
    std::vector<Edge> edges = node.dependencies;
    for (Edge& edge : edges) edge.from = older_of[edge.from];
    if (!std::ranges::is_permutation(edges, old.dependencies)) return {topology_changed, handle};
    if (node.work.index() != old.work.index()) return {node_type_changed, handle};
    if (const auto* child = std::get_if<ChildGraph>(&node.work)) {
      const UpdateProblem problem = compare(*std::get<ChildGraph>(old.work).graph, *child->graph);
      if (problem.kind != none) return {problem.kind, handle};
    }
  }
  return {};
}

void require_no_cycle(const Graph& graph) {
  for (const Handle handle : graph.sorted()) {
    if (const auto* child = std::get_if<ChildGraph>(&graph.nodes.at(handle).work)) require_no_cycle(*child->graph);
  }
}

}  // namespace

Node& Graph::node(Handle node) {
  const auto found = nodes.find(node);
  require(found != nodes.end());
  return found->second;
}

Handle Graph::add(Work work, const CallSite& site, std::span<const Edge> dependencies) {
  Node added{std::move(work), site};
  for (const Edge& edge : dependencies) add_edge(*this, edge, added);
  return nodes.emplace(node_in(handle, ++nodes_created), std::move(added)).first->first;
}

void Graph::remove(Handle node) {
  require(nodes.erase(node) == 1);
  for (auto& [other, dependent] : nodes) {
    std::erase_if(dependent.dependencies, [node](const Edge& edge) { return edge.from == node; });
  }
}

void Graph::connect(Edge edge, Handle to) { add_edge(*this, edge, node(to)); }

void Graph::disconnect(Handle from, Handle to) {
  require(std::erase_if(node(to).dependencies, [from](const Edge& edge) { return edge.from == from; }) == 1);
}

std::vector<Handle> Graph::sorted() const {
  std::map<Handle, size_t> missing;
  std::multimap<Handle, Handle> dependents;
  std::set<Handle> ready;
  for (const auto& [to, node] : nodes) {
    missing[to] = node.dependencies.size();
    if (node.dependencies.empty()) ready.insert(to);
    for (const Edge& edge : node.dependencies) dependents.emplace(edge.from, to);
  }
  std::vector<Handle> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (auto [edge, end] = dependents.equal_range(order.back()); edge != end; ++edge) {
      if (--missing[edge->second] == 0) ready.insert(edge->second);
    }
  }
  require(order.size() == nodes.size());
  return order;
}

UpdateProblem GraphInstance::update(const Graph& newer) {
  const UpdateProblem problem = compare(graph, newer);
  if (problem.kind != UpdateProblem::Kind::none) return problem;
  auto partner = newer.nodes.begin();
  for (auto& [handle, node] : graph.nodes) {
    node.work = partner->second.work;
    node.site = (partner++)->second.site;
  }
  return {};
}

void replace_work(Node& node, Work work) {
  require(work.index() == node.work.index());
  // A kernel node's attributes are not among its parameters.
  if (auto* kernel = std::get_if<KernelLaunch>(&work)) {
    const machine::Launch& old = std::get<KernelLaunch>(node.work).launch;
    if (!kernel->launch.requested_cluster) kernel->launch.requested_cluster = old.requested_cluster;
    kernel->launch.cooperative = old.cooperative;
  }
  node.work = std::move(work);
}

Handle Graphs::create() {
  const Handle handle = graphs_.create();
  graphs_[handle].handle = handle;
  return handle;
}

Handle Graphs::clone(Handle original) {
  const Graph& source = graphs_[original];
  Graph& copy = graphs_[create()];
  copy.nodes_created = source.nodes_created;
  for (auto [handle, node] : source.nodes) {
    for (Edge& edge : node.dependencies) edge.from = node_in(copy.handle, edge.from);
    copy.nodes.emplace(node_in(copy.handle, handle), std::move(node));
  }
  original_of_clone_[copy.handle] = original;
  return copy.handle;
}

Handle Graphs::find_in_clone(Handle node, Handle clone) {
  const auto original = original_of_clone_.find(clone);
  require(original != original_of_clone_.end() && original->second == graph_of(node));
  require(graphs_[clone].nodes.contains(node_in(clone, node)));
  return node_in(clone, node);
}

Handle Graphs::instantiate(Handle graph, uint64_t flags) {
  require_no_cycle(graphs_[graph]);
  return instances_.create(GraphInstance{graphs_[graph], flags});
}

void Graphs::destroy(Handle graph) {
  graphs_.destroy(graph);
  original_of_clone_.erase(graph);
}

}  // namespace b200sim::device
