#pragma once

#include <string>
#include <vector>

namespace b200sim::visualize {

struct ExplorerView {
  std::string name;  ///< on its button
  std::string svg;
};

/// One HTML file that needs no other: the views of a tile, of tensor memory and of an mbarrier, and
/// these figures to move between.
std::string explorer_page(const std::string& views_heading, const std::vector<ExplorerView>& views);

}  // namespace b200sim::visualize
