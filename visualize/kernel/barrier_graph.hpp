// Who arrives at which barrier, and who waits for it.
#pragma once

#include <string>
#include <vector>

#include "visualize/kernel/activity.hpp"

namespace b200sim::visualize {

class BarrierGraph {
 public:
  explicit BarrierGraph(const Activity& activity);

  /// For Graphviz.
  std::string dot() const;
  /// Graphviz places the nodes and routes the edges. Throws MissingTool without it.
  Canvas figure(std::string title) const;

 private:
  struct Node {
    enum class Kind { warps, engine, barrier };
    Kind kind;
    std::string name;
    std::string detail;
    Color color;

    double width() const;
  };
  struct Edge {
    size_t from, to;
    bool issues;  ///< from warps to the engine that they give work to

    auto operator<=>(const Edge&) const = default;
  };

  size_t add_node(const Node& node);
  void add_edge(const Edge& edge);
  std::string dot(bool with_labels) const;

  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
  std::vector<std::string> meetings_;  ///< barriers at which every warp arrives and waits: they would hide the rest
  bool has_unnamed_barriers_ = false;
  std::string footer_;
};

}  // namespace b200sim::visualize
